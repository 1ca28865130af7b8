/// A long run of the oracle: `dart run test/oracle/run.dart [patching] STEPS [SEED]`.
///
/// Worlds take the seeds from SEED up. To repeat one that failed, pass 1 and its
/// seed. Those of the seeds 19, 39, 59 and so on have large tables. With
/// `patching`, all have tables and queries that are fit to be patched. The last
/// line ends with the share of runs that were patches.
library;

import 'dart:io';

import '../support/expect.dart';
import 'patching/scene.dart';
import 'scene.dart';
import 'world.dart';

Future<void> main(List<String> arguments) async {
  final isPatching = arguments.firstOrNull == 'patching';
  final numbers = arguments.skip(isPatching ? 1 : 0);
  final (steps, firstSeed) = switch (numbers.map(int.tryParse).toList()) {
    [final steps?] => (steps, 0),
    [final steps?, final seed?] => (steps, seed),
    _ => (0, 0),
  };
  if (steps <= 0) {
    stderr.writeln(
      'Usage: dart run test/oracle/run.dart [patching] STEPS [SEED]',
    );
    exit(2);
  }
  final tally = Tally();
  try {
    for (var seed = firstSeed; tally.steps < steps; seed++) {
      await runWorld(
        seed,
        tally,
        isPatching ? PatchingScene.new : NarrowingScene.new,
      );
      if ((seed - firstSeed) % 20 == 19) stderr.writeln(tally);
    }
    stdout.writeln('Passed $tally');
  } on TestFailure catch (failure) {
    stdout.writeln('$failure\nFailed after $tally');
    exitCode = 1;
  }
}
