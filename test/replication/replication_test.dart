import 'dart:io';

import 'package:livelite/livelite.dart';

import '../files/helpers.dart';
import '../support/support.dart';
import 'litestream.dart';

const Duration _timeout = Duration(minutes: 3);

final String _bank = '''
  CREATE TABLE account(id INTEGER PRIMARY KEY, balance);
  CREATE TABLE transfer(number INTEGER PRIMARY KEY, receipt);
  WITH numbers(n) AS (${countTo(200000)}) INSERT INTO account SELECT n, 0 FROM numbers''';

/// Expects one committed state of the bank, and gives its number of transfers.
Future<int> _audit(String path) async {
  final db = await openAt(path);
  expect(await db.column('PRAGMA integrity_check'), ['ok']);
  final count = (await db.scalar('SELECT count(*) FROM transfer'))! as int;
  final balances = <int, int>{};
  for (var number = 1; number <= count; number++) {
    for (final (id, amount) in [(number * 7919, -number), (number, number)]) {
      balances[id % 200000 + 1] = (balances[id % 200000 + 1] ?? 0) + amount;
    }
  }
  expect({
    for (final row in await db.select(
      'SELECT * FROM account WHERE balance <> 0',
    ))
      row['id']: row['balance'],
  }, balances..removeWhere((_, balance) => balance == 0));
  await db.close();
  return count;
}

void _testRestore({required bool isByHand}) => test(
  'a killed writer is restored whole, with checkpoints ${isByHand ? 'by hand' : 'left on'}',
  timeout: _timeout,
  () async {
    final litestream = await Litestream.withBucket();
    await (await openTemp(path: litestream.path, schema: _bank)).close();
    var replicator = await litestream.replicate();
    final writer = await Child.dart('test/replication/writing_process.dart', [
      litestream.path,
      if (isByHand) 'PRAGMA wal_autocheckpoint = 0',
    ]);
    int acknowledged() => writer.lines.values.length;
    Future<void> writes(int count) => writer.lines.reaches(
      predicate<String>((line) => int.parse(line) >= count, '$count'),
    );

    // Enough to make the WAL overdue.
    await writes(600);
    final midway = acknowledged();
    await litestream.upload();
    expect(
      await _audit(await litestream.restore('midway.db')),
      greaterThanOrEqualTo(midway),
    );

    if (isByHand) {
      replicator.process.kill();
      await replicator.output();
      await writes(acknowledged() + 50);
      final db = await openAt(litestream.path);
      await db.checkpoint();
      await db.close();
      replicator = await litestream.replicate();
    }

    await writes(acknowledged() + 300);
    await writer.kill();
    await writer.lines.done();
    await litestream.upload();
    await replicator.kill();
    await Database.delete(litestream.path);
    final restored = await _audit(await litestream.restore('last.db'));
    expect(restored - acknowledged(), anyOf([0, 1]));
  },
);

/// Runs each line of its input on the writer, and prints what the replica shows.
String _followerProgram() =>
    '''
  import 'dart:convert';
  import 'dart:io';
  import 'package:livelite/livelite.dart';
  ${recipes('dart')}
  Future<void> main(List<String> paths) async {
    final (db, replica) = (await Database.open(paths.first), await openReplica(paths.last));
    replica.stream('SELECT count(*), sum(v) FROM t').listen((rows) => print(rows.first.values.join(' ')));
    replica.stream('SELECT * FROM t WHERE rowid = 1').listen((rows) => print(rows.first));
    await for (final sql in stdin.transform(utf8.decoder).transform(const LineSplitter())) {
      await replicated(db, (tx) => tx.executeScript(sql));
    }
    exit(0);
  }''';

void _tests() {
  _testRestore(isByHand: true);
  _testRestore(isByHand: false);

  test('live queries follow a read replica', timeout: _timeout, () async {
    final litestream = await Litestream.withBucket();
    final schema =
        'CREATE TABLE t(v); INSERT INTO t SELECT 2 FROM (${countTo(200000)})';
    await openTemp(path: litestream.path, schema: schema);
    await litestream.replicate();
    final replica = '${litestream.folder}/replica.db';
    final following = await litestream.command('restore', [
      ...['-f', '-follow-interval', '50ms', '-o', replica, litestream.path],
    ]);
    await following.says('entering follow mode');
    final program = File(tempPath('main.dart'))
      ..writeAsStringSync(_followerProgram());
    final app = await Child.start(Platform.resolvedExecutable, [
      '--packages=${projectPath('.dart_tool/package_config.json')}',
      ...[program.path, litestream.path, replica],
    ]);
    await app.says('200000 400000');
    for (final (sql, shown) in [
      // These two stay in their page, and leave the file's size alone.
      ('UPDATE t SET v = 3 WHERE rowid = 1', '200000 400001'),
      ('UPDATE t SET v = 4 WHERE rowid = 1', '{v: 4}'),
      ('INSERT INTO t SELECT 1 FROM t', '400000 600002'),
      ("ALTER TABLE t ADD w DEFAULT 'new'", '{v: 4, w: new}'),
      ('DELETE FROM t WHERE rowid > 2', '2 6'),
    ]) {
      app.process.stdin.writeln(sql);
      await app.says(shown);
    }
    await app.quit();
  });

  test(
    'Litestream keeps checkpoint, rekey and delete out',
    timeout: _timeout,
    () async {
      final litestream = await Litestream.withBucket();
      final db = await closedAtEnd(
        Database.open(
          litestream.path,
          busyTimeout: const Duration(milliseconds: 200),
        ),
      );
      await db.execute('CREATE TABLE t(v)');
      await litestream.replicate();
      await db.execute(fill(20));
      await expectLater(db.checkpoint(), throwsSqlError(Code.busy));
      await expectLater(db.rekey(chaChaKey), throwsSqlError(Code.busy));
      await db.close();
      await expectLater(
        Database.delete(litestream.path),
        throwsSqlError(Code.busy),
      );
      await litestream.upload();
      await expectWholeFile(await litestream.restore('copy.db'));
    },
  );

  test(
    'Litestream refuses an encrypted file, and leaves it whole',
    timeout: _timeout,
    () async {
      final litestream = await Litestream.withBucket();
      for (final encryption in [chaChaKey, ...saltedKeys.values]) {
        await (await openFilled(litestream.path, encryption)).close();
        final once = await litestream.command('replicate', ['-once']);
        await once.says(
          RegExp('not a database|unsupported file format|malformed'),
        );
        expect(await once.process.exitCode, isNot(0));
        await expectWholeFile(litestream.path, encryption);
        await Database.delete(litestream.path);
      }
    },
  );
}

void main() => group('Litestream', skip: withoutLitestream, _tests);
