/// The benchmark, which `tool/bench` builds and runs. The same program is
/// livelite's driver, and starts itself once for each measurement.
library;

import 'dart:convert';
import 'dart:io';

import 'driver.dart';
import 'livelite/livelite_driver.dart';
import 'report/chart.dart';
import 'report/markdown.dart';
import 'report/results.dart';
import 'runner/child.dart';
import 'runner/options.dart';
import 'runner/plan.dart';
import 'runner/runner.dart';

Future<void> main(List<String> arguments) async {
  if (arguments case ['--lane' || '--describe', ...]) {
    await serve(const LiveliteDriver(), arguments, lanes: allLanes);
  }
  try {
    await _run(Options.parse(arguments));
  } on FormatException catch (error) {
    _stop('${error.message}. See tool/bench --help.');
  } on FileSystemException catch (error) {
    _stop('${error.message}: ${error.path}');
  } on ChildFailure catch (failure) {
    _stop('--against needs a driver: ${failure.message}');
  }
}

Future<void> _run(Options options) async {
  if (options.help) return print(usage);
  if (options.list) {
    return namesByGroup.forEach(
      (group, names) => print('$group: ${names.join(' ')}\n'),
    );
  }
  final results = switch (options.from) {
    final path? => _load(path),
    null => await _measure(options),
  };
  final report = Report(results);
  print(report.summary);
  if (options.only.isNotEmpty) print(report.details);
  if (report.shortfalls.isNotEmpty) {
    stderr.writeln('Short of its target: ${report.shortfalls.join(', ')}');
  }
  if (options.from == null) _save(results, report, options.out);
  if (options.chart case final path?) _write(path, drawChart(results));
  // A missed target is a finding. Only a wrong result or a crash is an error.
  if (results.outcomes.values.any((outcome) => outcome.failure != null)) {
    exitCode = 1;
  }
}

Future<Results> _measure(Options options) {
  for (final pattern in options.only) {
    if (plan([pattern]).isEmpty) {
      _stop('No name matches ${pattern.pattern}. See tool/bench --list.');
    }
  }
  return Runner.run(options, plan(options.only));
}

Results _load(String path) {
  final text = File(path).readAsStringSync();
  if (!text.startsWith('{') || !text.contains('"outcomes"')) {
    _stop('$path holds no results of this benchmark.');
  }
  return Results.fromJson(jsonDecode(text) as Map<String, Object?>);
}

/// Names the files by the time, so that no run overwrites another.
void _save(Results results, Report report, String folder) {
  final time = '${DateTime.now()}'.split('.').first;
  final stem = '$folder/${time.replaceAll(RegExp('[ :]'), '-')}';
  _write('$stem.json', const JsonEncoder.withIndent(' ').convert(results));
  _write('$stem.md', '${report.summary}\n${report.details}');
}

void _write(String path, String text) {
  File(path)
    ..createSync(recursive: true)
    ..writeAsStringSync(text);
  stderr.writeln('Wrote $path');
}

Never _stop(String message) {
  stderr.writeln(message);
  exit(64);
}
