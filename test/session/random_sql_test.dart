/// A session answers as one connection of the `sqlite3` shell does.
library;

import 'dart:async';
import 'dart:convert';
import 'dart:io';

import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import '../differential/comparison.dart';
import '../oracle/dice.dart';
import '../support/support.dart';
import 'random_calls.dart';

const _items = 'SELECT * FROM item ORDER BY id';

void main() {
  const seeds = int.fromEnvironment('seeds', defaultValue: 30);
  for (var seed = 0; seed < seeds; seed++) {
    test('as in the shell, seed $seed', skip: withoutSqliteShell, () async {
      final dice = Dice(seed);
      final calls = RandomCalls(dice).take(400);
      final stock = await _askShell(calls);
      final ours = await _askSession(calls, dice, isInMemory: seed % 3 == 2);
      for (final (index, call) in calls.indexed) {
        compareLines(
          'Call $index, ${call.sql},',
          ours[index],
          stock[index],
          note: [
            'It follows:',
            ...calls.take(index).skip(index < 8 ? 0 : index - 8).map(_inline),
          ].join('\n  '),
        );
      }
    });
  }
}

/// Awaits few of the calls or most, beside others who write and listen.
Future<List<List<String>>> _askSession(
  List<RandomCall> calls,
  Dice dice, {
  required bool isInMemory,
}) async {
  final db = await openTemp(
    schema: schema,
    path: isInMemory ? ':memory:' : null,
  );
  final (session, other) = (SqlSession(db), SqlSession(db));
  final items = Recorder(db.stream(_items));
  await other.run('PRAGMA foreign_keys = OFF; PRAGMA recursive_triggers = ON');
  final (answers, noise) = (<Future<List<String>>>[], <Future<void>>[]);
  final burst = dice.pick([1, 3, 10, 100]);
  for (final call in calls) {
    answers.add(_answer(session, call));
    if (dice.oneIn(10)) {
      noise.add(
        dice.pick([db.execute, other.run])('INSERT INTO noise VALUES (1)'),
      );
    }
    if (dice.oneIn(burst)) await answers.last;
  }
  await session.close();
  await Future.wait(noise);
  await db.settled();
  expect(items.values.last, await db.select(_items));
  return Future.wait(answers);
}

Future<List<String>> _answer(SqlSession session, RandomCall call) async {
  List<String> lines;
  try {
    final result = await session.run(call.sql, call.values);
    final WriteResult(:rows, :affectedRows, :lastInsertId) = result;
    lines = [
      if (rows.isNotEmpty) rows.columns.map(literal).join(','),
      for (final row in rows)
        [
          for (final (at, _) in rows.columns.indexed) literal(row.at(at)),
        ].join(','),
      if (call.report != .nothing) 'changes $affectedRows',
      if (call.report == .changesAndRowid) 'rowid ${literal(lastInsertId)}',
    ];
  } on SqlException catch (error) {
    lines = ['error ${error.code}: ${error.message}'];
  }
  return [...lines, 'in a transaction: ${session.inTransaction}'];
}

/// Each call takes three lines: a mark, its SQL, and a probe that fails in a
/// transaction. An error skips the rest of its line.
Future<List<List<String>>> _askShell(List<RandomCall> calls) async {
  final input = [
    '.mode quote',
    '.headers on',
    'PRAGMA synchronous = OFF; PRAGMA foreign_keys = ON;',
    schema.replaceAll('\n', ' '),
  ];
  final firstLine = input.length + 1;
  for (final call in calls) {
    input.addAll([
      '.print @',
      [
        '${_inline(call)};',
        if (call.report != .nothing) "SELECT 'changes ' || changes() AS own;",
        if (call.report == .changesAndRowid)
          "SELECT 'rowid ' || iif(changes(), last_insert_rowid(), 'NULL') AS own;",
      ].join(' '),
      'BEGIN; COMMIT;',
    ]);
  }
  final script = File(tempPath('input.sql'))
    ..writeAsStringSync(input.join('\n'));
  final shell = await Process.run(
    'sqlite3',
    ['-batch', '-init', '/dev/null', tempPath(), ".read '${script.path}'"],
    stdoutEncoding: utf8,
    stderrEncoding: utf8,
  );
  final errors = {
    for (final match in _error.allMatches(shell.stderr as String))
      int.parse(match[1]!) - firstLine: 'error ${match[3] ?? 1}: ${match[2]}',
  };
  final printed = (shell.stdout as String)
      .replaceAllMapped(_own, (match) => match[1]!)
      .split('@\n')
      .skip(1);
  return [
    for (final (index, text) in printed.indexed)
      [
        ...LineSplitter.split(errors[3 * index + 1] ?? text),
        'in a transaction: ${errors.containsKey(3 * index + 2)}',
      ],
  ];
}

/// The shell leaves out the code if it is 1.
final _error = RegExp(
  r'near line (\d+): (.*?)(?: \((\d+)\))?$',
  multiLine: true,
);

/// The result of a query that only the shell is asked.
final _own = RegExp("'own'\n'(.*)'");

String _inline(RandomCall call) {
  var next = 0;
  return call.sql.replaceAllMapped('?', (_) => literal(call.values[next++]));
}
