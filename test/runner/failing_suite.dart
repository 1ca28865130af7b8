/// A suite with one test for each way to end, run by `runner_test.dart`.
library;

import 'dart:async';
import 'dart:io';

import '../support/expect.dart';
import '../support/runner.dart';

Future<void> main(List<String> filters) {
  test('passes', () => expect(1, 1));
  test('mismatch', () {
    addTearDown(() => stdout.writeln('second tear-down'));
    addTearDown(() => stdout.writeln('first tear-down'));
    expect(1, 2);
  });
  test('uncaught', () async {
    Timer.run(() => throw StateError('stray'));
    await Future<void>.delayed(Duration.zero);
  });
  test('hangs', () => Completer<void>().future, timeout: Duration.zero);
  group('absent', () => test('data', () => fail('ran')), skip: 'no data');
  return runTests(filters);
}
