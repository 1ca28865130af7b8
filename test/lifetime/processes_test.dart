import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _insert = 'INSERT INTO t VALUES (2)';

/// A shell that holds the write lock on [path] until it is told to commit.
Future<Child> _lockFromShell(String path) async {
  final shell = await Child.start('sqlite3', ['-bail', path]);
  shell.process.stdin.writeln(
    "BEGIN IMMEDIATE; INSERT INTO t VALUES (1); SELECT 'locked';",
  );
  expect(await shell.lines.next(), 'locked');
  return shell;
}

Future<Database> _open(String path, Duration busyTimeout) async {
  final db = await closedAtEnd(Database.open(path, busyTimeout: busyTimeout));
  await db.execute('CREATE TABLE t(v)');
  return db;
}

void main() {
  test('three migrate once, lose no update, and exit unclosed', () async {
    final path = tempPath();
    final children = await Future.wait([
      for (var i = 0; i < 3; i++)
        Child.dart('test/lifetime/counting_process.dart', [path]),
    ]);
    for (final child in children) {
      await child.lines.reaches('ready');
    }
    for (final child in children) {
      child.process.stdin.writeln();
    }
    await Future.wait(children.map((child) => child.output()));
    expect(await (await openTemp(path: path, schema: '')).stored(), [150]);
  });

  group('against the sqlite3 shell', skip: withoutSqliteShell, () {
    test(
      'a write waits for its lock, while the caller and reads go on',
      () async {
        final path = tempPath();
        final db = await _open(path, const Duration(minutes: 1));
        final shell = await _lockFromShell(path);
        final write = db.execute(_insert);
        await nextEventLoopTurn();
        expect(await db.stored(), isEmpty);
        shell.process.stdin.writeln('COMMIT;');
        await write;
        expect(await db.stored(), [1, 2]);
      },
    );

    test('each kind of write gives up after busyTimeout', () async {
      final path = tempPath();
      const busyTimeout = Duration(milliseconds: 60);
      final db = await _open(path, busyTimeout);
      await _lockFromShell(path);
      for (final write in <Future<void> Function()>[
        () => db.execute(_insert),
        () => Future.wait([db.execute(_insert), db.execute(_insert)]),
        () => db.executeBatch(_insert, [<Object?>[]]),
        () => db.executeScript(_insert),
        () => db.transaction((tx) => tx.execute(_insert)),
      ]) {
        final clock = Stopwatch()..start();
        await expectLater(write(), throwsSqlError(Code.busy));
        expect(clock.elapsed >= busyTimeout ~/ 2, isTrue, reason: 'It waited.');
      }
      expect(await db.stored(), isEmpty);
    });

    test('a limit cuts the wait for its lock short', () async {
      final path = tempPath();
      final db = await _open(path, const Duration(minutes: 1));
      await _lockFromShell(path);
      await expectLater(
        db.limited(timeout: const Duration(milliseconds: 30)).execute(_insert),
        throwsA(isA<QueryCancelledException>()),
      );
    });

    test('a transaction holds the lock before its first statement', () async {
      final path = tempPath();
      await holdTransaction(await openTemp(path: path));
      final shell = await Child.start('sqlite3', [path, _insert]);
      expect(await shell.errorText, contains('locked'));
    });

    test('a write is committed once its future completes', () async {
      final path = tempPath();
      final db = await openTemp(path: path);
      await db.execute(_insert);
      expect(await sqliteShell(path, 'SELECT v FROM t'), ['2']);
    });
  });
}
