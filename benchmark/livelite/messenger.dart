/// A messenger's database, and a query of each shape that livelite patches.
library;

import 'package:livelite/livelite.dart';

import '../harness/lane.dart';
import '../lanes/tables.dart';
import 'livelite_driver.dart';

const int messagesPerChat = 200;

/// The chats that the lists show: just under 20,000 messages, in any file.
const int listedChats = 95;

const int _users = 500;

enum Shape {
  list(
    'A sorted list',
    'SELECT id, chat, sender, sent, body FROM messages '
        'WHERE chat <= $listedChats AND NOT hidden ORDER BY sent DESC, id DESC',
  ),
  view(
    'A list through a view',
    'SELECT * FROM shown WHERE chat <= $listedChats ORDER BY sent DESC, id DESC',
  ),
  join(
    'A join and a left join',
    'SELECT m.id, m.sent, m.body, u.name, r.body AS quoted FROM messages m '
        'JOIN users u ON u.id = m.sender '
        'LEFT JOIN messages r ON r.id = m.reply_to '
        'WHERE m.chat <= $listedChats ORDER BY m.sent DESC, m.id DESC',
  ),
  inbox(
    'An inbox with subqueries',
    'SELECT c.id, c.title, '
        '(SELECT max(sent) FROM messages WHERE chat = c.id) AS latest, '
        '(SELECT body FROM messages WHERE chat = c.id ORDER BY sent DESC LIMIT 1) AS preview, '
        '(SELECT count(*) FROM messages WHERE chat = c.id AND sent > c.read_until) AS unread '
        'FROM chats c ORDER BY latest DESC, c.id',
  ),
  groups(
    'A GROUP BY',
    'SELECT chat, count(*) AS messages, sum(likes) AS likes, max(sent) AS latest '
        'FROM messages GROUP BY chat',
  ),
  window(
    'A LIMIT that no index sorts',
    'SELECT id, chat, body, likes FROM messages ORDER BY likes DESC, id DESC LIMIT 50',
  ),
  count('A count', 'SELECT count(*) FROM messages', isTotal: true),
  sum('An integer sum', 'SELECT sum(likes) FROM messages', isTotal: true),
  average(
    'Averages of reals by an expression, with two thirds in one group',
    'SELECT sender % 3 > 0 AS is_many, avg(likes / 4.0) FROM messages GROUP BY is_many',
    isTotal: true,
  ),
  joinedSums(
    'Sums over a join',
    'SELECT u.id % 10 AS team, sum(m.likes) FROM messages m '
        'JOIN users u ON u.id = m.sender GROUP BY team',
    isTotal: true,
  ),
  distinct(
    'A count of distinct values',
    'SELECT count(DISTINCT likes) FROM messages',
    isTotal: true,
  ),
  union(
    'A page of a UNION ALL',
    'SELECT id, likes FROM messages UNION ALL SELECT id, read_until FROM chats '
        'ORDER BY likes DESC, id DESC LIMIT 50',
  ),
  noFrom(
    'A SELECT of subqueries',
    'SELECT (SELECT sum(likes) FROM messages) AS likes, '
        '(SELECT count(*) FROM messages WHERE NOT hidden) AS shown',
    isTotal: true,
  ),
  runningTotal(
    'A page with a running total',
    'SELECT id, (SELECT sum(likes) FROM messages WHERE NOT hidden) '
        '- sum(likes) OVER (ORDER BY id DESC) + likes AS total '
        'FROM (SELECT id, likes FROM messages WHERE NOT hidden ORDER BY id DESC LIMIT 50)',
    isTotal: true,
  ),
  partitions(
    'The latest three of each partition',
    'SELECT * FROM (SELECT id, chat, '
        'row_number() OVER (PARTITION BY chat ORDER BY sent DESC, id) AS place '
        'FROM messages) WHERE place <= 3',
  ),
  oneSided(
    'A join with an index on one side',
    'SELECT m.id, u.name FROM messages m LEFT JOIN users u ON u.id = m.likes '
        'ORDER BY m.likes DESC, m.id DESC LIMIT 50',
  ),
  // It comes last, since its trigger slows every later write.
  search(
    'A full-text search, sorted by a column',
    'SELECT m.id, m.likes FROM search JOIN messages m ON m.id = search.rowid '
        "WHERE search MATCH 'message' ORDER BY m.likes DESC, m.id DESC LIMIT 50",
    setUp: '''
      CREATE VIRTUAL TABLE search USING fts5(body, content = messages, content_rowid = id);
      INSERT INTO search(search) VALUES ('rebuild');
      CREATE TRIGGER text_added AFTER INSERT ON messages
        BEGIN INSERT INTO search(rowid, body) VALUES (new.id, new.body); END''',
  );

  const Shape(this.title, this.sql, {this.isTotal = false, this.setUp});

  /// A script that adds what this shape alone needs.
  final String? setUp;

  final String title;
  final String sql;

  /// Whether the result is a few rows, for the whole table.
  final bool isTotal;
}

/// A database of [count] messages. A larger one has more chats, of the same size.
Future<Database> openMessenger(Stage stage, int count) async {
  final chats = count ~/ messagesPerChat;
  final db = await openDatabase(stage);
  await db.executeScript(
    '''
    CREATE TABLE users(id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE chats(id INTEGER PRIMARY KEY, title TEXT, read_until INTEGER);
    CREATE TABLE messages(id INTEGER PRIMARY KEY, chat INTEGER, sender INTEGER,
      reply_to INTEGER, sent INTEGER, body TEXT, likes INTEGER, hidden INTEGER DEFAULT 0);
    CREATE VIEW shown AS SELECT id, chat, sender, sent, body FROM messages WHERE NOT hidden''',
  );
  await db.execute(
    "$numbers INSERT INTO users SELECT n, 'User number ' || n FROM numbers",
    [_users],
  );
  await db.execute(
    "$numbers INSERT INTO chats SELECT n, 'Chat number ' || n, ${count * 9 ~/ 10} FROM numbers",
    [chats],
  );
  await db.execute(
    '$numbers INSERT INTO messages SELECT n, n % $chats + 1, n % 499 + 1, '
    'iif(n % 7 = 0 AND n > $chats, n - $chats, NULL), n, '
    "printf('Message %d %.*c', n, 20 + n % 101, 'a'), n * 7919 % 1009, n % 97 = 0 FROM numbers",
    [count],
  );
  await db.executeScript('''
    CREATE INDEX by_chat ON messages(chat, sent);
    CREATE INDEX by_sender ON messages(sender);
    CREATE INDEX by_reply ON messages(reply_to)''');
  await db.checkpoint();
  return db;
}

const String insertMessage =
    'INSERT INTO messages(id, chat, sender, sent, body, likes) VALUES (?, ?, ?, ?, ?, ?)';

/// For [insertMessage]: the newest and best liked so far, in one of the first [chats].
List<Object?> newMessage(int id, int chats) => [
  id,
  id * 7919 % chats + 1,
  id % _users + 1,
  id,
  'Message $id '.padRight(85, 'b'),
  id,
];
