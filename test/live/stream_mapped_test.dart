import 'dart:math';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _schema = "CREATE TABLE t(v); INSERT INTO t VALUES ('a'), ('b'), ('c')";
const _all = 'SELECT * FROM t ORDER BY rowid';

/// Equal only to itself.
final class _Item {
  _Item(ResultRow row) : text = row.values.join(' ');

  final String text;
}

List<String> _texts(List<_Item> items) => [for (final it in items) it.text];

/// For each of [items], its index in [previous], or -1.
List<int> _origins(List<_Item> items, List<_Item> previous) =>
    items.map(previous.indexOf).toList();

/// 200,000 messages, a tenth of them in chat 1.
Future<Database> _openLarge() => openTemp(
  schema:
      '''
      CREATE TABLE message(id INTEGER PRIMARY KEY, chat INT, sent INT, body TEXT);
      INSERT INTO message SELECT n, n % 10, n, 'old'
        FROM (SELECT row_number() OVER () AS n FROM (${countTo(200000)}));
      CREATE INDEX by_chat ON message(chat, sent);
      ''',
);

void main() {
  test('maps on first read, once, but again after a throw', () async {
    final db = await openTemp(schema: _schema);
    final calls = <Object?>[];
    final list = await db.streamMapped(_all, [], (row) {
      calls.add(row['v']);
      if (calls.length == 1) throw StateError('from map');
      return row['v'] == 'b' ? null : row['v'];
    }).first;
    expect((list.length, calls.length), (3, 0));
    expect(() => list[2], throwsSaying<StateError>('from map'));
    expect([list[2], list[1], list[1], list[2]], ['c', null, null, 'c']);
    expect(calls, ['c', 'c', 'b']);
  });

  test('the list is read-only, and checks its indexes', () async {
    final db = await openTemp(schema: _schema);
    final list = await db.streamMapped(_all, [], firstCell).first;
    expect(() => list[0] = 1, throwsUnsupportedError);
    expect(() => list.add(1), throwsUnsupportedError);
    expect(list.clear, throwsUnsupportedError);
    expect(() => list[3], throwsA(isA<RangeError>()));
    expect(() => list[-1], throwsA(isA<RangeError>()));
  });

  test('rows keep their objects as they move, one each', () async {
    final db = await openTemp(schema: _schema);
    final lists = Recorder(db.streamMapped(_all, [], _Item.new));
    var previous = await lists.next();
    for (final (write, texts, origins) in [
      ("UPDATE t SET v = 'x' WHERE v = 'b'", 'axc', [0, -1, 2]),
      ("INSERT INTO t VALUES ('a'), ('a')", 'axcaa', [0, 1, 2, -1, -1]),
      ('UPDATE t SET rowid = -rowid', 'aacxa', [0, 3, 2, 1, 4]),
      ("UPDATE t SET rowid = -9 WHERE v = 'x'", 'xaaca', [3, 0, 1, 2, 4]),
      ('DELETE FROM t WHERE rowid < -4', 'aca', [2, 3, 4]),
      ('ALTER TABLE t RENAME v TO w', 'aca', [-1, -1, -1]),
      ('DELETE FROM t', '', <int>[]),
      ('INSERT INTO t VALUES (1)', '1', [-1]),
      ("UPDATE t SET w = '1'", '1', [-1]),
    ]) {
      await db.execute(write);
      final list = await lists.next();
      expect(_texts(list).join(), texts, reason: write);
      expect(_origins(list, previous), origins, reason: write);
      previous = list;
    }
  });

  test('an old list that is read late shares its objects', () async {
    final db = await openTemp(schema: _schema);
    final lists = Recorder(db.streamMapped(_all, [], _Item.new));
    await db.settled();
    for (final value in ['a', 'b']) {
      await db.execute('DELETE FROM t WHERE v = ?', [value]);
      await db.settled();
    }
    final [first, second, third] = lists.values;
    expect(first[2], same(third[0]));
    expect(second[0], same(first[1]));
    expect(_texts(first), ['a', 'b', 'c']);
  });

  test('objects outlast a pause and an error', () async {
    final db = await openTemp(schema: _schema);
    final lists = Recorder(db.streamMapped(_all, [], _Item.new));
    final first = await lists.next();
    final witness = await db.follow(_all);
    lists.subscription.pause();
    for (final value in ['a', 'b']) {
      await db.execute('DELETE FROM t WHERE v = ?', [value]);
      await witness.next();
    }
    lists.subscription.resume();
    await db.settled();
    expect(lists.values, hasLength(2));
    expect(await lists.next(), [same(first[2])]);
    await db.execute('ALTER TABLE t RENAME TO away');
    expect(await lists.nextError(), isSqlError(Code.error));
    await db.execute('ALTER TABLE away RENAME TO t');
    expect(await lists.next(), [same(first[2])]);
  });

  test('listeners of every kind share a run, but no objects', () async {
    final db = await openTemp(schema: _schema);
    final stream = db.streamMapped(_all, [], _Item.new);
    final (one, other) = (Recorder(stream), Recorder(stream));
    final plain = await db.follow(_all);
    await db.execute("INSERT INTO t VALUES ('d')");
    await db.settled();
    expect(_texts(one.values.last), plain.values.last);
    expect(_origins(one.values.last, other.values.last), [-1, -1, -1, -1]);
    expect((await db.diagnostics()).liveQueries, 1);
  });

  test('a list keeps no earlier one alive', () async {
    skipInBrowser('a page cannot bring about a full collection');
    final db = await openTemp(schema: _schema);
    final lists = <WeakReference<List<_Item>>>[];
    late List<_Item> latest;
    final subscription = db
        .streamMapped(_all, [], _Item.new)
        .listen((list) => lists.add(WeakReference(latest = list)));
    addTearDown(subscription.cancel);
    for (var count = 0; count < 5; count++) {
      await db.execute('INSERT INTO t VALUES (?)', [count]);
      await db.settled();
    }
    int alive() => lists.where((it) => it.target != null).length;
    for (var round = 0; round < 500 && alive() > 1; round++) {
      // Garbage, to make the collector run.
      List.generate(100000, (at) => [at]);
      await nextEventLoopTurn();
    }
    expect(alive(), 1);
    expect(_texts(latest).join(), 'abc01234');
  });

  for (final (how, select) in [
    ('patches', 'SELECT'),
    ('full runs', 'SELECT DISTINCT'),
  ]) {
    test('20,000 of 200,000 rows keep their objects through $how', () async {
      final (db, random) = (await _openLarge(), Random(1));
      final sql =
          '$select id, sent, body FROM message WHERE chat = 1 ORDER BY sent, id';
      final lists = Recorder(db.streamMapped(sql, [], _Item.new));
      var previous = await lists.next();
      expect(previous, hasLength(20000));
      final writes = [
        "INSERT INTO message VALUES (NULL, 1, ?, 'new')",
        "UPDATE message SET body = 'edited' WHERE id = ?",
        'UPDATE message SET sent = 200000 - sent WHERE id = ?',
        'DELETE FROM message WHERE id = ?',
        'DELETE FROM message WHERE chat = 1 AND sent BETWEEN ?1 AND ?1 + 3000',
        "UPDATE message SET body = body || '!' WHERE id % 2000 = ? % 2000",
        // Too many rows to patch, so the run after it starts from new segments.
        'UPDATE message SET sent = sent + 1 WHERE id > 50000 AND ?',
        "INSERT INTO message VALUES (NULL, 1, ?, 'new')",
      ];
      final patches = <int>[];
      for (final write in writes) {
        final id = random.nextInt(20000) * 10 + 1;
        patches.add(
          (await db.runsOf(sql, () => db.execute(write, [id]))).patches,
        );
        final list = await lists.next();
        expect(
          _texts(list),
          _texts([...(await db.select(sql)).map(_Item.new)]),
        );
        final known = {for (final item in previous) item.text: item};
        final remade = list.where((it) => (known[it.text] ?? it) != it);
        expect(remade.length, 0, reason: write);
        previous = list;
      }
      expect(
        patches,
        how == 'patches' ? [1, 1, 1, 1, 1, 1, 0, 1] : List.filled(8, 0),
      );
    });
  }
}
