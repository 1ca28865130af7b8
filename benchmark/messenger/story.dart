/// What happens in some five minutes with the messenger open.
library;

import '../../example/messenger/server.dart';
import '../harness/driver.dart';
import '../harness/lane.dart';
import 'store.dart';

enum Phase {
  start('Start-up to the first screen'),
  scroll('Open 6 chats, and scroll back 45 pages'),
  message('$_messages new messages, each to every open screen'),
  search('Search while typing'),
  sync('A sync of 20,000 rows under four screens');

  const Phase(this.title);

  final String title;
}

enum Screen { inbox, heading, chat, search }

/// What the story is played on.
abstract interface class App {
  Connection get db;

  Future<void> open();

  Future<void> phase(Phase phase, Future<void> Function() body);

  /// One touch or arrival. It is over when every open screen shows its effect.
  Future<void> act(Future<void> Function() action);

  /// Opens [screen], or changes its query.
  void show(Screen screen, Query query);

  /// The rows on [screen] since the last action.
  Rows shown(Screen screen);

  /// Reads a page that is not kept live.
  Future<Rows> read(Query query);
}

/// The chats that the user opens, and how many pages they scroll back in each.
/// The last is the busiest, and stays open.
const Map<int, int> _visits = {40: 5, 7: 5, 120: 5, 2: 5, 15: 5, _openChat: 20};
const int _openChat = 1;

/// One every five seconds.
const int _messages = 60;

/// Common words, two at once, one with a rare number, and the example's.
const List<String> _searches = [
  'dinner',
  'train ticket',
  'parcel 471',
  'cafe e-mail tomo',
];

Future<void> play(App app) async {
  await app.phase(Phase.start, () => _start(app));
  await app.phase(Phase.scroll, () => _scroll(app));
  await app.phase(Phase.message, () => _converse(app));
  await app.phase(Phase.search, () => _search(app));
  final downloads = [...news().map(_afterConversation).map(Download.new)];
  await app.phase(Phase.sync, () async {
    for (final download in downloads) {
      await app.act(() => download.saveTo(app.db));
    }
  });
  final [total] = await app.db.select(
    'SELECT count(*) AS n, max(id) AS last FROM message',
    const [],
  );
  expectEqual(total['n'], lastMessage + _messages, 'number of messages');
  expectEqual(total['last'], lastMessage + _messages, 'last message');
}

Future<void> _start(App app) => app.act(() async {
  await app.open();
  // Libraries differ in their default, and the checks are part of the work.
  await app.db.execute('PRAGMA foreign_keys = ON', const []);
  app.show(Screen.inbox, const Query.inbox());
});

Future<void> _scroll(App app) async {
  for (final MapEntry(key: chat, value: pages) in _visits.entries) {
    await app.act(() async {
      app
        ..show(Screen.heading, Query.heading(chat))
        ..show(Screen.chat, Query.page(chat));
    });
    await app.act(() => markRead(app.db, chat));
    var oldest = app.shown(Screen.chat).last['id']! as int;
    for (var page = 0; page < pages; page++) {
      await app.act(() async {
        final rows = await app.read(Query.page(chat, before: oldest));
        oldest = rows.last['id']! as int;
      });
    }
  }
}

/// In turn: the user writes, is answered, and a message arrives in another chat.
Future<void> _converse(App app) async {
  for (var turn = 0; turn < _messages; turn++) {
    final id = historyLength + 1 + turn;
    final sender = turn % 3 == 0 ? me : me + turn;
    await app.act(
      () => turn % 3 == 2
          ? addMessage(app.db, id, chat: _openChat + turn, sender: sender)
          : app.db.transaction((tx) async {
              await addMessage(tx, id, chat: _openChat, sender: sender);
              await markRead(tx, _openChat);
            }),
    );
    expectEqual(app.shown(Screen.inbox).first['id'], id, 'top of the inbox');
  }
}

/// Searches at each key from the second on. The last search stays open.
Future<void> _search(App app) async {
  for (final text in _searches) {
    for (var length = 2; length <= text.length; length++) {
      final typed = text.substring(0, length);
      if (typed.endsWith(' ')) continue;
      await app.act(() async => app.show(Screen.search, Query.search(typed)));
    }
    expectEqual(app.shown(Screen.search).isEmpty, false, 'lack of matches');
  }
}

/// Moves the new messages of [page] past the ids that [_converse] has taken.
Page _afterConversation(Page page) {
  for (final (records, field) in [
    (page.messages, 'id'),
    (page.messages, 'reply_to'),
    (page.reactions, 'message'),
  ]) {
    for (final record in records) {
      if (record[field] case final int id when id > historyLength) {
        record[field] = id + _messages;
      }
    }
  }
  return page;
}
