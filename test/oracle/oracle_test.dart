import '../support/support.dart';
import 'world.dart';

void main() {
  test(
    'streams emit committed states, in order, and end on the last',
    timeout: const Duration(minutes: 2),
    () async {
      final tally = Tally();
      for (var seed = 0; seed < 12; seed++) {
        await runWorld(seed, tally);
      }
      // A generator whose statements all fail, or match nothing, proves nothing.
      expect(tally.writes, greaterThan(tally.failedWrites * 2));
      expect(tally.emissions, greaterThan(tally.steps ~/ 4));
    },
  );
}
