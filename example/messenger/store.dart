/// What the screens read, and what the user writes.
library;

import 'package:livelite/livelite.dart';

/// The member who uses the app.
const int me = 1;

/// Every chat with its last message and its unread count, the latest first.
const String inboxSql =
    '''
  SELECT chat.id AS chat, chat.title,
    (SELECT count(*) FROM message
      WHERE chat_id = chat.id AND id > chat.read_up_to AND sender_id != $me) AS unread,
    last.id, member.name AS sender, last.body
  FROM chat
  JOIN message AS last ON last.id = (SELECT max(id) FROM message WHERE chat_id = chat.id)
  JOIN member ON member.id = last.sender_id
  ORDER BY last.id DESC''';

/// The messages of `:chat`. It names the chat for replies and reactions too, so
/// that no sync of another wakes it.
const String _messagesSql =
    '''
  SELECT message.id, member.name AS sender, message.replies,
    (SELECT group_concat(emoji || total, ' ') FROM (
      SELECT emoji, count(*) AS total FROM reaction
      WHERE message_id = message.id AND reaction.chat_id = :chat
      GROUP BY emoji ORDER BY emoji)) AS reactions,
    message.body, parent.body AS quoted, message.sent_at, message.sender_id,
    (SELECT emoji FROM reaction
      WHERE message_id = message.id AND member_id = $me AND reaction.chat_id = :chat) AS my_reaction
  FROM message
  JOIN member ON member.id = message.sender_id
  LEFT JOIN message AS parent ON parent.id = message.reply_to AND parent.chat_id = :chat
  WHERE message.chat_id = :chat''';

/// The 50 messages of `:chat` that precede `:before`, the latest first.
const String pageSql =
    '$_messagesSql AND message.id < :before ORDER BY message.id DESC LIMIT 50';

/// The name of `:chat`.
const String titleSql = 'SELECT title, read_up_to FROM chat WHERE id = :chat';

/// How many messages `:chat` has, and how many of them follow `:read`.
const String countsSql = '''
  SELECT count(*) AS messages, count(*) FILTER (WHERE id > :read) AS new
  FROM message WHERE chat_id = :chat''';

/// The messages that match `:query`, the latest first, each match between `:open` and `:close`.
const String _matchesSql = '''
  SELECT message.id, chat.id AS chat, chat.title, highlight(search, 0, :open, :close) AS body,
    member.name AS sender, message.sent_at
  FROM search
  JOIN message ON message.id = search.rowid
  JOIN chat ON chat.id = message.chat_id
  JOIN member ON member.id = message.sender_id
  WHERE search MATCH :query
  ORDER BY search.rowid DESC''';

/// The latest 30 of them.
const String searchSql = '$_matchesSql LIMIT 30';

/// Sets the reaction of `:member` to `:message`.
const String reactionSql = '''
  INSERT INTO reaction
  VALUES (:message, :member, :emoji, (SELECT chat_id FROM message WHERE id = :message))
  ON CONFLICT DO UPDATE SET emoji = excluded.emoji''';

/// Greater than any message's id.
const int _end = 1 << 31;

/// One line of the inbox. It stays the same object until its chat changes, so a
/// screen can skip it.
final class Conversation {
  /// From a row of [inboxSql].
  Conversation(ResultRow row)
    : chat = row.get('chat'),
      title = row.get('title'),
      unread = row.get('unread'),
      last = (
        id: row.get('id'),
        sender: row.get('sender'),
        body: row.get('body'),
      );

  /// The chat's id.
  final int chat;

  /// The chat's name.
  final String title;

  /// How many messages of others the user has not seen.
  final int unread;

  /// The latest message.
  final ({int id, String sender, String body}) last;
}

/// The calls that the screens make.
final class Store {
  /// A store in a database of the latest version.
  Store(this._db);

  final Database _db;

  /// The inbox, live.
  Stream<List<Conversation>> inbox() =>
      _db.streamMapped(inboxSql, const <Object?>[], Conversation.new);

  /// The rows of [inboxSql], for an endless list.
  Pager chats() => _db.pager(inboxSql, const <Object?>[], key: 'chat');

  /// The messages of [chat], the latest first, for an endless list. It jumps by id.
  Pager messages(int chat) => _db.pager(
    '$_messagesSql ORDER BY message.id DESC',
    {'chat': chat},
    key: 'id',
  );

  /// All that [search] finds, for an endless list. [mark] stands before and after each match.
  Pager matches(String typed, {required String mark}) => _db.pager(
    _matchesSql,
    {'query': ftsQuery(typed), 'open': mark, 'close': mark},
    key: 'id',
  );

  /// The heading of [chat], live. Its two queries always show the same commit.
  Stream<Map<String, Object?>> heading(int chat) => _db.watch((snapshot) async {
    final title = await snapshot.selectFirst(titleSql, {'chat': chat});
    final parameters = {'chat': chat, 'read': title?['read_up_to']};
    return {...?title, ...?await snapshot.selectFirst(countsSql, parameters)};
  });

  /// The latest page of [chat], live.
  Stream<ResultSet> latestPage(int chat) =>
      _db.stream(pageSql, {'chat': chat, 'before': _end});

  /// The page of [chat] that precedes the message [before].
  Future<ResultSet> olderPage(int chat, {required int before}) =>
      _db.select(pageSql, {'chat': chat, 'before': before});

  /// The messages with every word that the user has [typed] so far, live.
  Stream<ResultSet> search(
    String typed, {
    String open = '[',
    String close = ']',
  }) => _db.stream(searchSql, {
    'query': ftsQuery(typed),
    'open': open,
    'close': close,
  });

  /// Adds a message of the user's, who has thereby read [chat]. Its [id] is by
  /// default the next.
  Future<void> send(
    String body, {
    int? id,
    required int chat,
    required int sentAt,
    int? replyTo,
  }) => _db.transaction((tx) async {
    await tx.execute(
      'INSERT INTO message(id, chat_id, sender_id, reply_to, sent_at, body) '
      'VALUES (:id, :chat, $me, :parent, :time, :body)',
      {'id': id, 'chat': chat, 'parent': replyTo, 'time': sentAt, 'body': body},
    );
    await markRead(chat);
  });

  /// Does a [send] that is safe to repeat: it looks for the message among those
  /// that follow the id [after], and adds it only if it is not there.
  Future<void> sendOnce(
    String body, {
    required int chat,
    required int sentAt,
    required int after,
    int? replyTo,
  }) => _db.transaction((tx) async {
    final sent = await tx.selectFirst(
      'SELECT 1 FROM message '
      'WHERE chat_id = ? AND id > ? AND sender_id = $me AND sent_at = ? AND body = ?',
      [chat, after, sentAt, body],
    );
    if (sent != null) return;
    await send(body, chat: chat, sentAt: sentAt, replyTo: replyTo);
  });

  /// Marks [chat] as read as far as [message], unless more of it is.
  Future<void> markReadUpTo(int chat, int message) => _db.execute(
    'UPDATE chat SET read_up_to = :message WHERE id = :chat AND read_up_to < :message',
    {'chat': chat, 'message': message},
  );

  /// Marks all of [chat] as read.
  Future<void> markRead(int chat) => _db.execute(
    'UPDATE chat SET read_up_to = '
    '(SELECT coalesce(max(id), 0) FROM message WHERE chat_id = :chat) '
    'WHERE id = :chat',
    {'chat': chat},
  );

  /// Sets the user's reaction to [message].
  Future<void> react(int message, String emoji) => _db.execute(reactionSql, {
    'message': message,
    'member': me,
    'emoji': emoji,
  });

  /// Takes back the user's reaction to [message].
  Future<void> removeReaction(int message) => _db.execute(
    'DELETE FROM reaction WHERE message_id = ? AND member_id = $me',
    [message],
  );

  /// Deletes [message] with its reactions. Its replies stay.
  Future<void> delete(int message) =>
      _db.execute('DELETE FROM message WHERE id = :id', {'id': message});
}
