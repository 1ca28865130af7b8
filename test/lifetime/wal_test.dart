import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _megabyte = 1 << 20;

Future<int> _walBytes(Database db) async => (await db.diagnostics()).walBytes;

void main() {
  test('a checkpoint that waits for a snapshot lets writes through', () async {
    final db = await openTemp();
    late Future<void> checkpoint;
    await db.readTransaction((snapshot) async {
      await db.execute('INSERT INTO t VALUES (1)');
      checkpoint = db.checkpoint();
      await db.execute('INSERT INTO t VALUES (2)');
    });
    await checkpoint;
    expect((await db.diagnostics()).walBytes, 0);
  });

  test('checkpoint moves everything into the main file', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final write = db.execute('INSERT INTO t VALUES (1)');
    await db.checkpoint();
    await write;
    expect(await _walBytes(db), 0);
    final copy = tempPath();
    isBrowser
        ? await copyFile(path, copy)
        : await (await Child.start('cp', [path, copy])).output();
    expect(await (await openTemp(path: copy, schema: '')).stored(), [1]);
  });

  test('checkpoint neither hangs on a snapshot nor changes it', () async {
    final db = await closedAtEnd(
      Database.open(tempPath(), busyTimeout: const Duration(milliseconds: 50)),
    );
    await db.execute('CREATE TABLE t(v)');
    await db.readTransaction((snapshot) async {
      await db.execute('INSERT INTO t VALUES (1)');
      await db.checkpoint().onError<SqlException>(
        (error, _) => expect(error.code, Code.busy),
      );
      expect(await snapshot.stored(), isEmpty);
    });
    await db.checkpoint();
    expect(await _walBytes(db), 0);
  });

  test('shrinks back after a snapshot that held 20 MB', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final release = await holdSnapshot(db);
    for (var i = 0; i < 20; i++) {
      await db.execute('INSERT INTO t VALUES (zeroblob($_megabyte))');
    }
    Future<int> length() async => (await fileLength('$path-wal'))!;
    expect(await length(), greaterThan(20 * _megabyte));
    await release();
    // A file is cut back at rest. In a browser that takes a commit to copy the
    // log, and a later one to restart it.
    while (await length() > 8 * _megabyte) {
      if (isBrowser) await db.execute('INSERT INTO t VALUES (1)');
      await Future<void>.delayed(const Duration(milliseconds: 10));
    }
    expect(await db.scalar('SELECT count(*) FROM t WHERE length(v) > 1'), 20);
  });

  test('keeps no more than 64 MB while writes go on', () async {
    skipInBrowser('there the limit is 8 MB');
    final path = tempPath();
    final db = await openTemp(path: path, durability: Durability.normal);
    await db.executeScript(
      'INSERT INTO t VALUES (zeroblob(${70 * _megabyte}));'
      'PRAGMA wal_checkpoint(RESTART); INSERT INTO t VALUES (1)',
    );
    expect(await fileLength('$path-wal'), lessThanOrEqualTo(64 * _megabyte));
  });

  test('stays bounded under 128 MB of writes with overlapping reads', () async {
    final db = await openTemp(durability: Durability.normal);
    await db.execute('INSERT INTO t VALUES (0)');
    await db.follow('SELECT length(v), hex(substr(v, 1, 4)) FROM t');
    final stop = keepDoing(
      () => db.select('SELECT count(*) FROM t, (${countTo(10000)})'),
      loops: 4,
    );
    for (var i = 0; i < 512; i++) {
      await db.execute('UPDATE t SET v = randomblob(${_megabyte ~/ 4})');
      expect(await _walBytes(db), lessThan(48 * _megabyte), reason: 'write $i');
    }
    await stop();
  });
}
