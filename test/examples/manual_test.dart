import 'dart:convert';
import 'dart:io';

import '../support/support.dart';

const _timeout = Duration(minutes: 3);

String _read(String page) =>
    File(projectPath(page)).readAsStringSync().replaceAll('\r\n', '\n');

/// The fenced blocks of [page] that are in [language].
List<String> _blocks(String page, String language) => [
  for (final block in RegExp(
    '^```$language\n(.*?)^```',
    multiLine: true,
    dotAll: true,
  ).allMatches(_read(page)))
    block[1]!,
];

/// Runs [program] in an empty folder, and gives the lines that it prints.
Future<List<String>> _run(String program) async {
  final file = File(tempPath('main.dart'))..writeAsStringSync(program);
  final result = await Process.run(Platform.resolvedExecutable, [
    '--packages=${projectPath('.dart_tool/package_config.json')}',
    file.path,
  ], workingDirectory: file.parent.path);
  expect(result.exitCode, 0, reason: '${result.stderr}');
  return LineSplitter.split(result.stdout as String).toList();
}

String _asProgram(Iterable<String> blocks) {
  bool isClass(String block) => block.startsWith('final class');
  return '''
    import 'package:livelite/livelite.dart';
    ${blocks.where(isClass).join()}
    Future<void> main() async {
      ${blocks.where((block) => !isClass(block)).join()}
    }''';
}

void main() {
  test("the README's program prints what it says", timeout: _timeout, () async {
    expect(
      await _run(_blocks('README.md', 'dart').single),
      LineSplitter.split(_blocks('README.md', 'text').single),
    );
  });

  test("the guide's code prints what it says", timeout: _timeout, () async {
    final program = _asProgram(_blocks('doc/guide.md', 'dart'));
    final said = RegExp(r'print\(.*\); // (.*)').allMatches(program);
    expect(said, isNotEmpty);
    expect(await _run(program), said.map((comment) => comment[1]));
  });

  test("sqlite_async's version is carried over", timeout: _timeout, () async {
    final path = tempPath();
    final db = await openTemp(
      path: path,
      schema:
          'CREATE TABLE _migrations(id INTEGER PRIMARY KEY, down_migrations);'
          'INSERT INTO _migrations(id) VALUES (1), (2)',
    );
    final recipe = '{ ${_blocks('doc/moving.md', 'dart').single} }';
    // An app runs it at every start.
    await _run(_asProgram(["const path = r'$path';", recipe, recipe]));
    expect(await db.scalar('PRAGMA user_version'), 2);
  });
}
