import 'dart:math';

import '../../support/support.dart';
import '../driver/app.dart';

void main() {
  tabTest(
    '200 kills of the worker lose no write, and repeat none',
    timeout: const Duration(minutes: 6),
    (site) async {
      final (tabs, random) = (
        [await site.openApp(), await site.openApp()],
        Random(1),
      );
      await tabs.first.execute('CREATE TABLE log(tab, n, ballast)');
      await tabs.first.execute('CREATE INDEX by_n ON log(tab, n)');
      for (final (index, tab) in tabs.indexed) {
        await tab.perform(['startWriting', '$index']);
      }
      for (var kills = 0; kills < 200;) {
        for (final tab in tabs) {
          final lock = await tab.evaluate('leaderLock()');
          if (lock == null) continue;
          // A worker is ended between tasks, so only a trap strikes in a commit.
          final kill = kills++ % 4 == 0
              ? 'killWorker()'
              : 'trapIn(${1 + random.nextInt(120)})';
          await tab.evaluate(
            "$kill, navigator.locks.request('$lock', {mode: 'shared'}, () => {})",
          );
          break;
        }
        await tabs[kills % 2].column();
      }

      for (final (index, tab) in tabs.indexed) {
        final outcomes = (await tab.perform(['stopWriting']))! as List;
        final rows = List.filled(outcomes.length, 0);
        for (final n
            in await tab.column("SELECT n FROM log WHERE tab = '$index'")
                as List) {
          rows[n as int]++;
        }
        for (final (n, outcome) in outcomes.cast<String>().indexed) {
          expect(rows[n], reason: 'write $n: $outcome', switch (outcome) {
            'done' => 3,
            _ when outcome.contains('outcome is unknown') => anyOf([0, 3]),
            _
                when outcome.contains(
                  RegExp('changed nothing|again and again'),
                ) =>
              0,
            _ => fail(outcome),
          });
        }
        expect(
          outcomes.where((it) => it == 'done'),
          hasLength(greaterThan(100)),
        );
        expect(
          outcomes.where((it) => it != 'done'),
          hasLength(greaterThan(100)),
        );
      }
      await tabs.first.expectWhole();
    },
  );
}
