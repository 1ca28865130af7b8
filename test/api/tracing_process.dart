/// A program for `traces_test.dart`, which runs one traced query.
library;

import 'package:livelite/livelite.dart';

Future<void> main() async {
  final db = await Database.open(':memory:');
  final traced = db.traces.first;
  await db.select('SELECT ? AS traced', ['hunter2']);
  await traced;
  await db.close();
}
