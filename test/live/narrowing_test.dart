import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'following.dart';

const _schema = '''
  CREATE TABLE task(id INTEGER PRIMARY KEY, owner INTEGER, title TEXT, note);
  CREATE TABLE person(id INTEGER PRIMARY KEY, team, name);
  CREATE TABLE keyed(v, k TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE VIEW titles AS SELECT title FROM task;
  CREATE VIEW owned(who, title) AS SELECT owner, title FROM task;
  INSERT INTO task VALUES (10, 1, 'a', 0), (20, 2, 'b', 0), (30, NULL, 'c', 0);
  INSERT INTO person VALUES (1, 'red', 'p'), (2, 'blue', 'q');
  INSERT INTO keyed VALUES (0, 'a'), (0, 'b')''';

/// Writes that cannot matter to a query for the title of task 10.
const _elsewhere = [
  "UPDATE task SET title = 'x' WHERE id = 20",
  "INSERT INTO task VALUES (40, 4, 'd', 0)",
  'UPDATE task SET owner = 5, id = 41 WHERE id = 40',
  'DELETE FROM task WHERE id = 41',
  'UPDATE task SET note = 1',
  "UPDATE person SET name = 'x'",
];

/// Writes that change task 10, and move it out of such a query and back.
const _onTask10 = [
  "UPDATE task SET title = 'y' WHERE id = 10",
  'UPDATE task SET owner = 7, id = 70 WHERE id = 10',
  'UPDATE task SET owner = 1, id = 10 WHERE id = 70',
  'DELETE FROM task WHERE id = 10',
  "INSERT INTO task VALUES (10, 1, 'z', 0)",
];

void _testNarrowed(
  String sql, {
  Object parameters = const <Object?>[],
  List<String> ignores = _elsewhere,
  List<String> follows = _onTask10,
}) {
  test(sql, () async {
    final db = await openTemp(schema: _schema);
    await db.follow(sql, parameters);
    for (final write in ignores) {
      expect(await db.runsCausedBy(() => db.execute(write)), 0, reason: write);
    }
    final runs = await db.runsCausedBy(
      () => expectFollows(db, sql, follows, parameters: parameters),
    );
    expect(
      runs,
      1 + follows.length,
      reason: 'One to join, one for each write.',
    );
  });
}

void main() {
  group('by row', () {
    const titles = 'SELECT title FROM task WHERE';
    for (final (sql, parameters) in <(String, Object)>[
      ('$titles owner = 1', []),
      ('$titles owner = ?', [1]),
      ('$titles ? == owner', [true]),
      ('$titles owner = :owner', {'owner': '1'}),
      ('$titles owner IS ?', [1.0]),
      ('$titles owner IN (1, ?)', [3]),
      (
        '$titles owner IN (?)',
        [
          InList([1, 3]),
        ],
      ),
      ('$titles id = ?', [10]),
      ('$titles rowid = 10', []),
      ('$titles id IN (?)', [InList(Iterable.generate(5000, (i) => 15 - i))]),
      ('$titles id < ?', [20]),
      ('$titles id BETWEEN ? AND ?', [10, 19]),
      ('$titles rowid >= 10 AND 19 >= rowid', []),
      ("$titles title <> '' AND (owner = ? AND length(title) < 9)", [1]),
      ("$titles (title > '' OR title IS NULL) AND owner = 1", []),
      ('$titles owner = ? ORDER BY title DESC LIMIT ?', [1, 5]),
      ('SELECT count(*), max(title) FROM task WHERE owner = ?', [1]),
      ('SELECT DISTINCT title FROM task WHERE owner = 1 GROUP BY title', []),
      ('$titles owner = ? OR id = ?', [1, 3]),
      ('$titles owner < ?', [2]),
      ('$titles (owner, id) < (?, ?)', [2, 20]),
      ('SELECT * FROM (SELECT owner, title FROM task) WHERE owner = ?', [1]),
      ('SELECT title FROM owned WHERE who = ?', [1]),
      ('WITH t AS ($titles owner = ? LIMIT 9) SELECT * FROM t', [1]),
      ('$titles owner = ? UNION $titles id = ?', [1, 3]),
      ('SELECT ($titles owner = p.id) FROM person p WHERE p.id = ?', [1]),
      ('$titles id IN (SELECT id FROM task WHERE owner = ?) AND id < 20', [1]),
      (
        'SELECT b.title FROM task a JOIN task b USING (owner) WHERE owner = ?',
        [1],
      ),
      ('SELECT T.title FROM main."TASK" AS t WHERE t.[Owner] = 1', []),
    ]) {
      _testNarrowed(sql, parameters: parameters);
    }
    _testNarrowed(
      '$titles owner IS NULL',
      follows: ['UPDATE task SET owner = NULL WHERE id = 10'],
    );
    for (final term in ['owner IS NOT NULL', 'owner', 'owner IS TRUE']) {
      _testNarrowed(
        '$titles $term',
        ignores: ["UPDATE task SET title = 'x' WHERE id = 30"],
      );
    }
    _testNarrowed(
      '$titles NOT owner',
      follows: ['UPDATE task SET owner = 0 WHERE id = 10'],
    );
    _testNarrowed(
      '$titles id > 20',
      ignores: ["UPDATE task SET title = 'x' WHERE id <= 20"],
      follows: ["INSERT INTO task(title) VALUES ('new')"],
    );
    _testNarrowed(
      'SELECT v FROM keyed WHERE k = ?',
      parameters: ['a'],
      ignores: ["UPDATE keyed SET v = 1 WHERE k = 'b'"],
      follows: ["UPDATE keyed SET v = 1 WHERE k = 'a'"],
    );
    for (final join in [
      "JOIN person p ON p.id = owner WHERE team = 'red' AND task.id < 15",
      "JOIN person p ON p.id = owner AND team = 'red' AND task.id < 15",
      ", person p WHERE p.id = owner AND team = 'red' AND task.id < 15",
    ]) {
      _testNarrowed(
        'SELECT title, name FROM task $join',
        ignores: [
          "UPDATE person SET name = 'x' WHERE id = 2",
          "UPDATE task SET title = 'x' WHERE id = 20",
        ],
        follows: ["UPDATE person SET name = 'y' WHERE id = 1", ..._onTask10],
      );
    }
  });

  group('by column', () {
    for (final sql in [
      'SELECT title FROM task',
      'SELECT * FROM titles',
      'SELECT title FROM task WHERE owner = 1 OR owner = 2',
      'SELECT title FROM task LEFT JOIN person ON person.id = owner',
    ]) {
      _testNarrowed(
        sql,
        ignores: [
          'UPDATE task SET note = 1',
          'UPDATE task SET title = title, note = 2',
          'UPDATE keyed SET v = 1',
          "UPDATE task SET title = 'x' WHERE 0",
        ],
        follows: ["UPDATE task SET title = 'y'", 'DELETE FROM task'],
      );
    }
    _testNarrowed(
      'SELECT count(*) FROM task',
      ignores: ["UPDATE task SET title = 'x'"],
      follows: ['DELETE FROM task'],
    );
  });

  test('a transaction that rolls back re-runs nothing', () async {
    final db = await openTemp(schema: _schema);
    await db.follow('SELECT title FROM task');
    final runs = await db.runsCausedBy(() async {
      await errorOf(
        db.transaction((tx) => tx.executeScript('DELETE FROM task; oops')),
      );
      await db.execute('DELETE FROM keyed');
    });
    expect(runs, 0);
  });

  test('of 1,000 streams, a write re-runs only those it concerns', () async {
    final db = await openTemp(schema: _schema);
    final streams = await Future.wait([
      for (var owner = 0; owner < 1000; owner++)
        db.follow('SELECT title FROM task WHERE owner = ?', [owner]),
    ]);
    final runs = await db.runsCausedBy(() async {
      await db.execute('UPDATE task SET owner = 999 WHERE owner = 1');
      await streams[1].reaches(isEmpty);
      await streams[999].reaches(['a']);
    });
    expect(runs, 2);
  });

  test('a commit of 100,000 rows re-runs only the streams it concerns', () async {
    final db = await openTemp(schema: _schema);
    final streams = await Future.wait([
      for (var owner = 0; owner < 100; owner++)
        db.follow('SELECT count(*) FROM task WHERE owner = ?', [owner]),
    ]);
    final runs = await db.runsCausedBy(() async {
      await db.execute(
        'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 100000) '
        'INSERT INTO task(owner) SELECT iif(i < 100000, 7, 8) FROM n',
      );
      await streams[7].reaches([99999]);
      await streams[8].reaches([1]);
    });
    expect(runs, 2);
  });

  test('a full-text query ignores content that it does not read', () async {
    final db = await openTemp(
      schema:
          '$_schema; CREATE VIRTUAL TABLE f USING fts5(title, content = task); '
          "INSERT INTO f(f) VALUES ('rebuild')",
    );
    final found = await db.follow("SELECT title FROM f('a')");
    expect(
      await db.runsCausedBy(() => db.execute('UPDATE task SET note = 1')),
      0,
    );
    await db.execute("UPDATE task SET title = 'x'");
    await found.reaches(['x']);
  });

  group('matches as SQLite does', () {
    final values = [
      null, 0, -0.0, 1, 1.0, 1.5, '1', '1.0', ' 1', '1e0', '1.5', //
      wideInteger,
      9007199254740992.0,
      'a',
      'A',
      'a ',
      'é',
      'É',
      'a\u0000b',
      Uint8List.fromList([97]),
    ];
    for (final type in [
      '',
      'INTEGER',
      'REAL',
      'NUMERIC',
      'TEXT',
      'TEXT COLLATE NOCASE',
      'COLLATE RTRIM',
    ]) {
      test('on a column "$type"', () async {
        final db = await openTemp(schema: 'CREATE TABLE t(v $type)');
        final streams = [
          for (final term in [
            'v = ?',
            'v IS ?',
            'v IN (?, 99)',
            'v = ? COLLATE NOCASE',
            'v COLLATE BINARY = ?',
            'rowid = ?',
            'rowid <= ?',
            'v < ?',
            'v >= ? COLLATE NOCASE',
          ])
            for (final value in values)
              (
                term,
                value,
                await db.follow('SELECT 1 FROM t WHERE $term', [value]),
              ),
        ];
        for (final stored in values) {
          await db.execute('REPLACE INTO t(rowid, v) VALUES (1, ?)', [stored]);
          for (final (term, value, stream) in streams) {
            final sql = 'SELECT 1 FROM t WHERE $term';
            await stream.reaches(await db.column(sql, [value]));
          }
          // Without this, the old value would wake the streams for the new one.
          await db.execute('DELETE FROM t');
          await Future.wait(streams.map((s) => s.$3.reaches(isEmpty)));
        }
      });
    }
  });
}
