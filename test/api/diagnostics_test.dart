import 'package:livelite/livelite.dart';

import '../support/support.dart';

void main() {
  test('gives the SQLite version, the WAL size and the memory used', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    await db.execute('INSERT INTO t VALUES (zeroblob(100000))');
    final diagnostics = await db.diagnostics();
    expect(
      diagnostics.sqliteVersion,
      await db.scalar('SELECT sqlite_version()'),
    );
    expect(diagnostics.walBytes, await fileLength('$path-wal'));
    expect(diagnostics.walBytes, greaterThan(100000));
    expect(await memoryOnceOver(0, db), greaterThan(100000));
  });

  test('commits counts real write commits', () async {
    final db = await openTemp(schema: 'CREATE TABLE t(v UNIQUE)');
    const insert = 'INSERT INTO t VALUES (?)';
    Future<void> twoWrites(Transaction tx) async {
      await tx.execute(insert, [2]);
      await tx.transaction((inner) => inner.execute(insert, [3]));
    }

    for (final (name, action, commits)
        in <(String, Future<void> Function(), int)>[
          ('a write', () => db.execute(insert, [1]), 1),
          ('a transaction', () => db.transaction(twoWrites), 1),
          (
            'a batch',
            () => db.executeBatch(insert, [
              [4],
              [5],
            ]),
            1,
          ),
          ('a read', db.stored, 0),
          ('a snapshot', () => db.readTransaction((read) => read.stored()), 0),
          ('a failed write', () => errorOf(db.execute(insert, [1])), 0),
          ('a rollback', () => errorOf(db.transaction(twoWrites)), 0),
          (
            'a script',
            () => db.executeScript('DELETE FROM t; DROP TABLE t'),
            2,
          ),
        ]) {
      final before = (await db.diagnostics()).commits;
      await action();
      expect((await db.diagnostics()).commits - before, commits, reason: name);
    }
  });

  test('liveQueries and liveQueryRuns follow the streams', () async {
    final db = await openTemp();
    Future<(int, int)> counts() async {
      final diagnostics = await db.diagnostics();
      return (diagnostics.liveQueries, diagnostics.liveQueryRuns);
    }

    await db.stored();
    expect(await counts(), (0, 0));
    final values = await db.follow('SELECT v FROM t');
    final count = await db.follow('SELECT count(*) FROM t');
    expect(await counts(), (2, 2));
    await count.subscription.cancel();
    await db.execute('INSERT INTO t VALUES (1)');
    await values.reaches([1]);
    expect(await counts(), (1, 3));
  });
}
