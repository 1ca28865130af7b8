import 'dart:io';

import '../support/support.dart';

/// Each start compiles the demo.
const _timeout = Duration(minutes: 3);

Future<Child> _demo(List<String> arguments) =>
    Child.dart('example/demo.dart', arguments);

/// A closed database in WAL mode, whose table `t` holds a 1.
Future<File> _closedDatabase() async {
  final path = tempPath();
  final db = await openTemp(path: path);
  await db.execute('INSERT INTO t VALUES (1)');
  await db.close();
  return File(path);
}

Future<List<String>> _nextResult(Child demo) async {
  final lines = [await demo.lines.next()];
  while (!lines.last.startsWith('(')) {
    lines.add(await demo.lines.next());
  }
  return lines.skipWhile((line) => line.isEmpty).toList();
}

void main() {
  test('imports with progress, in plain lines', timeout: _timeout, () async {
    final lines = await (await _demo([])).output();
    final progress = lines.where((line) => line.startsWith('['));
    expect(progress.length, greaterThan(1));
    expect(progress.last, contains('100,000 of 100,000 rows'));
    expect(lines, contains(contains(RegExp('^100000  '))));
    expect(lines.last, contains(RegExp(r'event-loop gap: \d+\.\d ms')));
    expect(lines.join(), isNot(contains('\x1b')));
  });

  test(
    'leaves a file and its folder as they were',
    timeout: _timeout,
    () async {
      final file = await _closedDatabase();
      final before = file.readAsBytesSync();
      final query = await _demo([file.path, '-- all\nSELECT v FROM t']);
      expect(await query.output(), ['v', '-', '1', '(1 row)']);

      final write = await _demo([file.path, 'DELETE FROM t']);
      expect(await write.process.exitCode, 1);
      expect(await write.errorText, contains('only reads'));
      expect(file.readAsBytesSync(), before);
      expect(file.parent.listSync().map((entry) => entry.path), [file.path]);
    },
  );

  test(
    'says what is wrong, and exits with 1 or 2',
    timeout: _timeout,
    () async {
      final file = await _closedDatabase();
      final notes = File(tempPath('notes.txt'))..writeAsStringSync('SELECT 1;');
      final missing = tempPath();
      for (final (arguments, code, message) in [
        ([missing, 'SELECT 1'], 1, missing),
        ([notes.path, 'SELECT 1'], 1, 'Not a SQLite file'),
        ([file.path, 'SELECT w FROM t', '--watch'], 1, 'no such column: w'),
        ([file.path, 'SELECT', '1'], 2, 'Put the query in quotes'),
      ]) {
        final demo = await _demo(arguments);
        expect(await demo.errorText, contains(message));
        expect(await demo.process.exitCode, code);
        expect(demo.lines.values, isEmpty);
      }
      expect(File(missing).existsSync(), isFalse);
    },
  );

  for (final name in ['chinook.sql', 'chinook.sqlite']) {
    final path = projectPath('../shared/data/$name');
    final skip = File(path).existsSync() ? null : '$name is absent';
    test('answers a query on $name', skip: skip, timeout: _timeout, () async {
      const sql = 'SELECT round(sum(Total), 2) AS total FROM Invoice';
      final demo = await _demo([path, sql]);
      expect(await demo.output(), [' total', '------', '2328.6', '(1 row)']);
    });
  }

  group('--watch follows the sqlite3 shell', skip: withoutSqliteShell, () {
    for (final mode in ['DELETE', 'WAL']) {
      test('in journal mode $mode', timeout: _timeout, () async {
        final path = tempPath();
        await sqliteShell(path, 'PRAGMA journal_mode=$mode; CREATE TABLE t(v)');
        final demo = await _demo([path, 'SELECT v FROM t', '--watch']);
        expect(await _nextResult(demo), ['v', '-', '(0 rows)']);

        await sqliteShell(path, 'INSERT INTO t VALUES (7)');
        expect(await _nextResult(demo), ['v', '-', '7', '(1 row)']);

        await sqliteShell(path, 'DROP TABLE t; CREATE TABLE t AS SELECT 8 v');
        expect(await _nextResult(demo), ['v', '-', '8', '(1 row)']);

        demo.process.kill(ProcessSignal.sigint);
        final exitCode = await demo.process.exitCode;
        // Windows has no signal to catch.
        if (!Platform.isWindows) expect(exitCode, 0);
      });
    }
  });
}
