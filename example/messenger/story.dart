/// The workload: the app is installed, updated, and then used during a sync.
library;

import 'dart:async';
import 'dart:collection';

import 'package:livelite/livelite.dart';

import 'schema.dart';
import 'server.dart';
import 'store.dart';
import 'sync.dart';

/// The chat that the user has open: the busiest.
const int openChat = 1;

/// How many pages the user scrolls back.
const int olderPages = 20;

/// The id of the message that the user sends last.
const int lastSent = lastMessage + 3;

/// Stands for months of reading in version 1, which flagged each message.
const String readingSql =
    'UPDATE message SET is_read = 1 WHERE id <= $historyLength - 50 * chat_id';

/// Is told the step that is running and, for a sync, how far it has come.
typedef Progress = void Function(String step, [({int done, int total})? count]);

/// The rows that a screen shows.
typedef Screen = List<Map<String, Object?>>;

/// Runs the story on a new database at [path]. Gives each screen's last rows.
Future<Map<String, Screen>> runStory(
  String path,
  Encryption? encryption,
  Progress progress,
) async {
  Future<Database> open({int? version}) => Database.open(
    path,
    encryption: encryption,
    migrations: migrations(progress, version: version),
  );

  var db = await open(version: 1);

  Future<void> sync(
    String step,
    Iterable<Page> Function() pages,
    int total,
  ) async {
    final start = await received(db).first;
    await Future.wait(eagerError: true, [
      syncInBackground(path, encryption, pages),
      received(db).firstWhere((count) {
        progress(step, (done: count - start, total: total));
        return count - start == total;
      }),
    ]);
  }

  try {
    await sync('Sync the history', history, historyLength);
    progress('Read most of it');
    await db.execute(readingSql);
    await db.close();

    db = await open();
    final store = Store(db);
    final screens = <String, Screen>{};
    final failure = Completer<void>();
    void show(String name, Stream<Screen> screen) => screen.listen(
      (rows) => screens[name] = rows,
      onError: (Object error) {
        if (!failure.isCompleted) failure.completeError(error);
      },
    );

    Future<void> use() async {
      await sync('Sync the news under four live screens', news, newsLength);
      progress('Scroll back, reply, react and delete');
      final older = screens['Older messages'] = [];
      var page = await store.latestPage(openChat).first;
      for (var count = 0; count < olderPages; count++) {
        page = await store.olderPage(openChat, before: page.last.get('id'));
        older.addAll(page);
      }
      await chatAway(store);
      await db.settled();
    }

    show('Inbox', store.inbox().map((chats) => [...chats.map(_tile)]));
    show('Heading', store.heading(openChat).map((row) => [row]));
    show('Chat', store.latestPage(openChat));
    show('Search', store.search('cafe e-mail tomo'));
    await Future.any([use(), failure.future]);
    return SplayTreeMap.of(screens);
  } finally {
    await db.close();
  }
}

Map<String, Object?> _tile(Conversation chat) => {
  'chat': chat.chat,
  'title': chat.title,
  'unread': chat.unread,
  ...{'id': chat.last.id, 'sender': chat.last.sender, 'body': chat.last.body},
};

/// What the user writes after the sync.
Future<void> chatAway(Store store) async {
  Future<void> send(int id, String body, {int? replyTo}) => store.send(
    body,
    id: id,
    chat: openChat,
    sentAt: timeOf(id),
    replyTo: replyTo,
  );

  const mistake = lastSent - 2, question = lastSent - 1;
  await store.markRead(chatOf(lastMessage));
  await send(mistake, 'Café tomorrow? See the e-mail about the surprise');
  await store.react(mistake, '👀');
  await send(question, "That wasn't for you. Lunch?", replyTo: mistake);
  await store.react(question, '👍');
  await store.delete(mistake);
  await send(lastSent, "Tomorrow at the café, I'll e-mail", replyTo: question);
}
