import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'following.dart';

const _filled = 'CREATE TABLE t(v); INSERT INTO t VALUES (1)';

void main() {
  test('a run of them fails no read or stream of other tables', () async {
    final db = await openTemp(
      schema:
          'CREATE TABLE t(v); CREATE VIRTUAL TABLE words USING fts5(body); '
          "INSERT INTO words VALUES ('kiwi'); "
          'CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); '
          'CREATE VIRTUAL TABLE old USING fts4(body)',
    );
    const found = "SELECT body FROM words('kiwi')";
    final seen = <Object?>[];
    db.stream(found).map(firstColumn).listen(seen.add, onError: seen.add);
    final stopReading = keepDoing(loops: 2, () async {
      expect(await db.column(found), ['kiwi']);
      expect(await db.select('SELECT * FROM boxes'), isEmpty);
      expect(await db.select('SELECT * FROM old'), isEmpty);
      expect(firstColumn(await db.selectChunks(found).first), ['kiwi']);
      expect(await db.readTransaction((tx) => tx.column(found)), ['kiwi']);
      final error = await errorOf(db.select('SELECT absent FROM t'));
      expect((error as SqlException).code, 1, reason: '$error');
    });
    await db.executeScript('CREATE TABLE u(v); DROP TABLE u;' * 1500);
    await stopReading();
    await db.settled();
    expect(seen, [
      ['kiwi'],
    ]);
  });
  test('SELECT * takes each new shape, under the right names', () async {
    final db = await openTemp(schema: _filled);
    final rows = Recorder(db.stream('SELECT * FROM t'));
    expect(await rows.next(), [
      {'v': 1},
    ]);
    for (final (change, row) in [
      ('ALTER TABLE t ADD COLUMN w DEFAULT 7', {'v': 1, 'w': 7}),
      ('UPDATE t SET w = 8', {'v': 1, 'w': 8}),
      ('ALTER TABLE t DROP COLUMN v', {'w': 8}),
      ('ALTER TABLE t RENAME COLUMN w TO x', {'x': 8}),
      ('UPDATE t SET x = 9', {'x': 9}),
    ]) {
      await db.execute(change);
      expect(await rows.next(), [row]);
    }
  });

  test('an empty result is emitted again when its columns change', () async {
    final db = await openTemp();
    final columns = Recorder(
      db.stream('SELECT * FROM t').map((r) => r.columns),
    );
    expect(await columns.next(), ['v']);
    await db.execute('ALTER TABLE t ADD COLUMN w');
    expect(await columns.next(), ['v', 'w']);
  });

  testFollows('sqlite_schema', _filled, 'SELECT name FROM sqlite_schema', [
    'CREATE TABLE u(v)',
    'CREATE INDEX i ON u(v)',
    'CREATE VIEW w AS SELECT 1',
    'CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; END',
    'ALTER TABLE u RENAME TO z',
    'DROP TABLE z',
  ]);
  testFollows(
    'pragma_table_info',
    _filled,
    "SELECT name FROM pragma_table_info('t')",
    ['ALTER TABLE t ADD COLUMN w'],
  );
  testFollows('user_version', _filled, 'SELECT * FROM pragma_user_version', [
    'PRAGMA user_version = 4',
  ]);
  testFollows('a TEMP table that hides its table', _filled, 'SELECT v FROM t', [
    'CREATE TEMP TABLE t(v)',
    'INSERT INTO t VALUES (2)',
    'DROP TABLE temp.t',
    'INSERT INTO t VALUES (3)',
  ]);

  for (final (name, schema, sql, writes) in [
    (
      'a view that is redefined',
      '$_filled; CREATE TABLE u(v); CREATE VIEW w AS SELECT v FROM t',
      'SELECT v FROM w',
      [
        'DROP VIEW w; CREATE VIEW w AS SELECT v FROM u',
        'INSERT INTO u VALUES (2)',
      ],
    ),
    (
      'tables that swap names',
      '$_filled; CREATE TABLE u(pad, v)',
      'SELECT v FROM t WHERE v = 1',
      [
        'ALTER TABLE t RENAME TO old; ALTER TABLE u RENAME TO t',
        'INSERT INTO t VALUES (0, 1)',
      ],
    ),
    (
      'a column that moves when another is dropped',
      'CREATE TABLE t(pad, k, v)',
      'SELECT v FROM t WHERE k = 1',
      [
        'ALTER TABLE t DROP COLUMN pad; INSERT INTO t VALUES (1, 5)',
        'UPDATE t SET v = 6',
        'UPDATE t SET k = 2',
      ],
    ),
    (
      'a table rebuilt with another collation',
      "CREATE TABLE t(v); INSERT INTO t VALUES ('a')",
      "SELECT v FROM t WHERE v = 'a'",
      [
        'DROP TABLE t; CREATE TABLE t(v COLLATE NOCASE)',
        "INSERT INTO t VALUES ('A')",
      ],
    ),
    (
      'a table replaced by CREATE TABLE AS',
      _filled,
      'SELECT v FROM t',
      ['DROP TABLE t; CREATE TABLE t AS SELECT 2 AS v', 'DELETE FROM t'],
    ),
  ]) {
    test(name, () async {
      final db = await openTemp(schema: schema);
      await expectFollows(
        db,
        sql,
        writes,
        apply: (write) => db.transaction((tx) => tx.executeScript(write)),
      );
    });
  }

  test('VACUUM, which renumbers rows and moves tables', () async {
    final db = await openTemp(
      schema:
          '''
        CREATE TABLE pad(v); $_filled; DROP TABLE pad;
        UPDATE t SET rowid = 50''',
    );
    await expectFollows(db, 'SELECT rowid, v FROM t', [
      'VACUUM',
      'UPDATE t SET v = 2',
    ]);
  });

  group('an error is an event, and the stream recovers', () {
    for (final (name, sql, breaking, mending) in [
      ('a dropped table', 'SELECT v FROM t', 'DROP TABLE t', _filled),
      (
        'a renamed column',
        'SELECT v FROM t',
        'ALTER TABLE t RENAME v TO w',
        'ALTER TABLE t RENAME w TO v',
      ),
      (
        'a row that the query fails on',
        'SELECT json(v) + 0 FROM t',
        "UPDATE t SET v = '{'",
        'UPDATE t SET v = 1',
      ),
    ]) {
      test('from $name, even to the rows it had before', () async {
        final db = await openTemp(schema: _filled);
        final values = await db.follow(sql);
        await db.execute(breaking);
        expect(await values.nextError(), isSqlError(Code.error));
        await db.transaction((tx) => tx.executeScript(mending));
        expect(await values.next(), [1]);
        await db.execute('UPDATE t SET v = 2');
        expect(await values.next(), [2]);
      });

      test('from $name that was there at the start', () async {
        final db = await openTemp(schema: '$_filled; $breaking');
        final values = Recorder(db.stream(sql).map(firstColumn));
        expect(await values.nextError(), isSqlError(Code.error));
        await db.transaction((tx) => tx.executeScript(mending));
        expect(await values.next(), [1]);
      });
    }

    test('from a file that is detached', () async {
      final db = await openTemp();
      final other = tempPath();
      await (await openTemp(path: other, schema: _filled)).close();
      await db.execute('ATTACH ? AS other', [other]);
      final values = await db.follow('SELECT v FROM other.t');
      await db.execute('DETACH other');
      expect(await values.nextError(), isSqlError(Code.error));
      await db.execute('ATTACH ? AS other', [other]);
      expect(await values.next(), [1]);
    });

    test('from a TEMP table first watched inside a transaction', () async {
      final db = await openTemp(schema: 'CREATE TEMP TABLE t(v)');
      final values = await db.transaction((tx) async {
        await tx.execute('INSERT INTO t VALUES (1)');
        final values = Recorder(db.stream('SELECT v FROM t').map(firstColumn));
        await values.nextError();
        return values;
      });
      expect(await values.next(), [1]);
    });
  });
}
