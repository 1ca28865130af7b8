/// Temporary databases, and short ways to read them.
library;

import 'package:livelite/livelite.dart';

import 'expect.dart';
import 'files.dart';
import 'matchers.dart';
import 'recorder.dart';
import 'runner.dart';

/// The first integer that no double holds. dart2js rounds it, and refuses the literal.
const int wideInteger = 9007199254740992 + 1;

/// The database that [opening] gives, closed when the test ends.
Future<Database> closedAtEnd(Future<Database> opening) async {
  final db = await opening;
  addTearDown(db.close);
  return db;
}

/// A database in a new file, or at [path], on which [schema] has been run.
Future<Database> openTemp({
  String schema = 'CREATE TABLE t(v)',
  String? path,
  Durability? durability,
}) async {
  final db = await closedAtEnd(
    Database.open(path ?? tempPath(), durability: durability),
  );
  if (schema.isNotEmpty) await db.executeScript(schema);
  return db;
}

/// The first cell of [row]. Being top-level, it can go to another isolate.
Object? firstCell(ResultRow row) => row.at(0);

/// The first column of [rows].
List<Object?> firstColumn(ResultSet rows) => rows.map(firstCell).toList();

/// Reads that give plain values.
extension PlainReads on ReadContext {
  /// The first column of the result.
  Future<List<Object?>> column(
    String sql, [
    Object parameters = const <Object?>[],
  ]) async => firstColumn(await select(sql, parameters));

  /// The first column of the result's only row.
  Future<Object?> scalar(
    String sql, [
    Object parameters = const <Object?>[],
  ]) async => (await column(sql, parameters)).single;

  /// The values in the default table `t(v)`, in the order of insertion.
  Future<List<Object?>> stored() => column('SELECT v FROM t ORDER BY rowid');
}

/// How many runs of live queries were patches, and how many were full.
typedef Runs = ({int patches, int full});

/// Ways to follow live queries without sleeping.
extension LiveChecks on Database {
  /// Records the first column of a live query, once its first result is in.
  Future<Recorder<List<Object?>>> follow(
    String sql, [
    Object parameters = const <Object?>[],
  ]) async {
    final recorder = Recorder(stream(sql, parameters).map(firstColumn));
    await recorder.next();
    return recorder;
  }

  /// The runs of live queries so far, once those that are due have ended.
  Future<int> settledRuns() async {
    await settled();
    return (await diagnostics()).liveQueryRuns;
  }

  /// The runs of the live query [sql] that [action] causes, by their traces.
  Future<Runs> runsOf(String sql, Future<void> Function() action) async {
    await settled();
    final runs = Recorder(traces.where((trace) => trace.sql == sql));
    await action();
    await settled();
    await runs.subscription.cancel();
    final patches = runs.values.where((trace) => trace.isPatch).length;
    return (patches: patches, full: runs.values.length - patches);
  }

  /// How many runs [action] causes, of all streams and watches together.
  Future<int> runsCausedBy(Future<void> Function() action) async {
    final before = await settledRuns();
    await action();
    return await settledRuns() - before;
  }
}

/// Waits until [db] reports over [bytes] of memory, and gives that figure. A
/// connection's cache counts only once its worker has handed it back.
Future<int> memoryOnceOver(int bytes, Database db) async {
  while (true) {
    final memory = (await db.diagnostics()).memoryBytes;
    if (memory > bytes) return memory;
  }
}

/// Matches a [SqlException] with the primary result [code].
TypeMatcher<SqlException> isSqlError(int code) =>
    isA<SqlException>().having((error) => error.code, 'code', code);

/// Expects a [SqlException] with the primary result [code].
Throws throwsSqlError(int code) => throwsA(isSqlError(code));

/// Expects a [DatabaseClosedException].
final Throws throwsClosed = throwsA(isA<DatabaseClosedException>());

/// SQLite's primary result codes.
abstract final class Code {
  /// `SQLITE_ERROR`
  static const int error = 1;

  /// `SQLITE_BUSY`
  static const int busy = 5;

  /// `SQLITE_READONLY`
  static const int readOnly = 8;

  /// `SQLITE_CORRUPT`
  static const int corrupt = 11;

  /// `SQLITE_FULL`
  static const int full = 13;

  /// `SQLITE_CONSTRAINT`
  static const int constraint = 19;

  /// `SQLITE_NOTADB`
  static const int notADatabase = 26;
}
