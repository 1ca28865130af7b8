/// Opens the database and downloads the history, in any number of tabs at once.
library;

import 'dart:convert';

import 'package:livelite/livelite.dart';

import '../schema.dart';
import '../server.dart';
import '../store.dart';
import '../sync.dart';
import 'failures.dart';

/// Few enough that neither the page nor a message being sent waits long.
const int _pageLength = 500;

/// Opens the database for a history of [total] messages.
Future<Database> openMessenger(int total) => retrying(
  () => Database.open(
    'messenger-$total.db',
    migrations: migrations((_) {}),
    webAssets: Uri(path: 'livelite/'),
  ),
);

/// Saves what [db] lacks of [total] messages, the latest first.
Future<void> fill(Database db, int total) async {
  while (await retrying(() => db.transaction((tx) => _saveNext(tx, total)))) {}
}

/// Returns whether a page was left to save. The file counts what it has received in
/// the same transaction, so any tab can carry on, and no page is skipped or saved twice.
Future<bool> _saveNext(Transaction tx, int total) async {
  final [sync] = await tx.select('SELECT received FROM sync');
  final done = sync.get<int>('received');
  if (done == total) return false;
  final page = historyUpTo(total - done, _pageLength);
  if (done == 0) {
    await savePages(tx, [
      (members: page.members, chats: page.chats, messages: [], reactions: []),
    ]);
    // The user has read all but the last few days.
    await tx.execute('UPDATE chat SET read_up_to = ?', [total - 2000]);
  }
  // One statement, not a batch: FTS5 writes a segment after each that fires its trigger.
  await tx.execute(
    '''
    INSERT INTO message(id, chat_id, sender_id, reply_to, sent_at, body)
    SELECT value ->> 'id', value ->> 'chat', value ->> 'sender',
      value ->> 'reply_to', value ->> 'sent_at', value ->> 'body'
    FROM json_each(?)''',
    [jsonEncode(page.messages)],
  );
  await tx.executeBatch(reactionSql, page.reactions);
  await tx.execute('UPDATE sync SET received = ?', [
    done + page.messages.length,
  ]);
  return true;
}
