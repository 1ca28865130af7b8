import 'dart:async';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'paged.dart';

void main() {
  group('moves', _moves);
  group('writes', _writes);
  group('listeners', _listeners);
  group('errors', _errors);
}

void _moves() {
  test('it starts with 50 rows, and keeps 500', () async {
    final db = await openChat(700);
    final pager = db.pager('SELECT * FROM message ORDER BY id', [], key: 'id');
    final screen = await show(pager);
    expect(screen.ids, through(1, 50));
    expect(screen.ends, (false, true));
    for (var page = 0; page < 10; page++) {
      await pager.loadAfter();
    }
    expect(screen.ids, through(51, 550));
    expect(screen.ends, (true, true));
    expect(screen.page.changes, hasLength(100));
    await pager.loadBefore();
    expect(screen.ids, through(1, 500));
    expect(screen.ends, (false, true));
  });

  test('a jump shows a page from its target', () async {
    final pager = (await openChat(100)).chat('sent DESC');
    final screen = await show(pager);
    for (final (values, first, last) in [
      ([500], 50, 41),
      ([505], 50, 41),
      ([30], 3, 1),
      ([5], 10, 1),
      ([null], 10, 1),
      ([5000], 100, 91),
      ([700.5], 70, 61),
      (<Object?>[], 100, 91),
    ]) {
      await pager.jumpTo(values);
      expect(screen.ids, through(first, last), reason: '$values');
      expect(screen.ends, (first < 100, last > 1));
    }
    await pager.jumpToEnd();
    expect(screen.ids, through(10, 1));
    expect(screen.page.rows.columns, ['id', 'body']);
  });

  test('a call that cannot move does nothing', () async {
    final pager = (await openChat(10)).chat();
    final screen = await show(pager);
    expect(screen.ends, (false, false));
    await pager.loadAfter();
    await pager.loadBefore();
    await pager.jumpTo([]);
    await pager.jumpToEnd();
    expect(screen.events.values, hasLength(1));
  });

  test('calls that overlap take effect in their order', () async {
    final pager = (await openChat(100)).chat();
    final (screen, target) = (Screen(pager), [500]);
    final calls = [
      pager.loadAfter(),
      pager.jumpTo(target),
      pager.loadAfter(),
      pager.loadAfter(),
      pager.loadBefore(),
    ];
    target[0] = 0;
    expect(
      await Future.wait(calls.map((call) => call.then((_) => screen.ids))),
      [
        through(1, 20),
        through(50, 59),
        through(50, 69),
        through(50, 79),
        through(40, 69),
      ],
    );
  });

  test('a page is added without reading the window again', () async {
    final db = await openChat(100);
    final pager = db.chat();
    await show(pager);
    expect(await db.runsOf(chatSql(), pager.loadAfter), (patches: 1, full: 0));
    await db.write("UPDATE message SET body = 'far' WHERE id = 90");
    expect(await db.runsOf(chatSql(), pager.loadAfter), (patches: 1, full: 0));
  });

  test('but not across a commit that nobody has reported yet', () async {
    skipInBrowser('A page cannot attach the file of another database.');
    final path = tempPath();
    final db = await openTemp(
      path: path,
      schema:
          'CREATE TABLE t(id INTEGER PRIMARY KEY, v); ${counting(1, 9)} INSERT INTO t SELECT i, 0 FROM n',
    );
    final other = await openTemp(schema: "ATTACH '$path' AS file");
    final pager = db.pager(
      'SELECT v, id FROM t ORDER BY id',
      [],
      key: 'id',
      pageSize: 2,
    );
    final screen = await show(pager);
    await other.execute('UPDATE file.t SET v = 1');
    await pager.loadAfter();
    expect(screen.ids, [1, 1, 1, 1]);
  });

  test('the same holds for an attached file', () async {
    skipInBrowser('A page cannot attach the file of another database.');
    final path = tempPath();
    final other = await openTemp(
      path: path,
      schema:
          'CREATE TABLE t(id INTEGER PRIMARY KEY, v); ${counting(1, 9)} INSERT INTO t SELECT i, 0 FROM n',
    );
    final db = await openTemp(schema: "ATTACH '$path' AS file");
    const sql = 'SELECT v, id FROM file.t ORDER BY id';
    final pager = db.pager(sql, [], key: 'id', pageSize: 2);
    final screen = await show(pager);
    expect((await db.runsOf(sql, pager.loadAfter)).patches, 1);
    await other.execute('UPDATE t SET v = 1');
    await pager.loadAfter();
    expect(screen.ids, [1, 1, 1, 1, 1, 1]);
  });

  test('a query that reads the clock moves on by itself', () async {
    final db = await openChat(100);
    final screen = await show(
      db.pager(
        "SELECT unixepoch('subsec'), id FROM message ORDER BY id",
        [],
        key: 'id',
      ),
    );
    await screen.events.next();
    expect(screen.page.changes, everyElement(isA<RowUpdated>()));
  });

  test('memory stays flat over a long scroll', () async {
    final db = await openChat(10000);
    final pager = db.pager(
      'SELECT id, zeroblob(2000) FROM message ORDER BY id',
      [],
      key: 'id',
      maxRows: 100,
    );
    final subscription = pager.stream.listen(null);
    addTearDown(subscription.cancel);
    for (var page = 0; page < 200; page++) {
      await pager.loadAfter();
    }
    expect((await pager.stream.first).rows.last['id'], 10000);
    expect((await db.diagnostics()).memoryBytes, lessThan(4 << 20));
  });
}

void _writes() {
  test('a chat shows new messages, and drops its oldest', () async {
    final db = await openChat(100);
    final screen = await show(db.chat('sent DESC'));
    await db.write(addMessages(101, 101));
    expect(screen.ids, through(101, 91));
    expect(screen.page.changes.single, isA<RowInserted>());
    await db.write(addMessages(102, 10101));
    expect(screen.ids, through(10101, 10072));
    expect(screen.ends, (false, true));
  });

  test('a window at the end follows the end', () async {
    final db = await openChat(5);
    final pager = db.chat();
    final screen = await show(pager);
    await pager.jumpToEnd();
    await db.write(addMessages(6, 40));
    expect(screen.ids, through(11, 40));
    await db.write(addMessages(41, 41));
    expect(screen.ids, through(12, 41));
    expect(screen.ends, (true, false));
  });

  test('one that was scrolled to the end follows where rows come', () async {
    for (final (order, ids) in [
      ('sent', through(11, 40)),
      ('sent DESC', through(40, 11)),
    ]) {
      final db = await openChat(15);
      final pager = db.chat(order);
      final screen = await show(pager);
      await pager.loadAfter();
      await db.write(addMessages(16, 40));
      expect(screen.ids, ids);
    }
  });

  test('an empty table fills from the start', () async {
    final db = await openChat(0);
    final screen = await show(db.chat());
    expect(screen.ids, isEmpty);
    expect(screen.page.rows.columns, ['id', 'body']);
    await db.write(addMessages(1, 12));
    expect(screen.ids, through(1, 12));
    await db.write(addMessages(13, 1000));
    expect(screen.ids, through(1, 30));
    await db.write('DELETE FROM message');
    expect(screen.ids, isEmpty);
    expect(screen.ends, (false, false));
  });

  test('writes far from the window run nothing', () async {
    final db = await openChat(100);
    final pager = db.chat('sent DESC');
    final screen = await show(pager);
    await pager.jumpTo([500]);
    final runs = await db.runsCausedBy(() async {
      await db.execute(addMessages(101, 10100));
      await db.execute('DELETE FROM message WHERE id = 7');
      await db.execute("UPDATE message SET body = '' WHERE id = 60");
    });
    expect(runs, 0);
    expect(screen.ids, through(50, 41));
  });

  test('a bulk insert inside keeps the side of the latest load', () async {
    for (final isForward in [true, false]) {
      final db = await openChat(100);
      final pager = db.chat();
      final screen = await show(pager);
      await pager.jumpTo([isForward ? 400 : 500]);
      await (isForward ? pager.loadAfter() : pager.loadBefore());
      await db.write(addMessages(1001, 11000, '495'));
      expect(
        screen.ids,
        isForward
            ? [...through(10981, 11000), ...through(50, 59)]
            : [...through(40, 49), ...through(1001, 1020)],
      );
    }
  });

  test('rows that are deleted give way to those beside them', () async {
    final db = await openChat(100);
    final pager = db.chat();
    final screen = await show(pager);
    await pager.jumpTo([500]);
    await db.write('DELETE FROM message WHERE id BETWEEN 50 AND 59');
    expect(screen.ids, through(60, 69));
    await db.write('DELETE FROM message WHERE id > 62');
    expect(screen.ids, [...through(43, 49), 60, 61, 62]);
    expect(screen.ends, (true, false));
  });

  test('a change at an end alone is an event', () async {
    final db = await openChat(11);
    final screen = await show(db.chat());
    await db.write('DELETE FROM message WHERE id = 11');
    expect(screen.ends, (false, false));
    expect(screen.page.changes, isEmpty);
    await db.write('UPDATE message SET sent = sent + 1');
    expect(screen.events.values, hasLength(2));
  });

  test('a row that moves away does not take the window along', () async {
    final db = await openChat(100);
    final pager = db.chat();
    final screen = await show(pager);
    await pager.jumpTo([500]);
    await pager.loadAfter();
    await db.write(
      'UPDATE message SET sent = iif(id = 50, 0, 9999) WHERE id IN (50, 69)',
    );
    expect(screen.ids, through(51, 68));
  });

  test('a new schema keeps the place', () async {
    final db = await openChat(100);
    final pager = db.pager(
      'SELECT * FROM message ORDER BY sent',
      [],
      key: 'id',
      pageSize: 2,
    );
    final screen = await show(pager);
    await pager.jumpTo([500]);
    await db.write(
      'ALTER TABLE message ADD seen DEFAULT 7; CREATE INDEX falling ON message(sent DESC)',
    );
    await pager.loadAfter();
    expect(screen.ids, through(50, 53));
    expect(screen.page.rows.map((row) => row['seen']), [7, 7, 7, 7]);
  });

  test('a TEMP table is paged, but not from a transaction', () async {
    final db = await openTemp(
      schema: 'CREATE TEMP TABLE k(id); INSERT INTO k VALUES (1), (2), (3)',
    );
    final pager = db.pager(
      'SELECT id FROM k ORDER BY id',
      [],
      key: 'id',
      pageSize: 1,
    );
    final screen = await show(pager);
    await pager.loadAfter();
    await db.write('INSERT INTO k VALUES (0)');
    expect(screen.ids, [0, 1, 2]);
    await db.transaction(
      (tx) => expectLater(
        pager.loadAfter(),
        throwsSaying<StateError>('outside the transaction'),
      ),
    );
  });

  test('a call from a transaction shows only what is committed', () async {
    final db = await openChat(100);
    final pager = db.chat();
    final screen = await show(pager);
    await db.transaction((tx) async {
      await tx.execute('DELETE FROM message WHERE id = 15');
      await pager.loadAfter();
      expect(screen.ids, through(1, 20));
    });
    await db.settled();
    expect(screen.ids, [...through(1, 14), ...through(16, 20)]);
  });
}

void _listeners() {
  test('all share one window, each with changes of its own', () async {
    final db = await openChat(100);
    final pager = db.chat();
    final (first, apart) = (await show(pager), await show(db.chat()));
    await pager.loadAfter();
    final second = await show(pager);
    expect(second.page.changes, hasLength(20));
    await pager.loadAfter();
    expect([first.ids, second.ids], everyElement(through(1, 30)));
    expect(apart.ids, through(1, 10));
  });

  test('without one it keeps its place, and still moves', () async {
    final db = await openChat(100);
    final pager = db.chat();
    await pager.loadAfter();
    expect(firstColumn((await pager.stream.first).rows), through(1, 20));
    expect((await db.diagnostics()).liveQueries, 0);
    await db.execute('DELETE FROM message WHERE id = 1');
    expect(firstColumn((await pager.stream.first).rows), through(2, 20));
    unawaited(pager.jumpTo([700]));
    expect(firstColumn((await pager.stream.first).rows), through(70, 79));
  });

  test('one that leaves during a call does not lose it', () async {
    final pager = (await openChat(100)).chat();
    var screen = await show(pager);
    for (final last in [20, 30]) {
      final call = pager.loadAfter();
      unawaited(screen.events.subscription.cancel());
      if (last == 30) screen = Screen(pager);
      await call;
      if (last == 20) screen = await show(pager);
      expect(screen.ids, through(1, last));
    }
  });

  test('nor does one that leaves in the middle of its run', () async {
    final db = await openChat(0);
    final pager = db.pager(
      '${counting(1, 100000)} SELECT i FROM n ORDER BY -i',
      [],
      key: 'i',
      pageSize: 1,
    );
    final screen = await show(pager);
    final call = pager.loadAfter();
    await db.select('SELECT 1');
    await screen.events.subscription.cancel();
    await call;
    expect((await show(pager)).ids, [100000, 99999]);
  });

  test('one that is paused holds up no call, and catches up', () async {
    final pager = (await openChat(100)).chat();
    final screen = await show(pager);
    screen.events.subscription.pause();
    for (var page = 0; page < 5; page++) {
      await pager.loadAfter();
    }
    screen.events.subscription.resume();
    expect(firstColumn((await screen.events.next()).rows), through(31, 60));
  });

  test('one can move it from an await for', () async {
    final pager = (await openChat(100)).chat();
    final seen = <Object?>{};
    await for (final page in pager.stream) {
      seen.addAll(firstColumn(page.rows));
      if (!page.hasAfter) break;
      await pager.loadAfter();
    }
    expect(seen.toList(), through(1, 100));
  });

  test('a close ends them and the calls under way', () async {
    final db = await openChat(100);
    final pager = db.chat();
    final screen = await show(pager);
    final calls = [pager.loadAfter(), pager.jumpToEnd()];
    await db.close();
    await Future.wait(calls);
    await screen.events.done();
    await expectLater(pager.loadAfter(), throwsClosed);
    await expectLater(pager.stream.first, throwsClosed);
  });
}

void _errors() {
  test('a query that cannot be paged says what to change', () async {
    final db = await openChat(100);
    for (final (sql, key, advice) in [
      ('SELECT * FROM message', 'id', 'end its query with an ORDER BY'),
      ('SELECT * FROM (SELECT * FROM message ORDER BY id)', 'id', 'ORDER BY'),
      ('SELECT * FROM message ORDER BY id LIMIT 5', 'id', 'remove the LIMIT'),
      ('SELECT * FROM message ORDER BY random() % 9', 'id', 'at each read'),
      ('SELECT * FROM message ORDER BY id', 'ID', 'Its columns are: id, chat'),
      ('SELECT * FROM message ORDER BY id', 'chat', 'values all differ'),
      ('SELECT nullif(id, 3) k FROM message ORDER BY id', 'k', 'never null'),
      (
        'SELECT DISTINCT chat FROM message ORDER BY sent',
        'chat',
        'Add it to the result',
      ),
      (
        'SELECT id AS k FROM message ORDER BY (SELECT -k)',
        'k',
        'Add it to the result',
      ),
      ('SELECT id FROM message ORDER BY +1', 'id', 'is a constant'),
      ('PRAGMA table_list', 'name', 'needs a SELECT'),
      ('DELETE FROM message RETURNING id', 'id', 'Run it with execute'),
    ]) {
      final pager = db.pager(sql, [], key: key);
      await expectLater(
        pager.stream.first,
        throwsSaying<ArgumentError>(advice),
      );
      await pager.loadAfter();
    }
    expect(await db.scalar('SELECT count(*) FROM message'), 100);
  });

  test('a key that repeats across the edge of a page is no gap', () async {
    for (final twin in ['2', '2.0']) {
      final db = await openTemp(
        schema:
            'CREATE TABLE t(v); INSERT INTO t VALUES (1), (2), ($twin), (3)',
      );
      final pager = db.pager(
        'SELECT v FROM t ORDER BY v',
        [],
        key: 'v',
        pageSize: 2,
      );
      final screen = await show(pager);
      await pager.loadAfter();
      expect(
        '${screen.events.errors.single}',
        contains('Pass a unique column'),
      );
    }
  });

  test('bad arguments are refused, and leave it as it was', () async {
    final db = await openChat(100);
    expect(() => db.pager('', [], key: 'id', pageSize: 0), throwsArgumentError);
    expect(
      () => db.pager('', [], key: 'id', pageSize: 501),
      throwsSaying<ArgumentError>('maxRows'),
    );
    final pager = db.chat();
    final screen = await show(pager);
    await expectLater(
      pager.jumpTo([1, 2]),
      throwsSaying<ArgumentError>('which has 1'),
    );
    await expectLater(
      pager.jumpTo([DateTime(2020)]),
      throwsSaying<ArgumentError>('DateTime'),
    );
    await expectLater(
      pager.jumpTo([
        InList([1]),
      ]),
      throwsArgumentError,
    );
    await pager.loadAfter();
    expect(screen.ids, through(1, 20));
    for (final parameters in [
      [1, 2],
      [Duration.zero],
    ]) {
      final wrong = db.pager(
        'SELECT ? AS id ORDER BY 1',
        parameters,
        key: 'id',
      );
      await wrong.loadAfter();
      await expectLater(wrong.stream.first, throwsArgumentError);
    }
  });

  test('it recovers, where the latest jump sent it', () async {
    final db = await openChat(100);
    final pager = db.chat();
    final screen = await show(pager);
    await db.write('ALTER TABLE message RENAME TO away');
    await pager.loadAfter();
    await pager.jumpTo([500]);
    expect(
      '${screen.events.errors.single}',
      contains('no such table: message'),
    );
    await db.write('ALTER TABLE away RENAME TO message');
    expect(screen.ids, through(50, 59));
  });

  test('an error in a page leaves the window, and shows no value', () async {
    final db = await openChat(100);
    final pager = db.pager(
      "SELECT id, iif(id = 15, json_extract('{}', ?), 0) FROM message ORDER BY id",
      ['secret'],
      key: 'id',
      pageSize: 10,
    );
    final screen = await show(pager);
    await pager.loadAfter();
    final error = screen.events.errors.single as SqlException;
    expect(
      '$error',
      allOf([isNot(contains('secret')), isNot(contains('livelite page'))]),
    );
    await db.write('DELETE FROM message WHERE id = 15');
    await pager.loadAfter();
    expect(screen.ids, [...through(1, 14), ...through(16, 21)]);
  });
}
