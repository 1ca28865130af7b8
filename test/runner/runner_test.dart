import 'dart:async';
import 'dart:collection';

import '../support/expect.dart';
import '../support/files.dart';
import '../support/matchers.dart';
import '../support/processes.dart';
import '../support/recorder.dart';
import '../support/runner.dart';
import '../support/workers.dart';

const _suite = 'test/runner/failing_suite.dart';

void main() {
  final fails = throwsA(isA<TestFailure>());

  test('reports every way to fail, tears down, and exits with 1', () async {
    final child = await Child.dart(_suite, []);
    await child.lines.done();
    expect(child.lines.values.where((line) => !line.startsWith(' ')), [
      'ok   passes',
      'FAIL mismatch',
      'first tear-down',
      'second tear-down',
      'FAIL uncaught',
      'FAIL hangs',
      'skip absent: data (no data)',
      '',
      'Failed:',
      '1 passed, 3 failed, 1 skipped',
    ]);
    expect(await child.process.exitCode, 1);
  });

  test('runs only the tests that match a filter', () async {
    final child = await Child.dart(_suite, ['pass']);
    expect(await child.output(), ['ok   passes', '1 passed, 0 failed']);
  });

  test('a worker that dies fails its suite, and another goes on', () async {
    final (lines, totals, original) = (<String>[], Totals(), printLine);
    printLine = lines.add;
    await runInWorker(
      [projectPath('test/runner/crashing_suites.dart')],
      Queue.of(['mixed', 'crashing', 'later']),
      totals,
    ).whenComplete(() => printLine = original);
    expect((totals.passed, totals.skipped), (2, 1));
    expect(totals.failed, ['mixed: fails', 'crashing']);
    expect(lines.where((line) => !line.startsWith(' ')), [
      'ok   mixed: passes',
      'FAIL mixed: fails',
      'skip mixed: skips (no data)',
      'FAIL crashing\n     Its process ended with 0.',
      'ok   later: passes',
    ]);
  });

  test('equality is deep and strict', () {
    expect({'a': Iterable<int>.generate(2)}, {'a': hasLength(2)});
    for (final (actual, expected) in <(Object?, Object?)>[
      (1, 1.0),
      ([1], [1, 2]),
      ([1, 2], [1]),
      ([1, 2], [2, 1]),
      ({'a': null}, {'b': null}),
      ({1, 2}, {1, 3}),
      (null, isEmpty),
    ]) {
      expect(() => expect(actual, expected), fails);
    }
  });

  test('a missing or different error fails', () async {
    expect(() => expect(() => 1, throwsStateError), fails);
    await expectLater(expectLater(Future.value(1), throwsStateError), fails);
    await expectLater(
      expectLater(Future<void>.error(ArgumentError()), throwsStateError),
      fails,
    );
  });

  test('a stream may skip states, but not reorder or invent them', () async {
    Future<void> check(List<int> values) =>
        Recorder(Stream.fromIterable(values)).passesThrough([1, 2, 3, 4]);
    await check([1, 3, 4]);
    await expectLater(check([2, 1, 4]), fails);
    await expectLater(check([1, 1, 4]), fails);
    await expectLater(check([1, 9, 4]), fails);
    await expectLater(check([1, 2, 3]), fails);
  });
}
