/// Ways to follow a pager in a test.
library;

import 'package:livelite/livelite.dart';

import '../oracle/outcome.dart';
import '../support/support.dart';

/// A listener of a pager, which checks that each event's changes lead to its rows.
extension type Screen._(Recorder<PagedRows> events) {
  /// Listens to [pager], and waits for nothing.
  factory Screen(Pager pager) {
    final rows = <ResultRow>[];
    return Screen._(
      Recorder(
        pager.stream.map((page) {
          applyChanges(page.changes, rows, page.rows);
          return page;
        }),
      ),
    );
  }

  /// The latest window. It throws if an error has come that no wait has taken.
  PagedRows get page => events.values.lastOrNull ?? fail('${events.errors}');

  /// The first column of that window.
  List<Object?> get ids => firstColumn(page.rows);

  /// Whether there are rows before it, and after it.
  (bool, bool) get ends => (page.hasBefore, page.hasAfter);
}

/// Listens to [pager], once its first window is in.
Future<Screen> show(Pager pager) async {
  final screen = Screen(pager);
  await screen.events.next();
  return screen;
}

/// The numbers from [first] to [last], rising or falling.
List<int> through(int first, int last) => [
  for (var step = 0; step <= (last - first).abs(); step++)
    first + (last < first ? -step : step),
];

/// SQL for a table `n` whose column `i` counts from [first] to [last].
String counting(int first, int last) =>
    'WITH RECURSIVE n(i) AS (SELECT $first UNION ALL SELECT i + 1 FROM n WHERE i < $last)';

/// A chat whose messages have the ids 1 to [count], and are sent at ten times their id.
Future<Database> openChat(int count) async {
  final db = await openTemp(
    durability: Durability.normal,
    schema: '''
      CREATE TABLE message(id INTEGER PRIMARY KEY, chat INTEGER NOT NULL DEFAULT 1, sent INTEGER, body TEXT);
      CREATE INDEX by_time ON message(chat, sent)''',
  );
  if (count > 0) await db.execute(addMessages(1, count));
  return db;
}

/// SQL that adds the messages with these ids, at the time that [sent] gives for the id `i`.
String addMessages(int first, int last, [String sent = 'i * 10']) =>
    "${counting(first, last)} INSERT INTO message(id, sent, body) SELECT i, $sent, 'm' || i FROM n";

/// The query of [Chat.chat].
String chatSql([String order = 'sent']) =>
    'SELECT id, body FROM message WHERE chat = ? ORDER BY $order';

/// Calls for a database from [openChat].
extension Chat on Database {
  /// A pager on its messages, with pages of 10 rows in a window of 30.
  Pager chat([String order = 'sent']) =>
      pager(chatSql(order), [1], key: 'id', pageSize: 10, maxRows: 30);

  /// Runs [sql], and waits until the listeners have its outcome.
  Future<void> write(String sql) async {
    await executeScript(sql);
    await settled();
  }
}
