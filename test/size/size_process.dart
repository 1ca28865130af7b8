/// Jobs whose memory, threads or descriptors have to be their own.
library;

import 'dart:async';
import 'dart:io';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../files/helpers.dart';
import '../support/support.dart';

Future<void> main(List<String> arguments) async {
  final [job, path, ...setup] = arguments;
  final Database db;
  try {
    db = await Database.open(path, setup: setup);
  } on SqlException catch (error) {
    return stdout.writeln(error.message);
  }
  await switch (job) {
    'rewrite' => _rewrite(db),
    'attached-chunks' => _readAttachedChunks(db, '$path.other'),
    'transfer' => _transfer(db, path),
    'blob' => _moveBlob(db),
    'crowd' => _crowd(db, path),
    'no-descriptors' => _runOutOfDescriptors(db, path),
    _ => throw ArgumentError.value(job, 'job'),
  };
  await db.close();
}

/// Prints how many megabytes the peak of memory rises by during [work].
Future<void> _printGrowth(Future<void> Function() work) async {
  int megabytes(String field) {
    final status = File('/proc/self/status').readAsStringSync();
    return int.parse(RegExp('$field:\\s*(\\d+)').firstMatch(status)![1]!) >> 10;
  }

  File('/proc/self/clear_refs').writeAsStringSync('5');
  final before = megabytes('VmRSS');
  await work();
  stdout.writeln(megabytes('VmHWM') - before);
}

/// Changes all of 200,000 rows of 1 KB under a savepoint, then copies them by VACUUM.
Future<void> _rewrite(Database db) async {
  await db.executeScript('CREATE TABLE t(v); ${fill(200000)}');
  await _printGrowth(
    () => db.transaction(
      (tx) => tx.executeBatch('UPDATE t SET v = lower(v) WHERE rowid = ?', [
        for (var id = 1; id <= 200000; id += 3) [id],
      ]),
    ),
  );
  await _printGrowth(() => db.execute('VACUUM'));
}

Future<void> _readAttachedChunks(Database db, String other) async {
  await db.execute('ATTACH ? AS other', [other]);
  await db.executeScript('CREATE TABLE other.t(v); ${fill(400000)}');
  var rows = 0;
  await _printGrowth(() async {
    await for (final chunk in db.selectChunks('SELECT v FROM t')) {
      if (rows == 0) await db.execute('DELETE FROM t WHERE rowid > 399000');
      rows += chunk.where((row) => '${row['v']}'.startsWith(marker)).length;
    }
  });
  stdout.writeln(rows);
}

/// Takes 200,000 rows out, into a new database as its seed, and back.
Future<void> _transfer(Database db, String path) async {
  await db.executeScript('''
    CREATE TABLE t(v); CREATE INDEX by_start ON t(substr(v, 1, 8));
    INSERT INTO t SELECT hex(randomblob(200)) FROM (${countTo(200000)})''');
  late Database copy;
  await _printGrowth(() async {
    copy = await Database.open(
      '$path.copy',
      encryption: chaChaKey,
      seed: () => db.export(encryption: null),
    );
  });
  await db.execute('DELETE FROM t');
  await _printGrowth(() => db.restore(copy.export(encryption: null)));
  await copy.close();
  stdout.writeln(await db.scalar('SELECT count(*) FROM t'));
}

/// Moves 100 MB through the middle of a row, beside streams that read the rest of it.
Future<void> _moveBlob(Database db) async {
  const megabytes = 100;
  await db.executeScript("""
    CREATE TABLE t(name, data BLOB NOT NULL, kind);
    CREATE INDEX by_name ON t(name); CREATE TABLE last(kind, data);
    CREATE TRIGGER stamp AFTER UPDATE OF data ON t BEGIN UPDATE t SET kind = 2; END;
    CREATE TABLE typed(data BLOB, kind TEXT) STRICT; INSERT INTO typed VALUES (x'', 'a');
    INSERT INTO t VALUES ('a', x'', 1)""");
  for (final sql in [
    'SELECT name FROM t WHERE kind = 3',
    'SELECT length(data) FROM t',
    'SELECT 1 FROM last WHERE kind = 3',
  ]) {
    db.stream(sql).listen(null);
  }
  await db.settled();
  final chunk = Uint8List(1 << 20)..last = 1;
  Future<void> write(int megabytes, [String table = 't']) {
    final bytes = Stream.fromIterable(List.filled(megabytes, chunk));
    return db.writeBlob(table, 'data', 1, bytes, length: megabytes << 20);
  }

  Future<int> read() =>
      db.readBlob('t', 'data', 1).fold(0, (sum, bytes) => sum + bytes.last);

  // Fills the page caches and has the code compiled, which no larger value adds to.
  await write(20);
  await read();
  var sum = 0;
  await _printGrowth(() async {
    await write(megabytes);
    await write(megabytes);
    await write(megabytes, 'typed');
    sum = await read();
    await db.execute('DELETE FROM t WHERE rowid = 1');
    await db.execute('INSERT INTO last VALUES (1, zeroblob(?))', [
      megabytes << 20,
    ]);
  });
  stdout.writeln(sum);
}

/// Starts far more snapshots, cursors and backups than there are descriptors.
Future<void> _crowd(Database db, String path) async {
  await db.executeScript('CREATE TABLE t(v); ${fill(20)}');
  final counts = await Future.wait([
    for (var i = 0; i < 1000; i++) ...[
      db.readTransaction((outer) async {
        await db.execute('UPDATE t SET v = ? WHERE rowid = 1', [i]);
        return db.readTransaction(
          (inner) async => (await inner.stored()).length,
        );
      }),
      db.selectChunks('SELECT 1 FROM t', [], 1).length,
      if (i < 200) db.backup('$path.$i').then((_) => 20),
    ],
  ]);
  stdout.writeln(counts.toSet());
}

Future<void> _runOutOfDescriptors(Database db, String path) async {
  await db.execute('CREATE TABLE t AS SELECT 7 AS v');
  final hoard = <RandomAccessFile>[];
  try {
    while (true) {
      hoard.add(File('/dev/null').openSync());
    }
  } on FileSystemException {
    // That was the last.
  }
  final errors = [
    await errorOf(db.stored()),
    await errorOf(Database.open('$path.new')),
    await errorOf(db.backup('$path.copy')),
  ];
  final (failed, recovered) = (Completer<Object>(), Completer<ResultSet>());
  db
      .stream('SELECT v FROM t')
      .listen(recovered.complete, onError: failed.complete);
  errors.add(await failed.future);
  final (watchFailed, watched) = (Completer<Object>(), Completer<ResultSet>());
  db
      .watch((snapshot) => snapshot.select('SELECT v FROM t'))
      .listen(watched.complete, onError: watchFailed.complete);
  errors.add(await watchFailed.future);
  for (final file in hoard) {
    file.closeSync();
  }
  for (final error in errors) {
    stdout.writeln((error as DatabaseException).message);
  }
  stdout.writeln(await (recovered.future, watched.future).wait);
}
