/// Saves what the server sends. It works on every version of the schema.
library;

import 'dart:isolate';

import 'package:livelite/livelite.dart';

import 'server.dart';
import 'store.dart';

/// Saves [pages] from another isolate, which opens the file at [path] itself.
Future<void> syncInBackground(
  String path,
  Encryption? encryption,
  Iterable<Page> Function() pages,
) => Isolate.run(() async {
  final db = await Database.open(path, encryption: encryption);
  try {
    await savePages(db, pages());
  } finally {
    await db.close();
  }
});

/// How many messages the server has sent so far, live.
Stream<int> received(Database db) =>
    db.stream('SELECT received FROM sync').map((it) => it[0].get('received'));

/// Saves each of [pages] in a transaction, so that no screen shows half of one.
Future<void> savePages(WriteContext db, Iterable<Page> pages) async {
  for (final page in pages) {
    await db.transaction((tx) async {
      await tx.executeBatch('''
        INSERT INTO member(id, name) VALUES (:id, :name)
        ON CONFLICT (id) DO UPDATE SET name = excluded.name''', page.members);
      await tx.executeBatch('''
        INSERT INTO chat(id, title) VALUES (:id, :title)
        ON CONFLICT (id) DO UPDATE SET title = excluded.title''', page.chats);
      await tx.executeBatch('''
        INSERT INTO message(id, chat_id, sender_id, reply_to, sent_at, body)
        VALUES (:id, :chat, :sender, :reply_to, :sent_at, :body)
        ON CONFLICT (id) DO UPDATE SET body = excluded.body''', page.messages);
      await tx.executeBatch(reactionSql, page.reactions);
      await tx.execute('UPDATE sync SET received = received + :count', {
        'count': page.messages.length,
      });
    });
  }
}
