import 'dart:async';
import 'dart:typed_data';

import '../bridge/call.dart';
import '../bridge/encoder.dart';
import '../bridge/parameters.dart';
import '../bridge/parcel.dart';
import '../bridge/protocol.dart';
import '../bridge/reply.dart';
import '../results/result_set.dart';
import '../results/write_result.dart';
import 'batch.dart';
import 'contexts.dart';
import 'cursor.dart';
import 'limits.dart';
import 'mapping.dart';
import 'scope.dart';
import 'transactions.dart';

/// The reads of every context. Contexts differ only in scope and limits.
abstract base class ReadCalls implements ReadContext {
  /// Calls that are each held to [_limits].
  ReadCalls([this._limits]);

  final Limits? _limits;

  /// Where a call from [zone] runs. Throws if it cannot run.
  Scope scopeFor(Zone zone);

  @override
  Future<ResultSet> select(
    String sql, [
    Object parameters = const <Object?>[],
  ]) => _run<ResultSet>(Operation.select, _rows, sql, parameters);

  @override
  Future<ResultRow?> selectFirst(
    String sql, [
    Object parameters = const <Object?>[],
  ]) => _run<ResultRow?>(Operation.selectFirst, _firstRow, sql, parameters);

  @override
  Future<Uint8List> selectBytes(
    String sql, [
    Object parameters = const <Object?>[],
  ]) => _run<Uint8List>(Operation.selectJson, _bytes, sql, parameters);

  @override
  Future<List<T>> selectMapped<T>(
    String sql,
    Object parameters,
    T Function(ResultRow row) map,
  ) async => await _limited(scopeFor(Zone.current), (scope, fuse) async {
    final rows = await scope.send(
      Call(_parcel),
      Operation.select,
      fuse,
      sql: sql,
      parameters: parameters,
    );
    return await mapElsewhere(unwrap<Parcel>(rows), map, fuse);
  });

  @override
  Stream<ResultSet> selectChunks(
    String sql, [
    Object parameters = const <Object?>[],
    int rowsPerChunk = 1000,
  ]) {
    final (zone, callerTrace) = (Zone.current, StackTrace.current);
    final captured = attempt(() {
      if (rowsPerChunk >= 1) return Captured.of(parameters);
      throw ArgumentError.value(
        rowsPerChunk,
        'rowsPerChunk',
        'Must be at least 1',
      );
    });
    return Stream<ResultSet>.multi((controller) async {
      try {
        final values = unwrap<Captured>(captured);
        await _limited(scopeFor(zone), (scope, fuse) {
          final cursor = Cursor(scope, fuse, controller, callerTrace);
          return cursor.run(sql, values, rowsPerChunk);
        });
      } on Object catch (error) {
        controller
          ..addError(error, callerTrace)
          ..close().ignore();
      }
    });
  }

  /// Runs one statement.
  @pragma('vm:prefer-inline')
  Future<T> _run<T>(
    Operation operation,
    Decode<T> decode,
    String sql,
    Object parameters,
  ) {
    try {
      final zone = Zone.current;
      final scope = scopeFor(zone);
      if (_limits != null || !scope.isPlain) {
        return _runSupervised(scope, operation, decode, sql, parameters);
      }
      final call = DirectCall<T>(decode, zone);
      scope.submit(call, operation, 0, null, sql, parameters);
      return call.result;
    } on Object catch (error, trace) {
      return Future<T>.error(error, trace);
    }
  }

  Future<T> _runSupervised<T>(
    Scope scope,
    Operation operation,
    Decode<T> decode,
    String sql,
    Object parameters,
  ) async => unwrap<T>(
    await _limited(
      scope,
      (scope, fuse) => scope.send(
        Call(decode),
        operation,
        fuse,
        sql: sql,
        parameters: parameters,
      ),
    ),
  );

  /// Runs [work] under a fuse of its own, if it or its scope has limits.
  Future<T> _limited<T>(
    Scope scope,
    Future<T> Function(Scope scope, Fuse? fuse) work,
  ) async {
    final fuse = _limits?.light(scope.fuse) ?? scope.fuse?.branch();
    try {
      return await work(scope, fuse);
    } finally {
      fuse?.putOut();
    }
  }
}

/// The writes of every context.
abstract base class WriteCalls extends ReadCalls implements WriteContext {
  /// Calls that are each held to the limits, if any.
  WriteCalls([super._limits]);

  @override
  Future<WriteResult> execute(
    String sql, [
    Object parameters = const <Object?>[],
  ]) => _run<WriteResult>(Operation.execute, _writeResult, sql, parameters);

  @override
  Future<int> executeBatch(String sql, Iterable<Object> parameterSets) async =>
      await _limited(
        scopeFor(Zone.current),
        (scope, fuse) => runBatch(scope, fuse, sql, parameterSets),
      );

  @override
  Future<void> executeScript(String sql) async {
    void script(Encoder encoder) => encoder.text(sql);
    final outcome = await _limited(
      scopeFor(Zone.current),
      (scope, fuse) =>
          scope.send(Call(), Operation.script, fuse, prefix: script),
    );
    unwrap<void>(outcome);
  }

  @override
  Future<T> transaction<T>(Future<T> Function(Transaction tx) body) =>
      transact(Operation.begin, body);

  /// Runs [body] in a transaction that starts with [begin].
  Future<T> transact<T>(
    Operation begin,
    Future<T> Function(Transaction tx) body,
  ) async => await _limited(
    scopeFor(Zone.current),
    (outer, fuse) => runTransaction(
      outer,
      fuse,
      begin: begin,
      (scope) => Bodies.enter(scope, () => body(_Transaction(scope))),
    ),
  );
}

final class _Transaction extends WriteCalls implements Transaction {
  _Transaction(this._scope);

  final Scope _scope;

  @override
  Scope scopeFor(Zone zone) {
    if (_scope.hasEnded) {
      throw StateError(
        'This transaction has finished. Await its calls inside its body.',
      );
    }
    // Used in the body of one nested in it, it would wait for that forever.
    return _scope.isLent
        ? Bodies.find(zone, (scope) => scope.isWithin(_scope)) ?? _scope
        : _scope;
  }
}

ResultSet _rows(Reply reply, Request call) => reply.takeRows(call.statement);

ResultRow? _firstRow(Reply reply, Request call) =>
    _rows(reply, call).firstOrNull;

Uint8List _bytes(Reply reply, Request _) => reply.takeBytes();

Parcel _parcel(Reply reply, Request _) => reply.takeParcel();

WriteResult _writeResult(Reply reply, Request call) => WriteResult(
  affectedRows: reply.first,
  lastInsertId: reply.second,
  rows: reply.takeRows(call.statement),
);
