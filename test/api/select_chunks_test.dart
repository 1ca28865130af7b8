import 'dart:async';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

/// A cursor that has given its first chunk and is paused.
Future<StreamIterator<ResultSet>> _paused(Stream<ResultSet> chunks) async {
  final cursor = StreamIterator(chunks);
  addTearDown(cursor.cancel);
  expect(await cursor.moveNext(), isTrue);
  return cursor;
}

void main() {
  final filled = 'CREATE TABLE t(v); INSERT INTO t ${countTo(100)}';

  test('gives every row once, in chunks of the size asked for', () async {
    final db = await openTemp();
    for (final (rows, size, lengths) in [
      (7, 3, [3, 3, 1]),
      (6, 3, [3, 3]),
      (2, 1, [1, 1]),
      (2, 50, [2]),
    ]) {
      final chunks = await db.selectChunks(countTo(rows), [], size).toList();
      expect(chunks.map((chunk) => chunk.length), lengths);
      expect(chunks.expand(firstColumn), List.generate(rows, (i) => i + 1));
      expect(chunks.map((chunk) => chunk.columns), everyElement(['n']));
    }
  });

  test('a chunk has 1,000 rows by default; no rows give no chunk', () async {
    final db = await openTemp();
    final lengths = db.selectChunks(countTo(2001)).map((chunk) => chunk.length);
    expect(await lengths.toList(), [1000, 1000, 1]);
    expect(await db.selectChunks('SELECT v FROM t').toList(), isEmpty);
  });

  test('a chunk size below 1 is refused', () async {
    final db = await openTemp();
    await expectLater(
      db.selectChunks('SELECT 1', [], 0).toList(),
      throwsSaying<ArgumentError>('rowsPerChunk'),
    );
  });

  test('a paused cursor keeps its snapshot', () async {
    final db = await openTemp(schema: filled);
    final cursor = await _paused(db.selectChunks('SELECT v FROM t', [], 1));
    await db.execute('UPDATE t SET v = -v');
    var last = 1;
    while (await cursor.moveNext()) {
      expect(firstColumn(cursor.current), [++last]);
    }
    expect(last, 100);
  });

  test('a paused cursor does not read far ahead', () async {
    final db = await closedAtEnd(Database.open(tempPath(), readers: 1));
    // Reading on to row 50 would keep the only reader busy for good.
    final sql = 'SELECT iif(n < 50, n, ($endlessQuery)) FROM (${countTo(99)})';
    final cursor = await _paused(db.selectChunks(sql, [], 1));
    for (var n = 0; n < 200; n++) {
      expect(await db.scalar('SELECT ?', [n]), n);
    }
    expect(firstColumn(cursor.current), [1]);
  });

  test('paused cursors block neither reads, streams nor writes', () async {
    final db = await closedAtEnd(Database.open(tempPath(), readers: 1));
    await db.executeScript(filled);
    for (var i = 0; i < 6; i++) {
      await _paused(db.selectChunks(countTo(1000000000), [], 10));
    }
    final count = await db.follow('SELECT count(*) FROM t');
    await db.execute('DELETE FROM t');
    expect(await db.stored(), isEmpty);
    await count.reaches([0]);
  });

  test('two cursors on one statement keep their own places', () async {
    final db = await openTemp(schema: filled);
    const sql = 'SELECT v FROM t WHERE v > ?';
    Future<void> interleave(ReadContext context) async {
      final low = await _paused(context.selectChunks(sql, [0], 1));
      final high = await _paused(context.selectChunks(sql, [50], 1));
      for (var n = 1; n <= 20; n++) {
        expect(
          [low.current.single['v'], high.current.single['v']],
          [n, n + 50],
        );
        expect(await context.column(sql, [99]), [100]);
        await (low.moveNext(), high.moveNext()).wait;
      }
      await (low.cancel(), high.cancel()).wait;
    }

    await interleave(db);
    await db.readTransaction(interleave);
    await db.transaction(interleave);
  });

  test('cancelling gives the snapshot back', () async {
    final db = await openTemp(schema: filled);
    final cursor = await _paused(db.selectChunks('SELECT v FROM t', [], 1));
    await db.execute('DELETE FROM t');
    await cursor.cancel();
    await db.checkpoint();
    expect((await db.diagnostics()).walBytes, 0);
  });

  test('cancelling stops a chunk that is being read', () async {
    final db = await closedAtEnd(Database.open(tempPath(), readers: 1));
    final chunks = Recorder(db.selectChunks(endlessQuery));
    await nextEventLoopTurn();
    await chunks.subscription.cancel();
    expect(await db.scalar('SELECT 1'), 1);
  });

  test('an error halfway is an error event, then the end', () async {
    final db = await openTemp();
    final sql = "SELECT json(iif(n = 5, '{', n)) FROM (${countTo(9)})";
    final chunks = Recorder(db.selectChunks(sql, [], 2).map(firstColumn));
    expect(await chunks.nextError(), isSqlError(Code.error));
    await chunks.done();
    expect(chunks.values, [
      ['1', '2'],
      ['3', '4'],
    ]);
  });

  test('a transaction can write while it reads its own rows', () async {
    final db = await openTemp(schema: 'CREATE TABLE t(v); CREATE TABLE u(v)');
    await db.transaction((tx) async {
      await tx.execute('INSERT INTO u ${countTo(6)}');
      await for (final chunk in tx.selectChunks('SELECT v FROM u', [], 2)) {
        await tx.execute('INSERT INTO t VALUES (?)', [chunk.last['v']]);
      }
    });
    expect(await db.stored(), [2, 4, 6]);
  });

  test('a cursor left open does not hold up its transaction', () async {
    final db = await openTemp(schema: filled);
    final cursor = await db.transaction((tx) async {
      await tx.execute('INSERT INTO t VALUES (0)');
      return _paused(tx.selectChunks('SELECT v FROM t', [], 1));
    });
    expect(await db.stored(), hasLength(101));
    await expectLater(Future.doWhile(cursor.moveNext), throwsStateError);
  });
}
