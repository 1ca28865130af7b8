import '../../support/support.dart';
import '../driver/app.dart';

/// Declares a test in a browser that passes for Safari, and whose tabs start out visible.
void _safariTest(String name, Future<void> Function(Site site) body) =>
    tabTest(name, (site) {
      site.prelude = '''
        Object.defineProperty(navigator, 'userAgent', {value: 'AppleWebKit/605.1.15'});
        self.addEventListener('DOMContentLoaded', () => pretendToBe('visible'))''';
      return body(site);
    });

extension on Page {
  Future<void> show() => evaluate("pretendToBe('visible')");
  Future<void> hide() => evaluate("pretendToBe('hidden')");

  /// Hides the only tab, and waits until it has let go of the files.
  Future<void> rest() async {
    await hide();
    await evaluate("navigator.locks.request('livelite:engine', () => {})");
  }

  /// Waits until its worker no longer leads.
  Future<void> yieldLead() async {
    final lock = await evaluate('leaderLock()');
    await hide();
    await evaluate(
      "navigator.locks.request('$lock', {mode: 'shared'}, () => {})",
    );
  }
}

void main() {
  _safariTest('a lone tab rests, and loses nothing of its state', (site) async {
    final tab = await site.openApp();
    await tab.execute('CREATE TEMP TABLE kept AS SELECT 7');
    final stream = await tab.follow();
    await tab.beginInsert(1);
    await tab.rest();
    await tab.perform(['inTransaction', 'INSERT INTO t VALUES (2)']);
    await tab.rest();
    await tab.show();
    await tab.perform(['commit']);
    expect(await stream.next(), [1, 2]);
    expect(await tab.column('SELECT * FROM kept'), [7]);
    await tab.expectWhole();
  });

  _safariTest('the engine goes to whichever tab is visible', (site) async {
    final tabs = [for (var i = 0; i < 3; i++) await site.openApp(key: 'k')];
    await Future.wait([for (final tab in tabs.skip(1)) tab.hide()]);
    final streams = [for (final tab in tabs) await tab.follow('diffs')];
    for (var turn = 1; turn <= 4; turn++) {
      final (last, next) = (tabs[(turn - 1) % 3], tabs[turn % 3]);
      await next.show();
      await last.yieldLead();
      await next.insert(turn);
      expect(await next.leads, isTrue);
      for (final stream in streams) {
        expect(await stream.next(), List.generate(turn, (n) => n + 1));
      }
    }
  });

  _safariTest('a tab that starts hidden takes nothing over', (site) async {
    final (leader, hidden) = (await site.openApp(), await site.open());
    await leader.beginInsert(1);
    await leader.rest();
    await hidden.hide();
    await hidden.openDatabase();
    await leader.perform(['commit']);
    expect(await hidden.column(), [1]);
    expect(await hidden.leads, isFalse);
  });

  _safariTest('a visible tab that never pauses takes over too', (site) async {
    final (leader, busy) = (await site.openApp(), await site.openApp());
    await busy.execute('CREATE TABLE log(writer, n, ballast)');
    await busy.perform(['startWriting', 'busy']);
    await leader.yieldLead();
    final outcomes = await busy.perform(['stopWriting']) as List;
    final stored =
        await busy.column('SELECT n FROM log GROUP BY n HAVING count(*) = 3')
            as List;
    final done = [
      for (final (n, it) in outcomes.indexed)
        if (it == 'done') n,
    ];
    expect(done, isNotEmpty);
    expect(done.toSet().difference(stored.toSet()), isEmpty);
    expect(await busy.column('SELECT count(*) FROM log'), [stored.length * 3]);
  });

  for (final isGone in [false, true]) {
    final fate = isGone ? 'has come and gone' : 'has taken over';
    _safariTest('a suspended leader wakes when another $fate', (site) async {
      final sleeper = await site.openApp();
      await sleeper.insert(1);
      final stream = await sleeper.follow();
      await sleeper.rest();
      await sleeper.evaluate('sleepAtGate()');
      final wake = await site.atGate;
      // It finds this before any news, and its cache would have an answer.
      final read = sleeper.column();

      final other = await site.openApp();
      await other.insert(2);
      await other.execute('VACUUM');
      if (isGone) await other.close();
      wake();
      expect(await read, [1, 2]);
      await sleeper.insert(3);
      await stream.reaches([1, 2, 3]);
      await sleeper.expectWhole();
    });
  }

  _safariTest('storage that is evicted in a rest is not used again', (
    site,
  ) async {
    final tab = await site.openApp();
    await tab.insert(1);
    await tab.rest();
    await tab.evaluate('''
      navigator.locks.request('livelite:engine', async () => {
        const root = await navigator.storage.getDirectory();
        await root.removeEntry('livelite', {recursive: true});
      })''');
    await expectLater(tab.column(), throwsInPage('was deleted'));
    await tab.openDatabase();
    expect(await tab.column('SELECT name FROM sqlite_schema'), isEmpty);
  });
}
