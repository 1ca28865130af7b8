/// A messenger with an inbox, a chat and search.
///
/// Its data layer is the checkout's `example/messenger`. Code in a `lib` folder
/// cannot import from there, so the app has none: run it with `-t main.dart`.
library;

import 'package:flutter/material.dart' hide Page;
import 'package:livelite_flutter/livelite_flutter.dart';

import '../../../example/messenger/schema.dart';
import '../../../example/messenger/server.dart';
import '../../../example/messenger/sync.dart';
import 'inbox.dart';

Future<void> main() async {
  final path = await databasePath('messenger.db');
  final db = await Database.open(path, migrations: migrations((_) {}));
  runApp(Messenger(db));
  if (await received(db).first == 0) {
    await syncInBackground(path, null, _firstSync);
  }
}

/// What another isolate saves on the first start, while the inbox is on screen.
Iterable<Page> _firstSync() => [historyUpTo(20000, 20000)];

/// The whole app.
class Messenger extends StatelessWidget {
  /// Shows what is in [db].
  const Messenger(this.db, {super.key});

  /// A database of the latest version.
  final Database db;

  @override
  Widget build(BuildContext context) => DatabaseLifecycle(
    db: db,
    child: MaterialApp(title: 'Messenger', home: Inbox(db)),
  );
}
