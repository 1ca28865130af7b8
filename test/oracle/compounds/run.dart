/// A long run of the ledger's oracle: `dart run test/oracle/compounds/run.dart claims|worlds COUNT [SEED]`.
///
/// It takes COUNT seeds from SEED up, and goes on past those that fail.
library;

import 'dart:io';

import '../../support/expect.dart';
import '../world.dart';
import 'claims.dart';
import 'queries.dart';
import 'scene.dart';

Future<void> main(List<String> arguments) async {
  final [kind, count, first, ...] = [...arguments, '0'];
  final (tally, patches) = (Tally(), <LedgerShape, int>{});
  for (
    var seed = int.parse(first);
    seed < int.parse(first) + int.parse(count);
    seed++
  ) {
    try {
      await (kind == 'claims'
          ? checkClaims(seed, patches)
          : runWorld(seed, tally, LedgerScene.new));
    } on TestFailure catch (failure) {
      stdout.writeln('$failure\n');
      exitCode = 1;
    }
  }
  stdout.writeln(kind == 'claims' ? 'Patches: $patches' : tally);
}
