/// A program for `replication_test.dart`. It moves money between accounts until
/// it is killed, and prints each transfer's number once that is committed.
library;

import 'dart:io';

import 'package:livelite/livelite.dart';

/// Takes the path, and then the statements of `setup`.
Future<void> main(List<String> arguments) async {
  // Stdin closes if the test dies first.
  stdin.listen(null, onDone: () => exit(1));
  final db = await Database.open(arguments.first, setup: arguments.sublist(1));
  for (var number = 1; ; number++) {
    await db.transaction((tx) async {
      const add = 'UPDATE account SET balance = balance + ? WHERE id = ?';
      await tx.execute(add, [-number, number * 7919 % 200000 + 1]);
      await tx.execute(add, [number, number % 200000 + 1]);
      await tx.execute('INSERT INTO transfer VALUES (?, zeroblob(20000))', [
        number,
      ]);
    });
    stdout.writeln(number);
    // Bounds the size of the file, however slowly the test runs.
    await Future<void>.delayed(const Duration(milliseconds: 1));
  }
}
