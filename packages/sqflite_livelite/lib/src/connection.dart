import 'dart:async';

import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import 'cursor.dart';
import 'protocol.dart';

/// An app may leave any number of cursors open, and livelite bounds its snapshots.
const int _maxSnapshots = 8;

final RegExp _select = RegExp(r'\s*SELECT\b', caseSensitive: false);

bool _mayWrite(Message message) =>
    _select.matchAsPrefix(message[paramSql] as String? ?? '') == null;

/// Answers the messages for one open database.
final class Connection {
  /// A connection to [db], which sqflite opened as [path].
  Connection(this.db, this.path, {required this.isSingleInstance})
    : _session = SqlSession(db);

  /// The database.
  final Database db;

  /// Its name in sqflite.
  final String path;

  /// Whether opening [path] again gives this connection.
  final bool isSingleInstance;

  final SqlSession _session;
  final Map<int, Cursor> _cursors = <int, Cursor>{};
  int _lastCursor = 0;
  int _lastInsertId = 0;
  int _lastTransaction = 0;

  /// Completes when the body of `transaction` that is under way has ended.
  Completer<void>? _transaction;

  /// Carries out [method]. It fails only with sqflite's own exception.
  Future<Object?> handle(String method, Message message) async {
    if (method == methodAndroidSetLocale) return await _setLocale(message);
    // Two of sqflite's objects can share a connection, and then not its lock.
    while (_transaction != null && !_joins(message)) {
      await _transaction!.future;
    }
    // A null id asks for a new one.
    final begins =
        message[paramInTransaction] == true &&
        message[paramTransactionId] == null &&
        message.containsKey(paramTransactionId);
    if (begins) {
      _transaction = Completer<void>.sync();
      _lastTransaction++;
    }
    try {
      if (method == methodQueryCursorNext) return await _turnPage(message);
      // A commit cannot reach the file while a snapshot reads the pages before it.
      if (_cursors.isNotEmpty && _mayWrite(message)) await endSnapshots();
      if (method == methodBatch) return await _batch(message);
      if (message[paramCursorPageSize] case final int pageSize) {
        if (await _openCursor(message, pageSize) case final page?) return page;
      }
      final (sql, values) = statementOf(message);
      final result = await _session.run(sql, values);
      if (!begins) return _answer(method, result);
      return <String, Object?>{paramTransactionId: _lastTransaction};
    } on Object catch (error, trace) {
      // sqflite sends no ROLLBACK after a COMMIT that a deferred key has failed.
      final isCommit = _transaction != null && message[paramSql] == 'COMMIT';
      if (isCommit && _session.inTransaction) {
        await _session.run('ROLLBACK');
      }
      final failure = translate(error, sql: message[paramSql])
        ..transactionClosed = !begins && _hasLostTransaction;
      // No body follows, even if the app's own BEGIN keeps a transaction open.
      if (begins) _endTransaction();
      Error.throwWithStackTrace(failure, trace);
    } finally {
      if (!begins && _hasLostTransaction) _endTransaction();
    }
  }

  /// This message has no transaction's id, so it must not wait for one that it may come from.
  Future<Null> _setLocale(Message message) async {
    try {
      await endSnapshots();
      await _session.setLocale(message[paramLocale]! as String);
    } on Object catch (error, trace) {
      Error.throwWithStackTrace(translate(error), trace);
    }
  }

  /// Has the open cursors read their remaining rows into memory.
  Future<void> endSnapshots() =>
      Future.wait(_cursors.values.map((it) => it.readAhead()));

  /// The calls that waited go on at once, ahead of any that follow.
  void _endTransaction() {
    final ended = _transaction;
    _transaction = null;
    ended?.complete();
  }

  bool _joins(Message message) {
    final id = message[paramTransactionId];
    return id == _lastTransaction || id == paramTransactionIdValueForce;
  }

  bool get _hasLostTransaction =>
      _transaction != null && !_session.inTransaction;

  Object? _answer(Object? method, WriteResult result) {
    _lastInsertId = result.lastInsertId ?? _lastInsertId;
    return switch (method) {
      methodQuery => packRows(result.rows),
      methodUpdate => result.affectedRows,
      // After an upsert that updates, sqflite gives the connection's last id.
      methodInsert when result.affectedRows > 0 => _lastInsertId,
      _ => null,
    };
  }

  Future<List<Object?>?> _batch(Message message) async {
    final operations = (message[paramOperations]! as List<Object?>)
        .cast<Message>();
    final statements = operations.map(statementOf).toList();
    final wantsResults = message[paramNoResult] != true;
    final List<Object> outcomes;
    try {
      if (message[paramContinueOnError] == true) {
        outcomes = await _runEach(statements);
      } else if (wantsResults) {
        outcomes = await _session.runAll(statements);
      } else {
        return await _session.runBatch(statements).then((_) => null);
      }
    } on SqlException catch (error) {
      throw translate(error, sql: statements[error.parameterSet! - 1].$1);
    }
    if (!wantsResults) return null;
    return <Object?>[
      for (final (index, outcome) in outcomes.indexed)
        outcome is WriteResult
            ? {paramResult: _answer(operations[index][paramMethod], outcome)}
            : {paramError: packError(outcome as SqfliteDatabaseException)},
    ];
  }

  /// Gives a result or an exception for each statement.
  Future<List<Object>> _runEach(List<(String, Object)> statements) async {
    final outcomes = await _session.runEach(statements);
    for (final (index, outcome) in outcomes.indexed) {
      if (outcome is WriteResult) continue;
      outcomes[index] = translate(outcome, sql: statements[index].$1);
    }
    if (_hasLostTransaction && outcomes.lastOrNull is Exception) {
      throw outcomes.last;
    }
    return outcomes;
  }

  /// Returns the first page, or null if only the session can run the query, as one page.
  Future<Object?> _openCursor(Message message, int pageSize) async {
    if (_session.inTransaction) return null;
    if (_cursors.length >= _maxSnapshots) await endSnapshots();
    try {
      final id = ++_lastCursor;
      return await _nextPage(id, _cursors[id] = Cursor(db, message, pageSize));
    } on ArgumentError {
      return null;
    }
  }

  Future<Object?> _turnPage(Message message) async {
    final id = message[paramCursorId]! as int;
    if (message[paramCursorCancel] == true) {
      await _cursors.remove(id)?.close();
      return null;
    }
    final cursor = _cursors[id] ?? (throw StateError('Cursor $id is closed.'));
    return await _nextPage(id, cursor);
  }

  Future<Object?> _nextPage(int id, Cursor cursor) async {
    try {
      final page = await cursor.nextPage();
      if (cursor.hasMore) page[paramCursorId] = id;
      return page;
    } on DatabaseException catch (error) {
      throw translate(error, sql: cursor.sql);
    } finally {
      if (!cursor.hasMore) await _cursors.remove(id)?.close();
    }
  }

  /// Rolls back what is open, and lets go of the file.
  Future<void> close() async {
    final closed = db.close();
    _endTransaction();
    await closed;
  }
}
