import 'dart:async';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

extension on WriteContext {
  Future<void> insert(Object value) =>
      execute('INSERT INTO t VALUES (?)', [value]);
}

final _mine = Exception('from the body');

/// Runs [body] in a transaction that then throws.
Future<void> _rolledBack(
  WriteContext context,
  Future<void> Function(Transaction tx) body,
) => expectLater(
  context.transaction<void>((tx) async {
    await body(tx);
    throw _mine;
  }),
  throwsA(same(_mine)),
);

void main() {
  test("commits when the body returns, and gives the body's value", () async {
    final db = await openTemp();
    final seen = await db.transaction((tx) async {
      await tx.insert(1);
      return tx.stored();
    });
    expect(seen, [1]);
    expect(await db.stored(), [1]);
  });

  test("rolls back and rethrows the body's own error", () async {
    final db = await openTemp();
    await _rolledBack(db, (tx) async {
      await tx.insert(1);
      await tx.execute('DROP TABLE t');
    });
    await expectLater(db.transaction((_) => throw _mine), throwsA(same(_mine)));
    expect(await db.stored(), isEmpty);
  });

  test('is unseen from outside, where reads go on and writes wait', () async {
    final db = await openTemp();
    final commit = await holdTransaction(db, 'INSERT INTO t VALUES (1)');
    final outside = db.insert(2);
    expect(await db.stored(), isEmpty);
    await commit();
    await outside;
    expect(await db.stored(), [1, 2]);
  });

  test('a write from outside survives its rollback', () async {
    final db = await openTemp();
    final entered = Completer<void>();
    final outside = entered.future.then((_) => db.insert(2));
    await _rolledBack(db, (tx) async {
      entered.complete();
      await tx.insert(1);
      await nextEventLoopTurn();
    });
    await outside;
    expect(await db.stored(), [2]);
  });

  test('a caught error undoes only its statement', () async {
    final db = await openTemp(schema: 'CREATE TABLE t(v UNIQUE)');
    await db.transaction((tx) async {
      await tx.insert(1);
      await errorOf(tx.execute('INSERT INTO t VALUES (2), (1)'));
      await tx.insert(3);
    });
    expect(await db.stored(), [1, 3]);
  });

  test('calls that the body did not await share its fate', () async {
    final db = await openTemp();
    Future<void> fireAndForget(Transaction tx) async {
      tx.insert(1).ignore();
      tx.executeBatch('INSERT INTO t ${countTo(1)} WHERE ?', [
        [1],
        [1],
      ]).ignore();
    }

    await _rolledBack(db, fireAndForget);
    expect(await db.stored(), isEmpty);
    await db.transaction(fireAndForget);
    expect(await db.stored(), [1, 1, 1]);
  });

  test('many at once lose no update', () async {
    final db = await openTemp();
    await db.insert(0);
    Future<void> increment(_) => db.transaction((tx) async {
      final value = (await tx.stored()).single! as int;
      await tx.execute('UPDATE t SET v = ?', [value + 1]);
    });
    await Future.wait(List.generate(100, increment));
    expect(await db.stored(), [100]);
  });

  group('nested', () {
    test('a failed one undoes only itself', () async {
      final db = await openTemp();
      await db.transaction((tx) async {
        await tx.insert(1);
        await _rolledBack(tx, (tx) => tx.transaction((tx) => tx.insert(2)));
        await tx.transaction((tx) => tx.insert(3));
      });
      expect(await db.stored(), [1, 3]);
    });

    test('fifty deep, it unwinds to the level that catches', () async {
      final db = await openTemp();
      Future<void> descend(Transaction tx, int depth) async {
        await tx.insert(depth);
        if (depth == 50) return;
        Future<void> deeper(Transaction tx) => descend(tx, depth + 1);
        await (depth == 3 ? _rolledBack(tx, deeper) : tx.transaction(deeper));
      }

      await db.transaction((tx) => descend(tx, 1));
      expect(await db.stored(), [1, 2, 3]);
    });

    test(
      'side by side, they take turns with each other and the parent',
      () async {
        final db = await openTemp();
        Future<void> pair(Transaction tx, String name) async {
          await tx.insert('${name}1');
          await nextEventLoopTurn();
          await tx.insert('${name}2');
        }

        await db.transaction(
          (tx) => Future.wait([
            tx.transaction((tx) => pair(tx, 'a')),
            _rolledBack(tx, (tx) => pair(tx, 'b')),
            tx.insert('parent'),
            db.transaction((tx) => pair(tx, 'c')),
          ]),
        );
        expect(await db.stored(), ['a1', 'a2', 'parent', 'c1', 'c2']);
      },
    );

    test('the outer object, used in an inner body, joins the inner', () async {
      final db = await openTemp();
      await db.transaction((outer) async {
        await _rolledBack(outer, (_) => outer.insert(1));
        await outer.transaction((_) => outer.insert(2));
      });
      expect(await db.stored(), [2]);
    });
  });

  group('in the body', () {
    test('the same Database joins', () async {
      final db = await openTemp();
      await _rolledBack(db, (tx) async {
        await db.insert(1);
        await db.executeBatch('INSERT INTO t VALUES (?)', [
          [2],
        ]);
        await db.executeScript('INSERT INTO t VALUES (3)');
        await db.transaction((_) => db.insert(4));
        await db.limited(timeout: const Duration(minutes: 1)).insert(5);
        expect(await db.stored(), [1, 2, 3, 4, 5]);
        expect(await db.selectChunks('SELECT v FROM t').single, hasLength(5));
      });
      expect(await db.stored(), isEmpty);
    });

    test('another database does not', () async {
      final (db, other) = (await openTemp(), await openTemp());
      await _rolledBack(db, (tx) async {
        await other.insert('other');
        await other.transaction((_) => db.insert('joins the first'));
        expect(await tx.stored(), ['joins the first']);
      });
      expect(await db.stored(), isEmpty);
      expect(await other.stored(), ['other']);
    });

    test('a stream does not', () async {
      final db = await openTemp();
      final values = await db.transaction((tx) async {
        await tx.insert(1);
        final values = await db.follow('SELECT v FROM t');
        expect(values.values, [isEmpty]);
        return values;
      });
      await values.reaches([1]);
    });

    test(
      'a second handle on the file reads, but its write times out',
      () async {
        final path = tempPath();
        const busyTimeout = Duration(milliseconds: 50);
        Future<Database> open() =>
            closedAtEnd(Database.open(path, busyTimeout: busyTimeout));
        final (db, second) = (await open(), await open());
        await db.execute('CREATE TABLE t(v)');
        await db.transaction((tx) async {
          await tx.insert(1);
          expect(await second.stored(), isEmpty);
          await expectLater(second.insert(2), throwsSqlError(Code.busy));
        });
        await second.insert(3);
        expect(await db.stored(), [1, 3]);
      },
    );
  });

  group('afterwards', () {
    test('a timer that the body started makes an ordinary call', () async {
      final db = await openTemp();
      late Future<void> timer;
      await _rolledBack(db, (_) async {
        timer = Future.delayed(
          const Duration(milliseconds: 50),
          () => db.insert(1),
        );
      });
      await timer;
      expect(await db.stored(), [1]);
    });

    test('late work does not join the next transaction', () async {
      final db = await openTemp();
      final go = Completer<void>();
      late Future<void> straggler;
      await db.transaction((_) async {
        straggler = go.future.then((_) => db.insert(1));
      });
      await _rolledBack(db, (tx) async {
        go.complete();
        await nextEventLoopTurn();
        expect(await tx.stored(), isEmpty);
      });
      await straggler;
      expect(await db.stored(), [1]);
    });

    test('bodies that each start the next leave no chain of zones', () async {
      final db = await openTemp();
      final parents = <Zone?>{};
      final done = Completer<void>();
      void round(int left) {
        final ended = Completer<void>();
        ended.complete(
          db.transaction((_) async {
            parents.add(Zone.current.parent);
            ended.future
                .then((_) => left == 0 ? done.complete() : round(left - 1))
                .ignore();
          }),
        );
      }

      round(20);
      await done.future;
      expect(parents.toList(), [same(Zone.current)]);
    });

    test(
      'a finished inner object is refused while the outer goes on',
      () async {
        final db = await openTemp();
        await db.transaction((tx) async {
          final inner = await tx.transaction((inner) async => inner);
          await expectLater(inner.insert(1), throwsStateError);
          await tx.insert(2);
        });
        expect(await db.stored(), [2]);
      },
    );
  });
}
