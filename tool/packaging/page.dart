// The page that tool/check_package builds outside the checkout.
import 'dart:async';
import 'dart:js_interop';

import 'package:livelite/livelite.dart';

/// From test/web/installed_page.dart.
@JS()
external void report(String text);

Future<void> main() async =>
    report(await _follow().onError((Object error, _) => '$error'));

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
