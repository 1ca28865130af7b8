import '../../support/support.dart';
import '../driver/app.dart';

const _withoutSuspending =
    'delete WebAssembly.Suspending; delete WebAssembly.promising';

Future<Object?> _limited(Page tab, String sql, int milliseconds) =>
    tab.perform(['column', sql, milliseconds]);

void main() {
  for (final (name, prelude) in [
    ('as it is', ''),
    ('by bells', _withoutSuspending),
  ]) {
    tabTest('a browser cancels the queries of every tab, $name', (site) async {
      site.prelude = prelude;
      for (final tab in [await site.openApp(), await site.openApp()]) {
        for (var round = 0; round < 2; round++) {
          await expectLater(
            _limited(tab, endlessQuery, 100),
            throwsInPage('QueryCancelledException'),
          );
          // This would wait for a query that still ran, and it uses a bell again.
          final count = 'SELECT count(*) FROM (${countTo(300000)})';
          expect(await _limited(tab, count, 60000), [300000]);
        }
      }
    });

    tabTest("a follower's limited query ends with its tab, $name", (
      site,
    ) async {
      site.prelude = prelude;
      final (leader, follower) = (await site.openApp(), await site.openApp());
      _limited(follower, endlessQuery, 600000).ignore();
      await follower.evaluate('new Promise((go) => setTimeout(go))');
      await follower.close();
      await leader.insert(1);
    });
  }

  tabTest('where a policy forbids blob:, no bell rings by itself', (
    site,
  ) async {
    site
      ..prelude = _withoutSuspending
      // The tests' own page needs `eval`, which covers WebAssembly.
      ..policy = "default-src 'self'; script-src 'self' 'unsafe-eval'";
    final tab = await site.openApp();
    final slow = 'SELECT count(*) FROM (${countTo(2000000)})';
    expect(await _limited(tab, slow, 60000), [2000000]);
    // The caller gives up, though the statement runs on.
    await expectLater(
      _limited(tab, slow, 1),
      throwsInPage('QueryCancelledException'),
    );
    await tab.insert(1);
  });

  tabTest('by bells, the tests of limits pass too', (site) async {
    site.prelude = _withoutSuspending;
    final tab = await site.open();
    final tests = (await tab.perform(['tests']))! as List;
    final outcomes = [
      for (final (index, test) in tests.indexed)
        if ('${test[0]}'.startsWith('lifetime/limited') && test[1] == null)
          (await tab.perform(['test', index]) as Map)['failed'],
    ];
    expect(outcomes, allOf([isNotEmpty, everyElement(false)]));
  });
}
