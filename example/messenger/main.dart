/// The program behind `tool/messenger`: the data layer of an offline messenger.
///
/// Start reading at `story.dart`.
library;

import 'dart:convert';
import 'dart:io';

import 'package:livelite/livelite.dart';

import 'story.dart';

const String _passphrase = 'messenger';

const String _usage =
    '''
Usage: tool/messenger [--encrypted] [--json] [FILE]

Syncs 200,000 messages, migrates them, syncs again under live queries, and
shows the top of each screen. Progress goes to standard error.

  FILE          Keep the database there. It must not exist yet.
  --encrypted   Encrypt the database, with the passphrase "$_passphrase".
  --json        Print all rows of each screen, as JSON.

Exits with 1 if the run fails, and 2 for wrong usage.''';

Future<void> main(List<String> arguments) async {
  // If nobody reads the output any more, the run still has to clean up.
  stdout.done.ignore();
  stderr.done.ignore();
  final options = arguments.where((word) => word.startsWith('-')).toSet();
  final files = arguments.where((word) => !options.contains(word)).toList();
  if (options.contains('--help') || options.contains('-h')) {
    return stdout.writeln(_usage);
  }
  final encrypts = options.remove('--encrypted');
  final printsJson = options.remove('--json');
  if (options.isNotEmpty) return _misuse('Unknown option ${options.first}.');
  if (files.length > 1) return _misuse('Give at most one FILE.');
  if (files.contains('')) return _misuse('The name of the FILE is empty.');

  final encryption = encrypts ? Encryption.passphrase(_passphrase) : null;
  final log = _Log();
  Future<void> run(String path) async {
    final screens = await runStory(
      path,
      encryption,
      log.show,
    ).whenComplete(log.endStep);
    stdout.writeln(printsJson ? jsonEncode(screens) : _summary(screens));
  }

  try {
    await (files.isEmpty ? _inTemporaryFile(run) : run(_claim(files.single)));
  } on FileSystemException catch (error) {
    _fail('${error.path}: ${error.osError?.message ?? error.message}');
  } on DatabaseException catch (error) {
    _fail('$error');
  }
}

/// Creates an empty file at [path], and gives its absolute path.
String _claim(String path) {
  // SQLite would also replace or delete the files with these suffixes.
  for (final suffix in const ['', '-wal', '-shm', '-journal']) {
    final type = FileSystemEntity.typeSync('$path$suffix', followLinks: false);
    if (type != FileSystemEntityType.notFound) {
      throw FileSystemException('It exists already.', '$path$suffix');
    }
  }
  return (File(path)..createSync(exclusive: true)).absolute.path;
}

/// Gives [body] a path in a folder that is deleted afterwards, even on Ctrl-C.
Future<void> _inTemporaryFile(Future<void> Function(String path) body) async {
  final folder = Directory.systemTemp.createTempSync('messenger_');
  final handlers = [
    for (final signal in [
      ProcessSignal.sigint,
      if (!Platform.isWindows) ...[ProcessSignal.sigterm, ProcessSignal.sighup],
    ])
      signal.watch().listen((_) {
        // Renamed first, so that the sync cannot add a file meanwhile.
        folder.renameSync('${folder.path}_old').deleteSync(recursive: true);
        exit(128 + signal.signalNumber);
      }),
  ];
  try {
    await body('${folder.path}/messenger.db');
  } finally {
    folder.deleteSync(recursive: true);
    await Future.wait(handlers.map((handler) => handler.cancel()));
  }
}

String _summary(Map<String, Screen> screens) => [
  for (final MapEntry(key: name, value: rows) in screens.entries) ...[
    '\n$name (${rows.length} rows): ${rows.first.keys.join(' | ')}',
    for (final row in rows.take(4)) '  ${row.values.map(_cell).join(' | ')}',
  ],
].join('\n');

String _cell(Object? value) {
  const width = 36;
  final runes = '${value ?? '-'}'.runes;
  return String.fromCharCodes(runes.take(width)) +
      (runes.length > width ? '…' : '');
}

void _fail(String message) {
  stderr.writeln('messenger: $message');
  exitCode = 1;
}

void _misuse(String message) {
  _fail('$message\n\n$_usage');
  exitCode = 2;
}

/// One line for each step: its name, a dot for each 5% of a sync, and its time.
final class _Log {
  final Stopwatch _clock = Stopwatch()..start();
  String? _step;
  int _dots = 0;

  void show(String step, [({int done, int total})? count]) {
    if (step != _step) {
      endStep();
      _step = step;
      stderr.write(count == null ? step : '$step: ${count.total} messages ');
    }
    for (; count != null && _dots < 20 * count.done ~/ count.total; _dots++) {
      stderr.write('.');
    }
  }

  void endStep() {
    if (_step != null) stderr.writeln(' (${_clock.elapsedMilliseconds} ms)');
    _step = null;
    _dots = 0;
    _clock.reset();
  }
}
