import 'dart:async';
import 'dart:io';
import 'dart:math';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _insert = 'INSERT INTO t VALUES (?)';

/// Checks that the process has let go of the database at [path].
Future<void> _expectReleased(String path) async {
  expect(await namesBeside(path), ['a.db']);
  final descriptors = Directory('/proc/self/fd');
  if (isBrowser || !descriptors.existsSync()) return;
  for (final link
      in descriptors.listSync(followLinks: false).whereType<Link>()) {
    try {
      expect(link.targetSync(), isNot(contains(path)));
    } on FileSystemException {
      continue; // It was the listing's own descriptor.
    }
  }
}

Future<List<Object?>> _storedAt(String path) async =>
    (await openTemp(path: path, schema: '')).stored();

void main() {
  test('in the body of a snapshot is refused, not waited for', () async {
    final db = await openTemp();
    await expectLater(db.readTransaction((_) => db.close()), throwsStateError);
    expect(await db.column('SELECT 1'), [1]);
  });

  test(
    "is refused while its work waits for the caller's transaction",
    () async {
      final path = tempPath();
      final db = await openTemp(path: path);
      final other = await openTemp(path: path, schema: '');
      late Future<WriteResult> queued;
      await db.transaction((tx) async {
        queued = Zone.root.run(() => other.execute('INSERT INTO t VALUES (1)'));
        await expectLater(other.close(), throwsStateError);
      });
      expect((await queued).affectedRows, 1);
    },
  );

  test('finishes 50 writes despite a paused listener, and lets go', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    (await db.follow('SELECT v FROM t')).subscription.pause();
    var finished = 0;
    for (var n = 0; n < 50; n++) {
      unawaited(db.execute(_insert, [n]).then((_) => finished++));
    }
    await db.close();
    expect(finished, 50);
    await _expectReleased(path);
    expect(await _storedAt(path), Iterable<int>.generate(50));
  });

  test('lets accepted work of every kind finish', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final accepted = Future.wait<Object?>([
      db.transaction((tx) async {
        await nextEventLoopTurn();
        await tx.execute(_insert, [1]);
        return db.transaction((_) => db.execute(_insert, [2]));
      }),
      db.executeBatch(_insert, Iterable.generate(30000, (n) => [n])),
      db.executeScript('DELETE FROM t WHERE rowid > 3'),
      db.scalar('SELECT count(*) FROM (${countTo(100000)})'),
      db.readTransaction((snapshot) async {
        await nextEventLoopTurn();
        return snapshot.scalar('SELECT 7');
      }),
    ]);
    await db.close();
    await _expectReleased(path);
    final [_, batch, _, read, snapshot] = await accepted;
    expect([batch, read, snapshot], [30000, 100000, 7]);
    expect(await _storedAt(path), [1, 2, 0]);
  });

  test('may be called twice, and both wait for the end', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final commit = await holdTransaction(db, 'INSERT INTO t VALUES (1)');
    var closed = 0;
    final closes = [
      db.close(),
      db.close(),
    ].map((c) => c.then((_) => closed++)).toList();
    await nextEventLoopTurn();
    expect(closed, 0);
    await commit();
    await Future.any(closes);
    await _expectReleased(path);
    await db.close();
  });

  test('ends streams with done, even one that is running', () async {
    final db = await openTemp();
    final paused = await db.follow('SELECT v FROM t');
    final streams = <Recorder<Object?>>[
      paused,
      await db.follow('SELECT count(*) FROM t'),
      Recorder(db.streamDiffs('SELECT v FROM t', [], key: 'v')),
      Recorder(db.stream(endlessQuery)),
      Recorder(db.changes),
      Recorder(db.traces),
    ];
    paused.subscription.pause();
    await nextEventLoopTurn();
    await db.close();
    paused.subscription.resume();
    for (final stream in streams) {
      await stream.done();
      expect(stream.errors, isEmpty);
    }
  });

  test('cuts cursors short with an error, paused or running', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final paused = Recorder(db.selectChunks(countTo(1000000000), [], 1));
    await paused.next();
    paused.subscription.pause();
    final running = Recorder(db.selectChunks(endlessQuery));
    await nextEventLoopTurn();
    await db.close();
    await _expectReleased(path);
    paused.subscription.resume();
    for (final cursor in [paused, running]) {
      expect(await cursor.nextError(), isA<DatabaseClosedException>());
      await cursor.done();
    }
  });

  test(
    'a stream made earlier and heard later gets an error, then done',
    () async {
      final db = await openTemp();
      final streams = [db.stream('SELECT 1'), db.selectChunks('SELECT 1')];
      await db.close();
      for (final listener in streams.map(Recorder.new)) {
        expect(await listener.nextError(), isA<DatabaseClosedException>());
        await listener.done();
      }
    },
  );

  test('may be awaited by a listener', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    await for (final _ in db.stream('SELECT v FROM t')) {
      await db.close();
    }
    await _expectReleased(path);
  });

  test("leaves another handle's work and streams alone", () async {
    final path = tempPath();
    final first = await openTemp(path: path);
    final second = await openTemp(path: path, schema: '');
    await first.follow('SELECT v FROM t');
    final values = await second.follow('SELECT v FROM t');
    final commit = await holdTransaction(second, 'INSERT INTO t VALUES (1)');
    await first.close();
    await commit();
    await values.reaches([1]);
    await second.close();
    await _expectReleased(path);
  });

  test('races with opening the same file', () async {
    final path = tempPath();
    var db = await openTemp(path: path);
    for (var n = 0; n < 40; n++) {
      final write = db.execute(_insert, [n]);
      (_, _, db) = await (
        write,
        db.close(),
        closedAtEnd(Database.open(path)),
      ).wait;
    }
    expect(await db.stored(), Iterable<int>.generate(40));
  });

  test('races with everything: each call finishes or is refused', () async {
    for (var seed = 0; seed < 30; seed++) {
      final random = Random(seed);
      final path = tempPath();
      final db = await openTemp(path: path);
      final acknowledged = <int>{};
      Future<void> call(int n) async {
        final write = random.nextBool();
        final options = <Future<void> Function()>[
          if (write) ...[
            () => db.execute(_insert, [n]),
            () => db.executeBatch(_insert, [
              [n],
            ]),
            () => db.transaction((tx) => tx.execute(_insert, [n])),
          ] else ...[
            db.stored,
            db.checkpoint,
            db.refresh,
            db.diagnostics,
            () => db.readTransaction((snapshot) => snapshot.stored()),
            () => db.selectChunks(countTo(20), [], 2).drain<void>(),
            () => db.stream('SELECT v FROM t').drain<void>(),
          ],
        ];
        try {
          await options[random.nextInt(options.length)]();
          if (write) acknowledged.add(n);
        } on DatabaseClosedException {
          return;
        }
      }

      final closeAt = random.nextInt(40);
      final calls = <Future<void>>[];
      for (var n = 0; n < 40; n++) {
        calls.add(n == closeAt ? db.close() : call(n));
        if (random.nextInt(3) == 0) await nextEventLoopTurn();
      }
      await Future.wait(calls);
      await _expectReleased(path);
      expect(
        (await _storedAt(path)).toSet(),
        acknowledged,
        reason: 'seed $seed',
      );
    }
  });
}
