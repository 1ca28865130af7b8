/// What the property tests share: a schema full of traps, and ways to compare.
library;

import 'dart:math';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

/// Tables with every way for one write to affect another.
const String trappedSchema = '''
  CREATE TABLE t(id INTEGER PRIMARY KEY, v UNIQUE NOT NULL CHECK (v <> 13));
  CREATE TABLE plain(id, v);
  CREATE TABLE log(id INTEGER PRIMARY KEY AUTOINCREMENT, v);
  CREATE TABLE keyed(id PRIMARY KEY ON CONFLICT ROLLBACK, v) WITHOUT ROWID;
  CREATE TABLE rowless(id PRIMARY KEY, v) WITHOUT ROWID;
  CREATE TABLE counted(id, v, n DEFAULT ([total_changes]() % 2));
  CREATE TABLE unkeyed(id, v);
  CREATE TABLE mismatched(v REFERENCES unkeyed(v));
  CREATE TABLE tree(id INTEGER PRIMARY KEY, v REFERENCES tree);
  CREATE TABLE child(id, v REFERENCES t ON DELETE CASCADE);
  CREATE TABLE deferred(id, v REFERENCES t DEFERRABLE INITIALLY DEFERRED);
  CREATE TABLE guarded(id, v);
  CREATE VIRTUAL TABLE words USING fts5(id, v);
  CREATE TRIGGER guard AFTER INSERT ON guarded BEGIN
    INSERT INTO log(v) SELECT count(*) FROM guarded;
    SELECT CASE new.v
      WHEN 1 THEN RAISE(ABORT, 'abort') WHEN 2 THEN RAISE(FAIL, 'fail')
      WHEN 3 THEN RAISE(ROLLBACK, 'rollback') WHEN 4 THEN RAISE(IGNORE) END;
  END''';

/// Every conflict clause, and none.
const List<String> conflictClauses = [
  '',
  'OR ABORT',
  'OR FAIL',
  'OR IGNORE',
  'OR REPLACE',
  'OR ROLLBACK',
];

/// Choosing at random.
extension Pick on Random {
  /// One of [options].
  T pick<T>(List<T> options) => options[nextInt(options.length)];
}

/// What [call] gave, or how SQLite refused it, in a form that can be compared.
Future<Object?> outcomeOf(Future<Object?> call) async {
  try {
    final result = await call;
    return result is WriteResult
        ? [result.affectedRows, result.lastInsertId, result.rows]
        : result;
  } on SqlException catch (error) {
    expect(error.message, isNot(contains('syntax error')));
    return 'error ${error.extendedCode}: ${error.message}';
  }
}

/// Checks that two databases with [trappedSchema] hold the same rows.
Future<void> expectSameTables(Database a, Database b, String reason) async {
  for (final table in [
    't', 'plain', 'log', 'keyed', 'tree', 'child', 'deferred', 'guarded', //
    'words', 'rowless', 'counted', 'unkeyed', 'sqlite_sequence',
  ]) {
    final sql = 'SELECT * FROM $table';
    expect(await a.select(sql), await b.select(sql), reason: '$table, $reason');
  }
}
