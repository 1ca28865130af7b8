/// Runs suites in other processes. Both ends are here.
///
/// A worker reads the name of a suite from its input, and runs it. It ends its
/// report of that suite with a line that holds the totals.
library;

import 'dart:async';
import 'dart:collection';
import 'dart:convert';
import 'dart:io';

import 'runner.dart';
import 'watchdog.dart';

const String _totalsMark = '#totals ';

Stream<String> _lines(Stream<List<int>> bytes) => bytes
    .transform(const Utf8Decoder(allowMalformed: true))
    .transform(const LineSplitter());

/// Is a worker until its input ends. It runs the tests that match [filters].
Future<Never> serveSuites(
  Map<String, void Function()> suites,
  List<String> filters,
) async {
  final watchdog = await Watchdog.start();
  await for (final name in _lines(stdin)) {
    declaredTests.clear();
    group(name, suites[name]!);
    final totals = await runDeclared(filters, watchdog);
    printLine('$_totalsMark${jsonEncode(totals)}');
  }
  await stdout.flush();
  // A test that timed out may have left ports open.
  exit(0);
}

/// Has a worker run suites from [queue] until that is empty, and adds to
/// [totals]. `dart` starts the worker with [arguments].
///
/// A suite's report is printed whole, so that those of two workers never mix.
/// If the worker dies, its suite fails, and a new worker takes the next.
Future<void> runInWorker(
  List<String> arguments,
  Queue<String> queue,
  Totals totals,
) async {
  while (queue.isNotEmpty) {
    final worker = await Process.start(Platform.resolvedExecutable, arguments);
    // A worker that has died is noticed by the end of its output.
    worker.stdin.done.ignore();
    final report = <String>[];
    final errors = _lines(worker.stderr).forEach(report.add);
    String? suite;
    void advance() {
      report
        ..forEach(printLine)
        ..clear();
      suite = queue.isEmpty ? null : queue.removeFirst();
      suite == null
          ? worker.stdin.close().ignore()
          : worker.stdin.writeln(suite);
    }

    advance();
    await for (final line in _lines(worker.stdout)) {
      if (line.startsWith(_totalsMark)) {
        totals.addJson(jsonDecode(line.substring(_totalsMark.length)));
        advance();
      } else {
        report.add(line);
      }
    }
    await errors;
    report.forEach(printLine);
    final code = await worker.exitCode;
    if (suite != null || code != 0) {
      final name = suite ?? 'the end of a worker';
      printLine('FAIL $name\n     Its process ended with $code.');
      totals.failed.add(name);
    }
  }
}
