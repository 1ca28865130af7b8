import '../../support/support.dart';
import '../driver/app.dart';

void main() {
  for (final key in [null, 'secret']) {
    tabTest('a reload keeps what was committed, key: $key', (site) async {
      final tab = await site.openApp(key: key);
      for (final value in [1, 2]) {
        await tab.insert(value);
        await tab.beginInsert(99);
        await tab.load();
        await tab.openDatabase(key: key);
      }
      expect(await tab.column(), [1, 2]);
      await tab.expectWhole();
    });
  }

  tabTest("tabs wake each other's streams", (site) async {
    final tabs = [for (var i = 0; i < 3; i++) await site.openApp()];
    final streams = [for (final tab in tabs) await tab.follow()];
    for (final (index, tab) in tabs.indexed) {
      await tab.insert(index);
      for (final stream in streams) {
        expect(await stream.next(), List.generate(index + 1, (n) => n));
      }
    }
    expect([for (final tab in tabs) await tab.leads], [true, false, false]);
  });

  tabTest('tabs that start together elect one leader', (site) async {
    final tabs = [for (var i = 0; i < 3; i++) await site.open()];
    await Future.wait(tabs.map((tab) => tab.openDatabase()));
    final leads = await Future.wait(tabs.map((tab) => tab.leads));
    expect(leads.where((it) => it), hasLength(1));
  });

  tabTest('calls that waited for the worker to start all run', (site) async {
    final tab = await site.open();
    await Future.wait([
      for (var i = 0; i < 3; i++) tab.perform(['delete', '$i.db']),
    ]);
    expect(await tab.leads, isTrue);
  });

  tabTest('a live query ends with its tab', (site) async {
    final (leader, follower) = (await site.openApp(), await site.openApp());
    await follower.perform(['listen', 'endless', 'rows', endlessQuery]);
    await follower.evaluate('new Promise((go) => setTimeout(go))');
    await follower.close();
    await leader.insert(1);
  });

  tabTest("local time is the browser's", (site) async {
    // Ahead by 5:30 from the year 2000 on, and behind by an hour before.
    site.prelude = '''
      Date.prototype.getTimezoneOffset = function () {
        return this.getUTCFullYear() < 2000 ? 60 : -330;
      }''';
    final times = await (await site.openApp()).column('''
      SELECT datetime('1999-06-01', 'localtime')
      UNION ALL SELECT datetime('2020-12-31 20:00', 'localtime')
      UNION ALL SELECT datetime('2020-06-01', 'utc')''');
    expect(times, [
      '1999-05-31 23:00:00',
      '2021-01-01 01:30:00',
      '2020-05-31 18:30:00',
    ]);
  });

  tabTest('a large result reaches a follower', (site) async {
    await site.openApp();
    final rows = await (await site.openApp()).column(countTo(200000));
    expect(rows, Iterable.generate(200000, (n) => n + 1));
  });

  tabTest('a follower that closes in a transaction rolls back', (site) async {
    final (leader, follower) = (await site.openApp(), await site.openApp());
    await follower.beginInsert(99);
    final waiting = leader.insert(1);
    await follower.close();
    await waiting;
    expect(await leader.column(), [1]);
    await leader.perform(['close']);
    await leader.perform(['delete', 'a.db']);
  });

  tabTest('so does one that freezes, and it is told', (site) async {
    final (leader, follower) = (await site.openApp(), await site.openApp());
    final stream = await follower.follow();
    await follower.beginInsert(99);
    await follower.freeze();
    await leader.insert(1);
    await follower.thaw();
    expect(await stream.next(), [1]);
    await expectLater(
      follower.perform(['commit']),
      throwsInPage('changed nothing'),
    );
  });

  tabTest("another tab's database cannot be deleted", (site) async {
    final (leader, follower) = (await site.openApp(), await site.openApp());
    await leader.perform(['close']);
    await expectLater(
      leader.perform(['delete', 'a.db']),
      throwsInPage('is open'),
    );
    await follower.insert(1);
  });
}
