/// A task board on this machine: `dart run example/task_board.dart [FILE [PORT]]`.
///
/// Open it in two tabs, and each follows the other. Without a FILE, the tasks
/// are kept in memory.
library;

import 'dart:io';

import 'package:livelite/livelite.dart';

import 'task_board/server.dart';

Future<void> main(List<String> arguments) async {
  final path = arguments.firstOrNull ?? ':memory:';
  final port = int.tryParse(arguments.elementAtOrNull(1) ?? '8080') ?? -1;
  if (arguments.length > 2 ||
      path.startsWith('-') ||
      port < 0 ||
      port > 65535) {
    stderr.writeln('Usage: dart run example/task_board.dart [FILE [PORT]]');
    exit(2);
  }
  try {
    final db = await Database.open(path, migrations: TaskBoard.migrations);
    try {
      final board = await TaskBoard.start(db, port);
      stdout.writeln('Serving ${board.address} until Ctrl-C.');
      await ProcessSignal.sigint.watch().first;
      await board.close();
    } finally {
      await db.close();
    }
  } on DatabaseException catch (error) {
    stderr.writeln(error.message);
    exitCode = 1;
  } on SocketException catch (error) {
    stderr.writeln('Cannot use port $port: ${error.osError?.message}.');
    exitCode = 1;
  }
}
