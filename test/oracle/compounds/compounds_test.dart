import '../../support/support.dart';
import '../world.dart';
import 'claims.dart';
import 'queries.dart';
import 'scene.dart';

void main() {
  test(
    'queries of queries emit committed states, in order',
    timeout: const Duration(minutes: 3),
    () async {
      final tally = Tally();
      for (var seed = 0; seed < (isBrowser ? 1 : 3); seed++) {
        await runWorld(seed, tally, CompoundsScene.new);
      }
      expect(tally.writes, greaterThan(tally.failedWrites * 2));
      expect(tally.patches, greaterThan(tally.runs ~/ 3));
    },
  );

  test(
    'a query that explainStream calls patched is, for writes to each table',
    timeout: const Duration(minutes: 3),
    () async {
      final patches = <CompoundShape, int>{};
      for (var seed = 0; seed < 5; seed++) {
        await checkClaims(seed, patches);
      }
      expect(
        patches.values.where((count) => count == 0),
        isEmpty,
        reason: '$patches',
      );
    },
  );
}
