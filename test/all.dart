/// Runs the Dart tests: `dart run test/all.dart [part of a test's name]...`
library;

import 'dart:io';

import 'runner/runner_test.dart' as runner;
import 'support/expect.dart';
import 'support/files.dart';
import 'support/matchers.dart';
import 'support/runner.dart';

/// Each test file, by its path under `test/` less `_test.dart`.
const Map<String, void Function()> _suites = {'runner/runner': runner.main};

Future<void> main(List<String> filters) {
  test('all.dart lists every test file', () {
    const suffix = '_test.dart';
    final root = projectRoot.resolve('test/');
    final unlisted = Directory.fromUri(root)
        .listSync(recursive: true)
        .map((file) => file.uri.path.substring(root.path.length))
        .where((path) => path.endsWith(suffix))
        .where((path) => !_suites.containsKey(path.replaceFirst(suffix, '')));
    expect(unlisted, isEmpty);
  });
  _suites.forEach(group);
  return runTests(filters);
}
