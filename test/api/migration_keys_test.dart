import 'package:livelite/livelite.dart';
import 'package:livelite/src/database/handle_methods.dart';
import 'package:livelite/src/database/migration.dart' show migrate;

import '../support/support.dart';

const _parent =
    'CREATE TABLE p(id INTEGER PRIMARY KEY); INSERT INTO p VALUES (1)';
const _orphan =
    '$_parent; CREATE TABLE c(p REFERENCES p); INSERT INTO c VALUES (1), (9)';
const _rowless =
    '$_parent; CREATE TABLE c(k PRIMARY KEY, p REFERENCES p) WITHOUT ROWID; '
    'INSERT INTO c VALUES (1, 1), (2, 9)';
const _twoKeys =
    '$_parent; CREATE TABLE c(a REFERENCES p, b REFERENCES p); INSERT INTO c VALUES (9, 1)';
const _composite = '''
  CREATE TABLE "p""s"(a TEXT COLLATE NOCASE, b INT, PRIMARY KEY (b, a));
  CREATE TABLE [c s](x, y, FOREIGN KEY (y, x) REFERENCES "P""S");
  INSERT INTO "p""s" VALUES ('a', 1), ('7', 2);
  INSERT INTO [c s] VALUES ('a', 23)''';
const _mismatch =
    '''
  $_parent; CREATE TABLE loose(v, w);
  CREATE TABLE c(v REFERENCES loose(v), p REFERENCES p);
  INSERT INTO c VALUES (5, 1)''';
const _other = 'CREATE TABLE other(v)';

String _rebuild(String columns, String rows) =>
    'CREATE TABLE n($columns); INSERT INTO n $rows; '
    'DROP TABLE c; ALTER TABLE n RENAME TO c';

/// A file at version 1, as an app that had foreign keys off left it.
Future<String> _fileWith(String schema) async {
  final path = tempPath();
  final script = 'PRAGMA foreign_keys = OFF; $schema; PRAGMA user_version = 1';
  await (await openTemp(path: path, schema: script)).close();
  return path;
}

Future<Database> _migrate(String path, String step) => closedAtEnd(
  Database.open(
    path,
    readers: 1,
    migrations: [Migration.sql(''), Migration.sql(step)],
  ),
);

Throws _refused(int extendedCode, String message) => throwsA(
  isA<MigrationException>().having(
    (e) => e.cause,
    'cause',
    isA<SqlException>()
        .having((e) => e.extendedCode, 'code', extendedCode)
        .saying(message),
  ),
);

void main() {
  for (final (name, schema, step) in [
    ('leaves an orphan alone', _orphan, _other),
    ('does so in UTF-16', "PRAGMA encoding = 'UTF-16le'; $_orphan", _other),
    (
      'does so WITHOUT ROWID',
      _rowless,
      'INSERT INTO c VALUES (0, 1), (3, NULL)',
    ),
    ('renames the child', _orphan, 'ALTER TABLE c RENAME TO d'),
    (
      'renames it and reuses the name',
      _orphan,
      'ALTER TABLE c RENAME TO d; CREATE TABLE c(p REFERENCES p)',
    ),
    (
      'renames parent and column',
      _orphan,
      'ALTER TABLE p RENAME TO q; ALTER TABLE c RENAME p TO q',
    ),
    (
      'rebuilds with other rowids',
      _orphan,
      _rebuild('p REFERENCES p', 'SELECT p FROM c ORDER BY p DESC'),
    ),
    for (final type in ['TEXT', 'REAL'])
      (
        'rebuilds as $type',
        _orphan,
        _rebuild('p $type REFERENCES p', 'SELECT p FROM c'),
      ),
    ('adds a sound key', _orphan, 'ALTER TABLE c ADD q REFERENCES p DEFAULT 1'),
    (
      'hides a table behind a TEMP one',
      _orphan,
      'CREATE TEMP TABLE c(p); CREATE TEMP TABLE p(v)',
    ),
    (
      "adds rows that match by the parent's rules",
      _composite,
      "INSERT INTO [c s] VALUES ('A', '1'), (7, 2), ('z', NULL)",
    ),
    ('leaves a missing parent alone', '$_orphan; DROP TABLE p', _other),
    ('creates the missing parent', '$_orphan; DROP TABLE p', _parent),
    ('leaves a mismatch alone', _mismatch, _other),
    ('renames a mismatched table', _mismatch, 'ALTER TABLE c RENAME TO d'),
    (
      'mends a mismatch that hid an orphan',
      _mismatch,
      'CREATE UNIQUE INDEX i ON loose(v)',
    ),
    (
      'leaves a mismatch of collations alone',
      '$_mismatch; CREATE UNIQUE INDEX i ON loose(v COLLATE NOCASE)',
      _other,
    ),
    (
      'leaves a key to a view alone',
      'CREATE VIEW p AS SELECT 1; CREATE TABLE c(p REFERENCES p)',
      'INSERT INTO c VALUES (1)',
    ),
    (
      'leaves 600 faulty keys alone',
      '$_parent; CREATE TABLE c(${[for (var i = 0; i < 600; i++) 'k$i DEFAULT 9 REFERENCES p'].join(', ')}); INSERT INTO c DEFAULT VALUES',
      _other,
    ),
  ]) {
    test('a step passes that $name', () async {
      final db = await _migrate(await _fileWith(schema), step);
      expect(await db.scalar('PRAGMA user_version'), 2);
    });
  }

  final orphanInC = _refused(787, 'a row of c has no parent in p');
  for (final (name, schema, step, refusal) in [
    ('adds an orphan', _orphan, 'INSERT INTO c VALUES (8)', orphanInC),
    ('repeats one', _orphan, 'INSERT INTO c VALUES (9)', orphanInC),
    ('deletes a parent', _orphan, 'DELETE FROM p', orphanInC),
    (
      'trades one for another',
      _orphan,
      'DELETE FROM c WHERE p = 9; INSERT INTO c VALUES (8)',
      orphanInC,
    ),
    (
      'does so WITHOUT ROWID',
      _rowless,
      'UPDATE c SET p = 8 WHERE k = 2',
      orphanInC,
    ),
    (
      'does so in a rebuild',
      _orphan,
      _rebuild('q REFERENCES p', 'VALUES (1), (8)'),
      orphanInC,
    ),
    (
      'does so between two keys',
      _twoKeys,
      'UPDATE c SET a = b, b = a',
      orphanInC,
    ),
    (
      'does so with two columns',
      _composite,
      "UPDATE [c s] SET x = '3a', y = 2",
      _refused(787, 'a row of c s'),
    ),
    (
      'does so between two parents',
      '$_orphan; CREATE TABLE q(id PRIMARY KEY)',
      'DELETE FROM c; CREATE TABLE d(q REFERENCES q); INSERT INTO d VALUES (9)',
      _refused(787, 'a row of d has no parent in q'),
    ),
    (
      'copies one',
      _orphan,
      'CREATE TABLE d(p REFERENCES p); INSERT INTO d SELECT p FROM c',
      _refused(787, 'a row of d'),
    ),
    (
      'renames the parent aside and drops it',
      _orphan,
      'ALTER TABLE p RENAME TO old; $_parent; DROP TABLE old',
      _refused(787, 'no parent in old'),
    ),
    (
      'adds an orphan beside a mismatch',
      _mismatch,
      'UPDATE c SET p = 8',
      orphanInC,
    ),
    (
      'adds a mismatch',
      _orphan,
      'CREATE TABLE d(v REFERENCES c(p))',
      _refused(1, 'mismatch - "d" referencing "c"'),
    ),
    (
      'adds a second mismatch',
      _mismatch,
      'ALTER TABLE c ADD w REFERENCES loose(w)',
      _refused(1, 'mismatch - "c" referencing "loose"'),
    ),
  ]) {
    test('a step fails that $name', () async {
      final path = await _fileWith(schema);
      await expectLater(_migrate(path, step), refusal);
      final db = await openTemp(path: path, schema: '');
      expect(await db.scalar('PRAGMA user_version'), 1);
    });
  }

  test(
    'one new orphan is found among 200,000',
    timeout: const Duration(minutes: 2),
    () async {
      final path = await _fileWith(
        '$_orphan; INSERT INTO c SELECT -n FROM (${countTo(200000)})',
      );
      await expectLater(
        _migrate(path, 'UPDATE c SET p = 99 WHERE p = -7'),
        orphanInC,
      );
      final db = await _migrate(
        path,
        _rebuild('p REFERENCES p', 'SELECT p FROM c ORDER BY p'),
      );
      expect(await db.scalar('SELECT count(*) FROM c'), 200002);
    },
  );

  test('a file that is sound after the step is scanned once', () async {
    final path = await _fileWith(_orphan);
    final other = await openTemp(path: path, schema: '');
    final traces = Recorder(other.traces.map((trace) => trace.sql));
    await migrate(other as HandleMethods, isCopy: false, [
      Migration.sql(''),
      Migration.sql('DELETE FROM c'),
    ]);
    await traces.reaches('COMMIT');
    expect(
      traces.values.where((sql) => sql.contains('foreign_key_')),
      hasLength(1),
    );
  });
}
