import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'paged.dart';

void main() {
  for (final key in [
    'id',
    "'é' || id",
    "'東' || id",
    'id + 0.5',
    'unhex(hex(id))',
  ]) {
    test('inserts do not drop a held row whose key is $key', () async {
      final db = await openChat(100);
      final sql = 'SELECT id, $key AS k FROM message ORDER BY sent DESC';
      final pager =
          db.pager(sql, [], key: 'k', pageSize: 10, maxRows: 20) as ListPager;
      final screen = await show(pager);
      await pager.hold(screen.page.rows[3]);
      await db.write(addMessages(101, 200));
      expect(screen.ids, through(110, 91));
    });
  }

  test(
    'inserts just after a held row do not drop it, even as it goes',
    () async {
      final db = await openChat(100);
      final pager = db.chat() as ListPager;
      final screen = await show(pager);
      await pager.jumpToEnd();
      await pager.hold(screen.page.rows[2]);
      await db.write(
        'DELETE FROM message WHERE id = 93; ${addMessages(101, 200, '935')}',
      );
      expect(screen.ids, [...through(86, 92), ...through(101, 123)]);
    },
  );

  for (final (way, release)
      in <(String, Future<void> Function(ListPager, ResultRow))>[
        ('follows it', (pager, row) => pager.hold(row, followsEnd: true)),
        ('lets go', (pager, row) => pager.hold(null)),
        ('jumps', (pager, row) => pager.jumpTo([])),
      ]) {
    test('the window stays at its end once the list $way', () async {
      final db = await openChat(100);
      final pager = db.chat('sent DESC') as ListPager;
      final screen = await show(pager);
      await pager.hold(screen.page.rows[3]);
      await release(pager, screen.page.rows[0]);
      await db.write(addMessages(101, 200));
      expect(screen.ids, through(200, 171));
    });
  }

  test('loads stop short of dropping the rows around a held one', () async {
    final pager = (await openChat(100)).chat() as ListPager;
    final screen = await show(pager);
    await pager.jumpTo([500]);
    await pager.hold(screen.page.rows[0]);
    for (final load in [pager.loadAfter, pager.loadBefore, pager.loadAfter]) {
      for (var page = 0; page < 4; page++) {
        await load();
        expect(screen.ids, contains(50));
      }
    }
    expect(screen.ids, through(43, 72));
  });

  test(
    'each jump is told with its rows, even one that does not move',
    () async {
      final pager = (await openChat(100)).chat() as ListPager;
      final screen = await show(pager);
      final told = Recorder(
        pager.jumps.map((isToEnd) => (isToEnd, screen.ids.first)),
      );
      await pager.jumpTo([]);
      await pager.loadAfter();
      await pager.jumpTo([50]);
      await expectLater(
        pager.jumpTo([1, 2]),
        throwsSaying<ArgumentError>('at most one value'),
      );
      await pager.jumpToEnd();
      expect(await pager.jumps.first, true);
      expect(told.values, [(false, 1), (false, 5), (true, 91)]);
    },
  );

  test('a jump is told before the rows of the next call', () async {
    final pager = (await openChat(100)).chat() as ListPager;
    final screen = await show(pager);
    final told = Recorder(pager.jumps.map((_) => screen.ids.first));
    for (var round = 0; round < 100; round++) {
      await pager.jumpTo([500]);
      await pager.loadBefore();
    }
    expect(told.values, List.filled(100, 50));
  });

  test('a new pager of the same query takes over a window', () async {
    final db = await openChat(100);
    final first = db.chat() as ListPager;
    final screen = await show(first);
    expect(ListPager.of(screen.page), first);
    final [second, third, used] = [
      for (var i = 0; i < 3; i++) db.chat() as ListPager,
    ];
    final stream = third.stream;
    expect((second.takeOver(first), third.takeOver(second)), (true, true));
    await third.jumpTo([500]);
    expect(screen.ids, through(50, 59));
    expect(firstColumn((await stream.first).rows), screen.ids);
    expect(await second.jumps.first, false);

    await used.loadAfter();
    for (final other in [
      used,
      db.chat('sent DESC'),
      db.pager(chatSql(), [2], key: 'id', pageSize: 10, maxRows: 30),
      db.pager(chatSql(), [1], key: 'id'),
      (await openChat(0)).chat(),
    ]) {
      expect((other as ListPager).takeOver(first), false);
    }
  });

  test('parameters have equal bytes just if they bind the same values', () {
    List<int> bytes(Object value) => parameterBytes({'a': 1, 'b': value});
    expect(
      bytes(InList([1, 2])),
      parameterBytes({
        'b': InList([1, 2]),
        'a': true,
      }),
    );
    expect('${bytes(InList([1, 2]))}' == '${bytes(InList([1, 3]))}', false);
  });
}
