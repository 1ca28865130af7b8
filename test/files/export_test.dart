import 'dart:async';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'helpers.dart';
import 'transfers.dart';

void main() {
  for (final MapEntry(key: from, value: own) in everyFormat.entries) {
    test('a $from database comes out under every key', () async {
      final db = await openFilled(tempPath(), own);
      for (final MapEntry(key: to, value: key) in everyFormat.entries) {
        final path = await saved(await gather(db.export(encryption: key)));
        expect(await showsMarker(path), key == null, reason: to);
        await expectWholeFile(path, key);
      }
    });
  }

  test('it holds what is committed, rowids and versions too', () async {
    final db = await openFilled(':memory:', null, 300);
    await db.executeScript(
      'DELETE FROM t WHERE rowid % 3; PRAGMA user_version = 7; '
      'PRAGMA application_id = 9',
    );
    final bytes = await db.transaction((tx) async {
      await tx.execute('DELETE FROM t');
      return gather(db.export(encryption: null));
    });
    final copy = await openAt(await saved(bytes));
    expect(await copy.column('SELECT rowid FROM t'), [
      for (var id = 3; id <= 300; id += 3) id,
    ]);
    expect(await copy.scalar('PRAGMA user_version'), 7);
    expect(await copy.scalar('PRAGMA application_id'), 9);
  });

  test('it shows one commit, under steady writes', () async {
    final db = await openTemp(
      schema: 'CREATE TABLE a(v); ${filled(500)}; CREATE TABLE z(v)',
    );
    final stop = keepDoing(
      () => db.transaction(
        (tx) => tx.executeScript(
          'INSERT INTO a VALUES (1); INSERT INTO z VALUES (1)',
        ),
      ),
    );
    final files = [
      for (var round = 0; round < 3; round++)
        await gather(db.export(encryption: null)),
    ];
    await stop();
    for (final file in files) {
      final copy = await openAt(await saved(file));
      const sql = 'SELECT (SELECT count(*) FROM a) - (SELECT count(*) FROM z)';
      expect(await copy.scalar(sql), 0);
    }
  });

  test('a paused listener gets no more, and holds up nothing', () async {
    final temporaryFiles = watchTemporaryFiles();
    final db = await openFilled(tempPath(), chaChaKey, 500);
    final chunks = StreamIterator(db.export(encryption: null));
    await chunks.moveNext();
    final bytes = [...chunks.current];
    await db.execute('DELETE FROM t');
    await db.checkpoint();
    await db.rekey(null);
    if (withoutLinux == null) {
      expect(await Future.wait(temporaryFiles().map(showsMarker)), [false]);
    }
    while (await chunks.moveNext()) {
      bytes.addAll(chunks.current);
    }
    await expectWholeFile(await saved(bytes), null, 500);
  });

  test('a cancel frees the copy, at any time', skip: withoutLinux, () async {
    final temporaryFiles = watchTemporaryFiles();
    final db = await openFilled(tempPath(), null, 3000);
    await db.export(encryption: null).listen(null).cancel();
    final copying = db.export(encryption: sqlCipherKey).listen(null);
    await db.diagnostics();
    await copying.cancel();
    expect(await db.export(encryption: null).first, hasLength(65536));
    await db.close();
    expect(temporaryFiles(), isEmpty);
  });

  test('a close ends it with an error', () async {
    final db = await openFilled(tempPath(), null, 500);
    final chunks = StreamIterator(db.export(encryption: null));
    await chunks.moveNext();
    await db.close();
    await expectLater(chunks.moveNext(), throwsClosed);
    await expectLater(db.export(encryption: null).first, throwsClosed);
  });

  test('a read-only handle exports, whatever its setup', () async {
    final db = await closedAtEnd(
      Database.open(
        await filledFile(),
        readOnly: true,
        setup: ['PRAGMA query_only = ON'],
      ),
    );
    final bytes = await gather(db.export(encryption: chaChaKey));
    await expectWholeFile(await saved(bytes), chaChaKey);
  });

  test('a table whose stored SQL is in lower case is kept', () async {
    final db = await openTemp(
      schema: '''
        CREATE TABLE t(v); INSERT INTO t VALUES (1);
        PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = lower(sql)''',
    );
    final copy = await openTemp();
    await copy.restore(db.export(encryption: null));
    expect(await copy.stored(), [1]);
  });

  test('a damaged database is an error', () async {
    final bytes = await fileOf(filled(50), encryption: chaChaKey);
    final db = await openAt(
      await saved(bytes..[bytes.length - 500] ^= 1),
      chaChaKey,
    );
    await expectLater(
      db.export(encryption: null).first,
      throwsSqlError(Code.corrupt),
    );
  });

  test('releaseMemory empties every cache, and calls go on', () async {
    final db = await openFilled(tempPath(), null, 2000);
    Future<int> cached() async => (await db.diagnostics()).memoryBytes;
    const sum = 'SELECT sum(length(v)) FROM t';
    final sums = await onEveryConnection(db, sum);
    final commit = await holdTransaction(db, 'DELETE FROM t WHERE rowid = 1');
    await db.readTransaction((snapshot) async {
      await snapshot.scalar(sum);
      expect(await cached(), greaterThan(4 << 20));
      await db.releaseMemory();
      // Each of the few pages that are in use may keep a slab of 32.
      expect(await cached(), lessThan(1 << 20));
      expect(await snapshot.scalar(sum), sums.first);
    });
    await commit();
    await expectWhole(db, 1999);
    await db.close();
    await expectLater(db.releaseMemory(), throwsClosed);
  });
}
