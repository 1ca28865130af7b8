/// A long check of `explainStream`: `dart run test/oracle/compounds/run_claims.dart COUNT [SEED]`.
///
/// It takes COUNT seeds from SEED up, and goes on past those that fail.
library;

import 'dart:io';

import '../../support/expect.dart';
import 'claims.dart';
import 'queries.dart';

Future<void> main(List<String> arguments) async {
  final [count, first, ...] = [...arguments.map(int.parse), 0];
  final patches = <CompoundShape, int>{};
  for (var seed = first; seed < first + count; seed++) {
    try {
      await checkClaims(seed, patches);
    } on TestFailure catch (failure) {
      stdout.writeln('$failure\n');
      exitCode = 1;
    }
  }
  stdout.writeln('Patches: $patches');
}
