/// Other processes: Dart programs that use livelite, and the `sqlite3` shell.
library;

import 'dart:convert';
import 'dart:io';

import 'expect.dart';
import 'files.dart';
import 'recorder.dart';
import 'runner.dart';

/// Why a test of other processes is skipped there.
const String noProcesses = 'a browser has no other processes';

/// A running process that is killed when the test ends.
final class Child {
  Child._(this.process)
    : lines = Recorder(
        process.stdout.transform(utf8.decoder).transform(const LineSplitter()),
        // A Dart child compiles first, so leave the limit to the test.
        patience: const Duration(minutes: 10),
      ),
      errorText = process.stderr.transform(utf8.decoder).join() {
    addTearDown(() async {
      process.kill(ProcessSignal.sigkill);
      await process.exitCode;
    });
  }

  /// For its input, its exit code, and killing it.
  final Process process;

  /// The lines that it prints.
  final Recorder<String> lines;

  /// All that it wrote to stderr, once it has ended.
  final Future<String> errorText;

  /// Starts any [executable].
  static Future<Child> start(
    String executable,
    List<String> arguments, {
    Map<String, String>? environment,
  }) async {
    skipInBrowser(noProcesses);
    return Child._(
      await Process.start(executable, arguments, environment: environment),
    );
  }

  /// Starts [script], a path from the project's root. See [dartCommand].
  static Future<Child> dart(
    String script,
    List<String> arguments, {
    Map<String, String>? environment,
  }) {
    final [executable, ...rest] = dartCommand(script, arguments);
    return start(executable, rest, environment: environment);
  }

  /// Waits for a successful exit, and gives every line that was printed.
  Future<List<String>> output() async {
    await lines.done();
    expect(await process.exitCode, 0, reason: await errorText);
    return lines.values;
  }
}

/// The command that runs [script], a path from the project's root.
///
/// It is `dart script`, not `dart run script`, which skips the build hook and
/// loads the native library that was built for this test run.
List<String> dartCommand(String script, List<String> arguments) {
  skipInBrowser(noProcesses);
  return [Platform.resolvedExecutable, projectPath(script), ...arguments];
}

/// A reason to skip tests that need the `sqlite3` shell, or null if it is here.
final String? withoutSqliteShell = () {
  if (isBrowser) return noProcesses;
  try {
    Process.runSync('sqlite3', ['-version']);
    return null;
  } on ProcessException {
    return 'the sqlite3 shell is not installed';
  }
}();

/// Runs [sql] on the file at [path] in the `sqlite3` shell; gives its lines.
Future<List<String>> sqliteShell(String path, String sql) async {
  final arguments = ['-bail', '-cmd', '.timeout 5000', path, sql];
  return (await Child.start('sqlite3', arguments)).output();
}
