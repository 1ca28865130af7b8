import 'package:livelite/livelite.dart';

import '../support/support.dart';

void main() {
  test('has one snapshot, while calls on the Database stay ordinary', () async {
    final db = await openTemp();
    await db.execute('INSERT INTO t VALUES (1)');
    final result = await db.readTransaction((snapshot) async {
      // Before the snapshot's first read: it dates from the body's start.
      await db.execute('INSERT INTO t VALUES (2)');
      expect(await snapshot.stored(), [1]);
      await db.transaction((tx) => tx.execute('DELETE FROM t WHERE v = 1'));
      expect(await db.stored(), [2]);
      expect(await snapshot.selectChunks('SELECT v FROM t').single, [
        {'v': 1},
      ]);
      await db.execute('DROP TABLE t');
      return Future.wait(List.generate(8, (_) => snapshot.stored()));
    });
    expect(result, List.filled(8, [1]));
  });

  test('starts while a transaction is open, and does not see it', () async {
    final db = await openTemp();
    final commit = await holdTransaction(db, 'INSERT INTO t VALUES (1)');
    await db.readTransaction((snapshot) async {
      await commit();
      expect(await snapshot.stored(), isEmpty);
    });
  });

  test('more snapshots than readers each keep their own state', () async {
    final db = await closedAtEnd(Database.open(tempPath(), readers: 1));
    await db.execute('CREATE TABLE t(v)');
    Future<void> nest(int depth) => db.readTransaction((snapshot) async {
      await db.execute('INSERT INTO t VALUES (1)');
      if (depth < 6) await nest(depth + 1);
      expect(await snapshot.stored(), hasLength(depth));
      expect(await db.stored(), hasLength(7));
    });
    await nest(0);
  });

  test('a failed read does not end the snapshot', () async {
    final db = await openTemp();
    await db.readTransaction((snapshot) async {
      await errorOf(snapshot.select("SELECT json('{')"));
      await errorOf(snapshot.select('COMMIT'));
      await db.execute('INSERT INTO t VALUES (1)');
      expect(await snapshot.stored(), isEmpty);
    });
  });

  test("rethrows the body's error and gives the snapshot back", () async {
    final db = await openTemp();
    final mine = Exception('from the body');
    final outcome = db.readTransaction<void>((snapshot) async {
      await db.execute('INSERT INTO t VALUES (1)');
      throw mine;
    });
    await expectLater(outcome, throwsA(same(mine)));
    await db.checkpoint();
    expect((await db.diagnostics()).walBytes, 0);
  });

  test('cannot see TEMP tables, and says so', () async {
    final db = await openTemp(schema: 'CREATE TEMP TABLE t(v)');
    await expectLater(
      db.readTransaction((snapshot) => snapshot.stored()),
      throwsSaying<StateError>('TEMP'),
    );
  });
}
