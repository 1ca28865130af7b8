/// The differential test with other seeds:
/// `dart run test/differential/run.dart SEED... [SETTING]`.
library;

import 'dart:io';

import '../support/support.dart';
import 'differential_test.dart';
import 'steps.dart';

Future<void> main(List<String> arguments) {
  final seeds = arguments.map(int.tryParse).nonNulls;
  if (seeds.isEmpty) {
    final settings = Setting.values.map((setting) => setting.name).join('|');
    stderr.writeln(
      'Usage: dart run test/differential/run.dart SEED... [$settings]',
    );
    exit(2);
  }
  seeds.forEach(declareTests);
  return runTests([...arguments.where((word) => int.tryParse(word) == null)]);
}
