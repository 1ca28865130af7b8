import 'dart:async';

import 'package:drift/backends.dart';
import 'package:drift/drift.dart' show OpeningDetails;
import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import 'errors.dart';
import 'notices.dart';
import 'result_delay.dart';
import 'rows.dart';
import 'turns.dart';

/// A drift watch, which takes over the selects of its own function. The zone of that
/// function holds it, under its [Backend] as the key.
abstract interface class SelectFollower {
  /// Whether the watch is running its function, and has not been stopped.
  bool get isFetching;

  /// The latest result of a select in the function.
  Future<QueryResult> select(String sql, List<Object?> args);

  /// From now on, runs the function whenever one of the tables that drift has named changes.
  void followTables();
}

/// Runs drift's statements on a [SqlSession].
final class Backend extends DatabaseDelegate {
  /// A back end that calls [_open] at its first statement.
  Backend(this._open);

  /// A back end on a database that the app has opened.
  Backend.given(Future<Database> db) : _open = (() => db), _opening = db;

  final Future<Database> Function() _open;
  Future<Database>? _opening;
  SqlSession? _session;
  int _lastInsertId = 0;
  bool _isMigrated = false;
  bool _isClosed = false;

  /// The database, once [isOpen].
  late final Database db;

  /// Orders live queries among the statements.
  final Turns turns = Turns();

  /// Holds back the results of live queries that a write may have overtaken.
  final ResultDelay resultDelay = ResultDelay();

  /// Tells drift's notices from those that it lacks.
  final Notices notices = Notices();

  /// Whether it is open, and the migrations have run.
  bool get isReady => _isMigrated && !_isClosed;

  @override
  bool get isOpen => _session != null && !_isClosed;

  @override
  void notifyDatabaseOpened(OpeningDetails details) => _isMigrated = true;

  /// Transactions are IMMEDIATE, since one that read first would fail if another process then committed.
  @override
  TransactionDelegate get transactionDelegate =>
      const NoTransactionDelegate(start: 'BEGIN IMMEDIATE');

  @override
  late final DbVersionDelegate versionDelegate = _Version(this);

  @override
  Future<void> open(QueryExecutorUser db) async {
    if (_isClosed) throw StateError('This connection is closed.');
    try {
      this.db = await (_opening ??= _open());
    } on Object catch (error, trace) {
      _opening = null;
      if (error is DatabaseException) throwTranslated(error, trace);
      rethrow;
    }
    notices.attach(this.db);
    _session = SqlSession(this.db);
    // drift expects them off. This sets them for this session alone, however the database was opened.
    await runCustom('PRAGMA foreign_keys = OFF', const []);
  }

  @override
  Future<void> close() async {
    _isClosed = true;
    await _opening?.then((db) => db.close(), onError: (Object _) {});
  }

  @override
  Future<QueryResult> runSelect(String statement, List<Object?> args) {
    if (Zone.current[this] case final SelectFollower watch
        when watch.isFetching) {
      if (!_session!.inTransaction) return watch.select(statement, args);
      watch.followTables();
    }
    return selectOnce(statement, args);
  }

  /// Runs a query in the session, whatever zone it comes from.
  Future<QueryResult> selectOnce(String sql, List<Object?> args) =>
      _run(TurnKind.read, sql, args, (result) {
        // drift sends a write with RETURNING as a select.
        if (result.affectedRows > 0) notices.expectOne();
        return Rows(result.rows);
      });

  @override
  Future<int> runInsert(String statement, List<Object?> args) =>
      _run(TurnKind.write, statement, args, (_) {
        notices.expectOne();
        // After an ignored insert, drift gives the connection's last id.
        return _lastInsertId;
      });

  @override
  Future<int> runUpdate(String statement, List<Object?> args) =>
      _run(TurnKind.write, statement, args, (result) {
        notices.expectOne();
        return result.affectedRows;
      });

  @override
  Future<void> runCustom(String statement, List<Object?> args) =>
      _run(TurnKind.write, statement, args, (_) {});

  @override
  Future<void> runBatched(BatchedStatements statements) {
    final calls = <(String, Object)>[
      for (final it in statements.arguments)
        (statements.statements[it.statementIndex], bindable(it.arguments)),
    ];
    return _inTurn(
      TurnKind.write,
      () => _session!.runBatch(calls),
      (_) => notices.expectOne(),
    );
  }

  Future<T> _run<T>(
    TurnKind kind,
    String sql,
    List<Object?> args,
    T Function(WriteResult result) answer,
  ) => _inTurn(kind, () => _session!.run(sql, bindable(args)), (result) {
    _lastInsertId = result.lastInsertId ?? _lastInsertId;
    return answer(result);
  });

  Future<T> _inTurn<R, T>(
    TurnKind kind,
    Future<R> Function() send,
    T Function(R result) answer,
  ) async {
    if (turns.begin(kind) case final turn?) await turn;
    notices.callBegan();
    if (kind == TurnKind.write) resultDelay.writeBegan();
    try {
      return answer(await send());
    } on DatabaseException catch (error, trace) {
      throwTranslated(error, trace);
    } finally {
      final inTransaction = _session!.inTransaction;
      notices.callEnded(inTransaction: inTransaction);
      if (kind == TurnKind.write) {
        resultDelay.writeEnded(inTransaction: inTransaction);
      }
      turns.end(kind);
    }
  }
}

final class _Version extends DynamicVersionDelegate {
  _Version(this._backend);

  final Backend _backend;

  @override
  Future<int> get schemaVersion async {
    final result = await _backend.selectOnce('PRAGMA user_version', const []);
    return result.rows.single.single! as int;
  }

  @override
  Future<void> setSchemaVersion(int version) =>
      _backend.runCustom('PRAGMA user_version = $version', const []);
}
