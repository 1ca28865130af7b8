// Rows that are undone in a transaction which commits wake no stream.
import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _schema = 'CREATE TABLE t(owner, v UNIQUE)';
const _query = 'SELECT v FROM t WHERE owner = 1';
const _kept = 'INSERT INTO t VALUES (2, 20)';
const _undone = 'INSERT INTO t VALUES (1, 10)';

void main() {
  final ways = <String, Future<Object?> Function(Transaction)>{
    'a nested transaction': (tx) => errorOf(
      tx.transaction((inner) async {
        await inner.execute(_undone);
        throw StateError('undo');
      }),
    ),
    'a failed statement': (tx) => errorOf(tx.execute('$_undone, (2, 20)')),
    "a script's failed statement": (tx) =>
        errorOf(tx.executeScript('$_undone, (2, 20)')),
    'a failed batch': (tx) => errorOf(
      tx.executeBatch('INSERT INTO t VALUES (?, ?)', [
        [1, 10],
        [2, 20],
      ]),
    ),
    "a script's ROLLBACK": (tx) =>
        tx.executeScript('BEGIN; $_undone; ROLLBACK'),
    "a script's ROLLBACK TO": (tx) => tx.executeScript(
      'SAVEPOINT a; $_undone; SAVEPOINT b; ROLLBACK TO a; RELEASE a',
    ),
  };
  for (final MapEntry(key: name, value: undo) in ways.entries) {
    test('the rows of $name wake no stream', () async {
      final db = await openTemp(schema: _schema);
      await db.follow(_query);
      final runs = await db.runsOf(
        _query,
        () => db.transaction((tx) async {
          await tx.execute(_kept);
          await undo(tx);
        }),
      );
      expect(runs, (patches: 0, full: 0));
      expect(await db.scalar('SELECT sum(v) FROM t'), 20);
    });
  }

  test("a session's ROLLBACK TO drops only the rows after it", () async {
    final db = await openTemp(schema: _schema);
    await db.follow(_query);
    final session = SqlSession(db);
    Future<Runs> runs(String before, String after) => db.runsOf(
      _query,
      () => session.run(
        'SAVEPOINT a; $before; SAVEPOINT b; $after; ROLLBACK TO b; RELEASE a',
      ),
    );
    expect(await runs(_kept, _undone), (patches: 0, full: 0));
    expect(await runs(_undone, 'DELETE FROM t'), (patches: 0, full: 1));
  });

  test('the rows that OR FAIL keeps wake their stream', () async {
    final db = await openTemp(schema: _schema);
    await db.follow(_query);
    const insert = 'INSERT OR FAIL INTO t VALUES (1, 10), (2, 10)';
    final runs = await db.runsOf(
      _query,
      () => db.transaction((tx) => errorOf(tx.execute(insert))),
    );
    expect(runs, (patches: 0, full: 1));
  });

  test('a failed delete that SQLite cannot undo wakes its stream', () async {
    final db = await openTemp(
      schema:
          '''
        $_schema; $_undone;
        CREATE TABLE child(v REFERENCES t(v) ON DELETE CASCADE);
        CREATE TRIGGER skip BEFORE DELETE ON child BEGIN SELECT RAISE(IGNORE); END;
        INSERT INTO child VALUES (10)''',
    );
    await db.execute('PRAGMA foreign_keys = ON');
    await db.follow(_query);
    final runs = await db.runsOf(
      _query,
      () => db.transaction((tx) async {
        expect(await errorOf(tx.execute('DELETE FROM t')), isA<SqlException>());
      }),
    );
    expect(await db.scalar('SELECT count(*) FROM t'), 0);
    expect(runs, (patches: 0, full: 1));
  });
}
