import 'dart:async';
import 'dart:convert';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _count = 'SELECT count(*) AS n FROM t';
const _insert = 'INSERT INTO t VALUES (1)';

/// Each way in which a repository may read the number of rows.
final _reads = <String, Future<Object?> Function(Database)>{
  'select': (db) => db.scalar(_count),
  'selectFirst': (db) async => (await db.selectFirst(_count))!.at(0),
  'selectMapped': (db) async =>
      (await db.selectMapped(_count, [], firstCell))[0],
  'selectBytes': (db) async =>
      (jsonDecode(utf8.decode(await db.selectBytes(_count))) as List)
          .cast<Map<String, Object?>>()
          .single['n'],
  'selectChunks': (db) => db.selectChunks('SELECT v FROM t', [], 1).length,
  'limited': (db) =>
      db.limited(timeout: const Duration(hours: 1)).scalar(_count),
  'readTransaction': (db) => db.readTransaction((it) => it.scalar(_count)),
};

void main() {
  _reads.forEach((name, read) {
    test('$name on the database joins the snapshot, and is followed', () async {
      final db = await openTemp();
      var hasWritten = false;
      final counts = Recorder(
        db.watch((_) async {
          if (!hasWritten) await db.execute(_insert);
          hasWritten = true;
          return await read(db);
        }),
      );
      expect([await counts.next(), await counts.next()], [0, 1]);
      await db.execute(_insert);
      expect(await counts.next(), 2);
    });
  });

  test('so does readBlob', () async {
    final db = await openTemp(
      schema: "CREATE TABLE t(v); INSERT INTO t VALUES (x'01')",
    );
    final bytes = Recorder(db.watch((_) => db.readBlob('t', 'v', 1).single));
    expect(await bytes.next(), [1]);
    await db.execute("UPDATE t SET v = x'02'");
    expect(await bytes.next(), [2]);
  });

  test('so does another handle on the file, but no other file', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final second = await openTemp(path: path, schema: '');
    final other = await openTemp(schema: 'CREATE TABLE t(v); $_insert');
    final counts = Recorder(
      db.watch((_) async => [await second.stored(), await other.stored()]),
    );
    await counts.reaches([
      <int>[],
      [1],
    ]);
    await db.execute('INSERT INTO t VALUES (2)');
    await counts.reaches([
      [2],
      [1],
    ]);
  });

  test('a read in a transaction there sees that transaction', () async {
    final db = await openTemp();
    final values = db.watch(
      (_) =>
          db.transaction((_) => db.execute(_insert).then((_) => db.stored())),
    );
    expect(await values.first, [1]);
  });

  test('outsideTransaction makes a read ordinary again', () async {
    final db = await openTemp(schema: 'CREATE TEMP TABLE t(v)');
    final counts = Recorder(
      db.watch((_) => db.outsideTransaction(() => db.scalar(_count))),
    );
    expect(await counts.next(), 0);
    expect(await db.runsCausedBy(() => db.execute(_insert)), 0);
  });

  test('a read after the run is ordinary', () async {
    final db = await openTemp();
    final zone = await db.watch((_) async => Zone.current).first;
    await db.execute(_insert);
    expect(await zone.run(db.stored), [1]);
  });

  test('a cancel leaves no future of a repository hanging', () async {
    final db = await openTemp();
    final cached = Completer<List<Future<Object?>>>.sync();
    final cancelled = Completer<void>();
    final watch = Recorder(
      db.watch((_) {
        final reads = [
          db.scalar('SELECT count(*) FROM (${countTo(50000)})'),
          db.readTransaction((it) async {
            await cancelled.future;
            return await it.scalar(_count);
          }),
        ];
        cached.complete(reads);
        return Future.wait(reads);
      }),
    );
    final reads = await cached.future;
    await watch.subscription.cancel();
    cancelled.complete();
    expect(await Future.wait(reads), [50000, 0]);
  });
}
