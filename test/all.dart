/// Runs the Dart tests: `dart run test/all.dart [part of a test's name]...`
///
/// It compiles every `_test.dart` file outside `web/` into one program, and
/// hands the files, one at a time, to a process of that program on each core.
library;

import 'dart:collection';
import 'dart:io';
import 'dart:math';

import 'support/files.dart';
import 'support/runner.dart';
import 'support/suites.dart';
import 'support/workers.dart';

/// Some tests start processes and threads of their own, or need much memory.
const int _mostWorkers = 4;

Future<void> main(List<String> filters) async {
  final suites = findSuites().where((suite) => !suite.startsWith('web/'));
  final folder = Directory(projectPath('.dart_tool')).createTempSync('tests_');
  final (queue, totals) = (Queue.of(suites), Totals());
  try {
    final program = await _compile(suites, folder);
    await Future.wait([
      for (var i = 0; i < min(Platform.numberOfProcessors, _mostWorkers); i++)
        runInWorker([...program, ...filters], queue, totals),
    ]);
  } finally {
    folder.deleteSync(recursive: true);
  }
  await totals.conclude(filters);
}

/// Gives the arguments with which `dart` runs the compiled [suites].
Future<List<String>> _compile(Iterable<String> suites, Directory folder) async {
  final source = File('${folder.path}/tests.dart')
    ..writeAsStringSync(
      programOf(
        suites,
        'support/workers.dart',
        'serveSuites(suites, arguments)',
      ),
    );
  final kernel = '${folder.path}/tests.dill';
  // Unlike `dart compile kernel`, this records where the native library is.
  final result = await Process.run(Platform.resolvedExecutable, [
    ...Platform.executableArguments.where((it) => it.startsWith('-D')),
    ...['--snapshot-kind=kernel', '--snapshot=$kernel', source.path],
  ]);
  if (result.exitCode != 0) {
    throw StateError('The tests do not compile:\n${result.stderr}');
  }
  return [
    '--packages=${projectPath('.dart_tool/package_config.json')}',
    kernel,
  ];
}
