import 'package:livelite/adapter.dart';

import '../support/support.dart';

void main() {
  test('reports the rows it changed and the row it inserted', () async {
    final db = await openTemp(
      schema: '''
        CREATE TABLE t(id INTEGER PRIMARY KEY, v);
        CREATE TABLE keyed(k PRIMARY KEY) WITHOUT ROWID;
        CREATE TABLE log(v);
        CREATE VIRTUAL TABLE f USING fts5(v);
        CREATE TRIGGER a AFTER INSERT ON t BEGIN INSERT INTO log VALUES (1); END;
        CREATE TRIGGER b AFTER UPDATE ON t BEGIN INSERT INTO log VALUES (2); END
      ''',
    );
    const upsert = 'ON CONFLICT DO UPDATE SET v = 9';
    for (final (sql, affectedRows, lastInsertId) in [
      ('INSERT INTO t VALUES (7, 0)', 1, 7),
      ('INSERT OR IGNORE INTO t VALUES (7, 0)', 0, null),
      ('INSERT INTO t VALUES (7, 0) $upsert', 1, null),
      ('INSERT INTO t VALUES (7, 0) ON CONFLICT DO NOTHING', 0, null),
      ('REPLACE INTO t VALUES (7, 0)', 1, 7),
      ('REPLACE INTO t VALUES (7, 0)', 1, 7),
      ('INSERT INTO t VALUES (8, 0) $upsert', 1, 8),
      ('INSERT INTO t(v) VALUES (1), (2)', 2, 10),
      ('CREATE TABLE other(v)', 0, null),
      ('INSERT INTO t SELECT * FROM t WHERE 0', 0, null),
      ('INSERT INTO t VALUES (0, 0)', 1, 0),
      ('INSERT INTO t VALUES (-1, 0)', 1, -1),
      (
        'INSERT INTO t VALUES (9223372036854775807, 0)',
        1,
        isJavaScript ? null : (1 << 63) - 1,
      ),
      (
        'INSERT INTO t VALUES (-9223372036854775808, 0)',
        1,
        isJavaScript ? null : 1 << 63,
      ),
      ('INSERT INTO keyed VALUES (1)', 1, null),
      ("INSERT INTO f(rowid, v) VALUES (40, 'a')", 1, 40),
      ("UPDATE f SET v = 'b'", 1, null),
      ('UPDATE t SET v = 5 WHERE id IN (7, 8)', 2, null),
      ('SELECT 1', 0, null),
      ('DELETE FROM t', 8, null),
      ('PRAGMA user_version = 1', 0, null),
    ]) {
      final result = await db.execute(sql);
      expect(
        (result.affectedRows, result.lastInsertId),
        (affectedRows, lastInsertId),
        reason: sql,
      );
    }
  });

  test('gives the rows of RETURNING, and none without it', () async {
    final db = await openTemp();
    final result = await db.execute(
      'INSERT INTO t VALUES (?), (?) RETURNING rowid AS id, v',
      ['a', 'b'],
    );
    expect(result.rows, [
      {'id': 1, 'v': 'a'},
      {'id': 2, 'v': 'b'},
    ]);
    expect(result.affectedRows, 2);
    expect((await db.execute('DELETE FROM t')).rows, isEmpty);
  });

  test("select sees the writer's last_insert_rowid and changes", () async {
    final db = await openTemp();
    await db.execute('INSERT INTO t(rowid) VALUES (4), (5), (6)');
    expect(await db.scalar('SELECT last_insert_rowid()'), 6);
    expect(await db.scalar('SELECT changes()'), 3);
    expect(await db.scalar('SELECT [last_insert_rowid]()'), 6);
    expect(await db.scalar('SELECT "changes"()'), 3);
  });

  test("a view sees the writer's counters, or its session's", () async {
    final path = tempPath();
    var db = await openTemp(path: path);
    await db.executeScript('''
      CREATE VIEW outer_view AS SELECT * FROM "Inner";
      CREATE VIEW "inner" AS SELECT last_insert_rowid() || ' ' || changes()''');
    Future<void> check(int first) async {
      final session = SqlSession(db);
      await db.execute('INSERT INTO t(rowid) VALUES (?), (?)', [
        first,
        first + 1,
      ]);
      await session.run('INSERT INTO t(rowid) VALUES (?)', [first + 2]);
      // The later reads are known to be quick, and so borrow the writer.
      for (final view in ['outer_view', 'main.outer_view', '"inner"']) {
        for (var round = 0; round < 3; round++) {
          final sql = 'SELECT *, $first FROM $view';
          expect(await db.scalar(sql), '${first + 1} 2');
          expect((await session.run(sql)).rows.single.at(0), '${first + 2} 1');
        }
      }
      await session.close();
    }

    await check(10);
    await db.rekey(null);
    await check(20);
    await db.close();
    db = await openTemp(path: path, schema: '');
    await check(30);
  });

  test('a failed statement leaves nothing, unless it says OR FAIL', () async {
    final db = await openTemp(schema: 'CREATE TABLE t(v UNIQUE)');
    for (final (clause, left) in [
      ('ABORT', isEmpty),
      ('ROLLBACK', isEmpty),
      ('FAIL', [1, 2]),
    ]) {
      await expectLater(
        db.execute('INSERT OR $clause INTO t VALUES (1), (2), (1), (3)'),
        throwsSqlError(Code.constraint),
      );
      expect(await db.stored(), left);
    }
  });
}
