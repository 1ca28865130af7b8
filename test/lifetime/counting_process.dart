/// A program for `processes_test.dart`. On a line from stdin it migrates the
/// file that it was given, counts to 50 in it, and ends without `close`.
library;

import 'dart:io';

import 'package:livelite/livelite.dart';

Future<void> main(List<String> arguments) async {
  stdout.writeln('ready');
  await stdin.first;
  final db = await Database.open(
    arguments.single,
    pollExternalChanges: const Duration(milliseconds: 10),
    migrations: [
      Migration.sql('CREATE TABLE t(v)'),
      Migration.sql('INSERT INTO t VALUES (0)'),
    ],
  );
  for (var i = 0; i < 50; i++) {
    await db.transaction((tx) async {
      final row = await tx.selectFirst('SELECT v FROM t');
      await tx.execute('UPDATE t SET v = ?', [(row!['v']! as int) + 1]);
    });
  }
}
