/// A suite is a test file, named by its path under `test/` less `_test.dart`.
library;

import 'dart:io';

import 'files.dart';

const String _suffix = '_test.dart';
final Uri _root = projectRoot.resolve('test/');

/// The sorted names of all suites.
List<String> findSuites() => [
  for (final file in Directory.fromUri(_root).listSync(recursive: true))
    if (file.path.endsWith(_suffix))
      file.uri.path.substring(_root.path.length).replaceFirst(_suffix, ''),
]..sort();

/// The source of a program that imports [library], a path under `test/`, and
/// evaluates [call]. That can name `arguments`, and `suites`: a map with the
/// `main` of each of [suites].
String programOf(Iterable<String> suites, String library, String call) => [
  "import '$_root$library';",
  for (final (i, suite) in suites.indexed)
    "import '$_root$suite$_suffix' as s$i;",
  'const suites = {',
  for (final (i, suite) in suites.indexed) "'$suite': s$i.main,",
  '};',
  'void main(List<String> arguments) => $call;',
].join('\n');
