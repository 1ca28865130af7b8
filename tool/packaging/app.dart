// The app that tool/check_package builds outside the checkout.
import 'dart:async';

import 'package:livelite/livelite.dart';

Future<void> main() async {
  final Database db = await Database.open('notes.db');
  await db.execute('CREATE TABLE notes (body TEXT)');
  final StreamIterator<ResultSet> notes = StreamIterator(
    db.stream('SELECT body FROM notes'),
  );
  await notes.moveNext();
  print('before: ${notes.current.length} rows');
  await db.execute('INSERT INTO notes VALUES (?)', ['hello']);
  await notes.moveNext();
  print('after: ${notes.current.single['body']}');
  await notes.cancel();
  await db.close();
}
