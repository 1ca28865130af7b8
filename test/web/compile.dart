/// Compiles the tests' page, for `tool/test_web`: `dart test/web/compile.dart js|wasm`
library;

import 'dart:io';

import '../support/suites.dart';
import '../support/support.dart';

/// The folders of `test/` that run in a page. New files in them join by themselves.
const List<String> _folders = [
  'api',
  'writes',
  'session',
  'live',
  'lifetime',
  'text',
  'oracle',
  'files',
  'web/page',
];

/// The files among them that have nothing to run there, and why.
const Map<String, String> nativeSuites = {
  'files/at_rest': 'a page cannot reach its files',
  'files/copies': noProcesses,
  'files/extension_hooks': 'a browser loads no extensions',
  'files/extensions': 'a browser loads no extensions',
  'files/foreign_files': noProcesses,
  'files/transfer_faults': noProcesses,
  'lifetime/isolates': noIsolates,
  'lifetime/processes': noProcesses,
  'live/chinook': "a page cannot read the project's files",
  'text/icu': noProcesses,
};

/// Holds `program.js`, and what that loads. [compiler] is `js` or `wasm`.
String programFolder(String compiler) =>
    projectPath('.dart_tool/test_web/$compiler');

/// Compiles all suites into one program.
Future<void> main(List<String> arguments) async {
  final [compiler] = arguments;
  final folder = programFolder(compiler);
  final entry = File('$folder/program.dart')
    ..createSync(recursive: true)
    ..writeAsStringSync(_program());
  if (compiler == 'wasm') File('$folder/program.js').writeAsStringSync(_loader);
  final result = await Process.run(Platform.resolvedExecutable, [
    ...['compile', compiler, '--no-source-maps', entry.path],
    // Optimising would take longer than it saves.
    if (compiler == 'wasm') '-O0',
    ...['-o', '$folder/program.$compiler'],
  ]);
  exitCode = result.exitCode;
  if (exitCode != 0) stderr.write('${result.stdout}${result.stderr}');
}

const String _loader = '''
import('./program.mjs').then(async ({ compileStreaming }) => {
  const app = await compileStreaming(fetch('program.wasm'));
  (await app.instantiate({})).invokeMain();
});''';

String _program() {
  final suites = [
    for (final folder in _folders)
      ...findSuites().where((suite) => suite.startsWith('$folder/')),
  ].where((suite) => !nativeSuites.containsKey(suite));
  return programOf(suites, 'web/page/page.dart', 'serve(suites)');
}
