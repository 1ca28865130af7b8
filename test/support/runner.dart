/// A small test runner in the shape of `package:test`.
library;

import 'dart:async';
import 'dart:io';

import 'watchdog.dart';

const Duration _defaultTimeout = Duration(seconds: 20);
const Duration _tearDownTimeout = Duration(seconds: 10);

typedef _Test = ({
  String name,
  FutureOr<void> Function() body,
  String? skip,
  Duration timeout,
});

final List<_Test> _tests = [];
List<String> _groupNames = const [];
String? _groupSkip;

/// Declares the tests of [body] under [name]. [skip] is a reason to skip them.
void group(String name, void Function() body, {String? skip}) {
  final (outerNames, outerSkip) = (_groupNames, _groupSkip);
  _groupNames = [...outerNames, name];
  _groupSkip = skip ?? outerSkip;
  body();
  _groupNames = outerNames;
  _groupSkip = outerSkip;
}

/// Declares a test. It fails if [body] throws, leaves an uncaught asynchronous
/// error, or outlasts [timeout]. [skip] is a reason to skip it.
void test(
  String name,
  FutureOr<void> Function() body, {
  String? skip,
  Duration timeout = _defaultTimeout,
}) {
  _tests.add((
    name: [..._groupNames, name].join(': '),
    body: body,
    skip: skip ?? _groupSkip,
    timeout: timeout,
  ));
}

/// Runs [callback] when the current test ends, before those added earlier.
void addTearDown(FutureOr<void> Function() callback) {
  final run = Zone.current[_Run] as _Run?;
  if (run == null) throw StateError('addTearDown works only inside a test.');
  run.tearDowns.add(callback);
}

/// Runs the declared tests whose names contain every one of [filters], prints
/// the totals, and ends the process: with 0 only if some ran and none failed.
Future<Never> runTests(List<String> filters) async {
  final watchdog = await Watchdog.start();
  final runs = <_Run>[];
  var skipped = 0;
  for (final test in _tests.where((t) => filters.every(t.name.contains))) {
    if (test.skip case final reason?) {
      skipped++;
      stdout.writeln('skip ${test.name} ($reason)');
      continue;
    }
    watchdog.watch(test.name, test.timeout + _tearDownTimeout * 3);
    final run = _Run(test);
    runs.add(run);
    await run.complete();
  }

  final failed = runs.where((run) => run.failed).toList();
  if (failed.isNotEmpty) stdout.writeln('\nFailed:');
  for (final run in failed) {
    stdout.writeln('  ${run.test.name}');
  }
  final noneMatched = runs.isEmpty && skipped == 0;
  if (noneMatched) stdout.writeln('No test name contains $filters.');
  stdout.writeln(
    '${runs.length - failed.length} passed, ${failed.length} failed'
    '${skipped > 0 ? ', $skipped skipped' : ''}',
  );
  await stdout.flush();
  // A test that timed out may have left ports open.
  exit(failed.isEmpty && !noneMatched ? 0 : 1);
}

final class _Run {
  _Run(this.test);

  final _Test test;
  final List<FutureOr<void> Function()> tearDowns = [];
  bool failed = false;

  /// Ends the body's wait, also when an error escapes it.
  final Completer<void> _bodyEnded = Completer();

  /// One zone for the body and the tear-downs, since errors do not cross zones.
  /// An error that it raises late still fails this test, not a later one.
  late final Zone _zone = runZonedGuarded(() => Zone.current, (error, trace) {
    _report(error, trace);
    if (!_bodyEnded.isCompleted) _bodyEnded.complete();
  }, zoneValues: {_Run: this})!;

  Future<void> complete() async {
    final clock = Stopwatch()..start();
    await _guard(test.body, test.timeout, _bodyEnded);
    while (tearDowns.isNotEmpty) {
      await _guard(tearDowns.removeLast(), _tearDownTimeout, Completer());
    }
    if (failed) return;
    final slow = clock.elapsedMilliseconds >= 1000;
    stdout.writeln(
      'ok   ${test.name}${slow ? ' (${clock.elapsedMilliseconds} ms)' : ''}',
    );
  }

  /// Runs [step], and completes [ended] when it ends, fails or times out.
  Future<void> _guard(
    FutureOr<void> Function() step,
    Duration limit,
    Completer<void> ended,
  ) {
    void end() => ended.isCompleted ? null : ended.complete();
    final timer = Timer(limit, () {
      _report('Timed out after ${limit.inMilliseconds} ms.', StackTrace.empty);
      end();
    });
    _zone.run(() {
      unawaited(
        Future<void>.sync(
          step,
        ).then((_) {}, onError: _report).whenComplete(end),
      );
    });
    return ended.future.whenComplete(timer.cancel);
  }

  void _report(Object error, StackTrace trace) {
    failed = true;
    final frames = '$trace'
        .split('\n')
        .where((line) => line.startsWith('#'))
        .where((line) => !line.contains(RegExp(r'\(dart:|support/runner')))
        .take(8);
    stdout.writeln('FAIL ${test.name}');
    for (final line in [...'$error'.split('\n'), ...frames]) {
      stdout.writeln('     $line');
    }
  }
}
