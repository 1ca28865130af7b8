// The page that tool/check_package builds outside the checkout. Its title is its report.
import 'dart:async';
import 'dart:js_interop';

import 'package:livelite/livelite.dart';

@JS('document.title')
external set _title(String text);

Future<void> main() async {
  try {
    _title = await _follow();
  } on Object catch (error) {
    _title = '$error';
  }
}

Future<String> _follow() async {
  final Database db = await Database.open(
    'notes.db',
    webAssets: Uri.parse('livelite'),
    migrations: [Migration.sql('CREATE TABLE notes (body TEXT)')],
  );
  final StreamIterator<ResultSet> notes = StreamIterator(
    db.stream('SELECT body FROM notes'),
  );
  await notes.moveNext();
  final ResultSet before = notes.current;
  await db.execute('INSERT INTO notes VALUES (?)', ['hello']);
  await notes.moveNext();
  return '$before, then ${notes.current}';
}
