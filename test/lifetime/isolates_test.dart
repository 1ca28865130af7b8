import 'dart:async';
import 'dart:io';
import 'dart:isolate';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _insert = 'INSERT INTO t VALUES (?)';

Future<void> _increment100Times(Database db) async {
  for (var i = 0; i < 50; i++) {
    await db.execute('UPDATE t SET v = v + 1');
    await db.transaction((tx) async {
      final value = (await tx.stored()).single! as int;
      await tx.execute('UPDATE t SET v = ?', [value + 1]);
    });
  }
}

Future<void> _reportValues(Database db, SendPort host) async {
  db.stream('SELECT v FROM t').map(firstColumn).listen(host.send);
}

/// Tells the host to go ahead, and keeps this isolate alive.
Future<void> _standBy(SendPort host) {
  host.send('ready');
  return ReceivePort().first;
}

Future<void> _inTransaction(Database db, SendPort host) =>
    db.transaction((tx) async {
      await tx.execute(_insert, ['lost']);
      await tx.transaction((_) => _standBy(host));
    });

Future<void> _inWrite(Database db, SendPort host) => Future.wait([
  db.execute("INSERT INTO t SELECT 'lost' UNION ALL $endlessQuery"),
  nextEventLoopTurn().then((_) => _standBy(host)),
]);

Future<void> _inBatch(Database db, SendPort host) => db.executeBatch(
  _insert,
  Iterable.generate(1 << 60, (n) {
    if (n == 20000) host.send('ready');
    return ['lost'];
  }),
);

Future<void> _inReads(Database db, SendPort host) => Future.wait([
  for (var i = 0; i < 16; i++) db.select('$endlessQuery, t'),
  nextEventLoopTurn().then((_) => _standBy(host)),
]);

Future<void> _inSnapshot(Database db, SendPort host) => db.readTransaction(
  (snapshot) => snapshot.stored().then((_) => _standBy(host)),
);

Future<void> _inCursor(Database db, SendPort host) async {
  await for (final _ in db.selectChunks(
    'SELECT * FROM t, (${countTo(99)})',
    [],
    1,
  )) {
    await _standBy(host);
  }
}

Future<void> _inStream(Database db, SendPort host) async {
  await for (final _ in db.stream('SELECT v FROM t')) {
    await _standBy(host);
  }
}

Future<void> _useAndDrop(Database db, SendPort host) async {
  await db.transaction((tx) => tx.execute(_insert, [1]));
  await db.stream('SELECT v FROM t').first;
  await db.changes.listen(null).cancel();
  await db.limited(timeout: const Duration(hours: 1)).stored();
  // Not awaited: pending work alone must keep the isolate alive.
  unawaited(
    db.scalar('SELECT count(*) FROM (${countTo(300000)})').then(host.send),
  );
}

void main() {
  test('four share a file with no lock error and no lost update', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    await db.execute(_insert, [0]);
    final values = await db.follow('SELECT v FROM t');
    await Future.wait([
      _increment100Times(db),
      for (var i = 0; i < 3; i++) inIsolate(path, _increment100Times),
    ]);
    await values.passesThrough([
      for (var n = 0; n <= 400; n++) [n],
    ]);
  });

  final spellings = <String, String Function(File)>{
    'a dot': (file) => '${file.parent.path}/./a.db',
    'a detour': (file) => '${file.parent.createTempSync().path}/../a.db',
    'a link to the file': (file) =>
        (Link(tempPath('link.db'))..createSync(file.path)).path,
    'a link to its folder': (file) =>
        '${(Link(tempPath('link'))..createSync(file.parent.path)).path}/a.db',
  };
  for (final MapEntry(key: name, value: respell) in spellings.entries) {
    test(
      'a path with $name shares the writer, and outlives the first',
      () async {
        final path = tempPath();
        final db = await openTemp(path: path);
        final other = respell(File(path));
        final guest = await Guest.spawn(other, _reportValues);
        expect(await guest.messages.next(), isEmpty);
        await db.execute(_insert, [1]);
        expect(await guest.messages.next(), [1]);
        await db.close();
        await executeInIsolate(path, 'INSERT INTO t VALUES (2)');
        expect(await guest.messages.next(), [1, 2]);
      },
    );
  }

  for (final (name, body) in [
    ('a transaction', _inTransaction),
    ('a write', _inWrite),
    ('a batch', _inBatch),
    ('reads', _inReads),
    ('a snapshot', _inSnapshot),
    ('a cursor', _inCursor),
    ('a stream', _inStream),
  ]) {
    test('one that is killed in $name gives everything back', () async {
      final path = tempPath();
      final db = await openTemp(path: path);
      await db.execute(_insert, [1]);
      final guest = await Guest.spawn(path, body);
      expect(await guest.messages.next(), 'ready');
      final waiting = db.execute(_insert, [2]);
      await guest.kill();
      await waiting;
      expect(await db.stored(), [1, 2]);
      // The isolate's finalizers may run just after it reports its exit.
      await Future.doWhile(() async {
        await db.checkpoint();
        final state = await db.diagnostics();
        return state.walBytes > 0 || state.liveQueries > 0;
      });
    });
  }

  test('a hot restart: the only user dies, and the file opens again', () async {
    final path = tempPath();
    await (await openTemp(path: path)).close();
    for (var n = 0; n < 10; n++) {
      final guest = await Guest.spawn(path, _inTransaction);
      expect(await guest.messages.next(), 'ready');
      await guest.kill();
      await executeInIsolate(path, 'INSERT INTO t VALUES ($n)');
    }
    final db = await openTemp(path: path, schema: '');
    expect(await db.stored(), Iterable<int>.generate(10));
  });

  test('an idle database does not keep its isolate alive', () async {
    final path = tempPath();
    await (await openTemp(path: path)).close();
    final guest = await Guest.spawn(path, _useAndDrop);
    expect(await guest.messages.next(), 300000);
    await guest.exited;
    // SQLite removes the WAL when the last connection closes.
    while (File('$path-wal').existsSync()) {
      await nextEventLoopTurn();
    }
  });
}
