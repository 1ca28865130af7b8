/// Runs a workload in the `sqlite3` shell, and keeps what that gave.
library;

import 'dart:convert';
import 'dart:io';
import 'dart:typed_data';

import '../oracle/dice.dart' show literal;
import '../support/support.dart';
import 'steps.dart';
import 'workload.dart';

/// What the shell gave. It is kept in a folder, for other processes to read.
final class Answer {
  Answer(this.folder);

  final String folder;

  File get _stepsFile => File('$folder/steps.json');

  /// The lines of each step, in the order of [flatten].
  late final List<List<String>> steps = [
    for (final lines in jsonDecode(_stepsFile.readAsStringSync()) as List)
      (lines as List).cast(),
  ];

  /// The final rows of one of [tableQueries], a line each.
  Uint8List table(String name) => File('$folder/$name.txt').readAsBytesSync();
}

/// Runs [steps] in the shell.
Future<Answer> askShell(List<Step> steps, Setting setting) async {
  final answer = Answer(tempFolder().path);
  final input = _Input(setting)..addAll(steps, 0);
  for (final MapEntry(key: table, value: sql) in tableQueries.entries) {
    input.lines.addAll([".once '${answer.folder}/$table.txt'", '$sql;']);
  }
  final shell = await Process.start('sqlite3', [
    '-batch',
    '-init',
    '/dev/null',
    '${answer.folder}/stock.db',
  ]);
  addTearDown(shell.kill);
  Future<List<String>> linesOf(Stream<List<int>> bytes) =>
      bytes.transform(utf8.decoder).transform(const LineSplitter()).toList();
  final (output, errors) = (linesOf(shell.stdout), linesOf(shell.stderr));
  shell.stdin.writeAll(input.lines, '\n');
  await shell.stdin.close();
  final lines = input.read(await output, await errors);
  expect(await shell.exitCode, (await errors).isEmpty ? 0 : 1);

  final all = flatten(steps).toList();
  for (final step in all) {
    expect(
      lines[step]?.any(isErrorLine) ?? false,
      step.fails,
      reason: 'In the shell, "${step.name}" does not end as it is written to.',
    );
  }
  answer._stepsFile.writeAsStringSync(
    jsonEncode([for (final step in all) lines[step] ?? []]),
  );
  return answer;
}

/// The shell's input. It has no conditions, but an error skips the rest of its line.
final class _Input {
  _Input(Setting setting)
    : lines = [
        'PRAGMA foreign_keys = ${setting != Setting.migrations};',
        // These two only save time.
        'PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;',
      ];

  final List<String> lines;

  /// The steps to which lines belong, by the line's number.
  final Map<int, Step> _owners = {};

  void addAll(List<Step> steps, int depth) {
    for (final step in steps) {
      _add(step, depth);
    }
  }

  void _add(Step step, int depth) {
    const count = 'SELECT changes();';
    final name = 's$depth';
    // After a release, there is only a new and empty savepoint to undo.
    final keep = 'RELEASE $name; SAVEPOINT $name;';
    final undo = 'ROLLBACK TO $name; RELEASE $name;';
    switch (step) {
      case Statement(:final sql):
        _ask(step, '$sql; $count');
      case Script(:final sql) || Query(:final sql):
        _ask(step, '${sql.replaceAll('\n', ' ')};');
      case Burst(:final calls):
        for (final (sql, values) in calls) {
          _ask(step, '${_inline(sql.split('?'), values)}; $count');
        }
      case Batch(:final sql, :final sets):
        final parts = sql.split('?');
        final all = sets.map((set) => '${_inline(parts, set)}; $count').join();
        _ask(step, 'SAVEPOINT $name; $all $keep');
        lines.add(undo);
      case Block(:final steps, :final rollsBack):
        lines.add('SAVEPOINT $name;');
        addAll(steps, depth + 1);
        if (rollsBack && depth == 0) {
          // A statement may have left no transaction to roll back.
          lines.add('SAVEPOINT last; ROLLBACK;');
        } else {
          if (!rollsBack) _ask(step, keep);
          lines.add(undo);
        }
      case BesideSnapshot(:final steps):
        addAll(steps, depth);
      case Checkpoint():
    }
  }

  void _ask(Step step, String line) {
    final number = lines.length + 2;
    lines.addAll(['.print @$number', line]);
    _owners[number] = step;
  }

  /// Gives each step the lines that the shell printed for it.
  Map<Step, List<String>> read(List<String> output, List<String> errors) {
    final printed = <int, List<String>>{};
    var current = <String>[];
    for (final line in output) {
      line.startsWith('@')
          ? current = printed[int.parse(line.substring(1))] = []
          : current.add(line);
    }
    for (final error in errors) {
      final match = _error.firstMatch(error);
      final number = int.parse(match?[1] ?? '0');
      if (!_owners.containsKey(number)) fail('The shell says: $error');
      printed[number] = [errorLine(int.parse(match![2] ?? '${Code.error}'))];
    }
    final byStep = <Step, List<String>>{};
    _owners.forEach((number, step) {
      final lines = printed[number]!;
      (byStep[step] ??= []).addAll(
        step is Batch && !lines.any(isErrorLine)
            ? ['${lines.map(int.parse).reduce((a, b) => a + b)}']
            : lines,
      );
    });
    return byStep;
  }
}

/// The shell leaves out the code if it is 1. A "Parse error" is the workload's fault.
final RegExp _error = RegExp(
  r'^(?:Runtime error|Error:) near line (\d+): .*?(?: \((\d+)\))?$',
);

/// A statement, from the [parts] between its `?`s.
String _inline(List<String> parts, List<Object?> values) {
  final sql = StringBuffer(parts.first);
  for (final (index, value) in values.indexed) {
    sql
      ..write(literal(value))
      ..write(parts[index + 1]);
  }
  return '$sql';
}
