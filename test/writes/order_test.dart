import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _insert = 'INSERT INTO t VALUES (?)';

Future<Database> _open({bool groupCommit = true}) async {
  final db = await closedAtEnd(
    Database.open(tempPath(), groupCommit: groupCommit),
  );
  await db.execute('CREATE TABLE t(v)');
  return db;
}

/// Starts one write of each kind in turn, without waiting for any.
Future<void> _expectCallOrder(WriteContext context) async {
  final expected = <int>[];
  int next() => (expected..add(expected.length)).last;
  final limited = context.limited;
  await Future.wait([
    for (var round = 0; round < 10; round++) ...[
      context.execute(_insert, [next()]),
      context.executeBatch(_insert, [
        for (var i = 0; i < 3000; i++) [next()],
      ]),
      context.execute(_insert, [next()]),
      _slowTransaction(context, next()),
      context.executeScript('INSERT INTO t VALUES (${next()})'),
      limited.execute(_insert, [next()]),
    ],
  ]);
  expect(await context.stored(), expected);
}

extension on WriteContext {
  WriteContext get limited => switch (this) {
    final Database db => db.limited(timeout: const Duration(minutes: 1)),
    _ => this,
  };
}

Future<void> _slowTransaction(WriteContext context, int value) =>
    context.transaction((tx) async {
      await nextEventLoopTurn();
      await tx.execute(_insert, [value]);
    });

void main() {
  for (final groupCommit in [true, false]) {
    test(
      'writes of every kind keep call order, groupCommit: $groupCommit',
      () async {
        await _expectCallOrder(await _open(groupCommit: groupCommit));
      },
    );

    test(
      'a burst shares commits only with groupCommit: $groupCommit',
      () async {
        final db = await _open(groupCommit: groupCommit);
        final before = (await db.diagnostics()).commits;
        final results = await Future.wait(
          List.generate(100, (n) => db.execute(_insert, [n])),
        );
        expect(
          results.map((r) => r.lastInsertId),
          List.generate(100, (n) => n + 1),
        );
        final commits = (await db.diagnostics()).commits - before;
        expect(commits, groupCommit ? lessThan(50) : 100);
      },
    );
  }

  test('writes keep call order inside a transaction', () async {
    await (await _open()).transaction(_expectCallOrder);
  });

  test('a read that starts after a write completes sees it', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final other = await openTemp(path: path, schema: '');
    Future<void> writeThenRead(int n) async {
      await db.execute('INSERT INTO t(rowid) VALUES (?)', [n]);
      final reader = n.isEven ? db : other;
      expect(await reader.column('SELECT rowid FROM t WHERE rowid = ?', [n]), [
        n,
      ]);
    }

    for (var n = 0; n < 300; n++) {
      await writeThenRead(n);
    }
    await Future.wait([for (var n = 300; n < 1000; n++) writeThenRead(n)]);
  });

  group('none starves another', () {
    final work = <String, Future<Object?> Function(Database)>{
      'write': (db) => db.execute('UPDATE t SET v = v + 1'),
      'transaction': (db) =>
          db.transaction((tx) => tx.execute('UPDATE t SET v = v + 1')),
      'batch': (db) => db.executeBatch('UPDATE t SET v = v + ?', [
        [1],
        [1],
      ]),
      'read': (db) => db.select('SELECT count(*) FROM t, (${countTo(300)})'),
      'snapshot': (db) => db.readTransaction((snapshot) => snapshot.stored()),
      'stream': (db) => db.stream('SELECT v FROM t').first,
    };
    for (final steady in ['write', 'transaction', 'read']) {
      test('under a steady flow of ${steady}s', () async {
        final db = await _open();
        await db.execute(_insert, [0]);
        final stop = keepDoing(() => work[steady]!(db), loops: 16);
        for (var round = 0; round < 5; round++) {
          for (final MapEntry(key: name, value: call) in work.entries) {
            expect(await call(db), isNotNull, reason: name);
          }
          await nextEventLoopTurn();
        }
        await stop();
      });
    }
  });
}
