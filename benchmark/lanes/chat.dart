import 'dart:math';

import '../harness/driver.dart';
import '../harness/lane.dart';
import 'tables.dart';

const int _userCount = 100;
const int _roomCount = 50;
const int _oldMessageCount = 5000;

final Table _users = Table('users', {'name': 'TEXT'}, (id) => ['User $id']);

final Table _rooms = Table('rooms', {
  'title': 'TEXT',
  'last_message': 'INTEGER',
}, (id) => ['Room $id', _oldMessageCount - _roomCount + id]);

final Table _messages = Table(
  'messages',
  {'room': 'INTEGER', 'sender': 'INTEGER', 'body': 'TEXT'},
  (id) => [
    _roomOf(id),
    id % _userCount + 1,
    'Message $id, which says about as much as most of them do.',
  ],
);

int _roomOf(int message) => (message - 1) % _roomCount + 1;

/// Ten times over: sends a message, lists the rooms and opens that one side by
/// side, and looks up seven users.
Future<Workload> chat(Stage stage) async {
  final db = await stage.open();
  await _users.create(db, _userCount);
  await _rooms.create(db, _roomCount);
  await _messages.create(db, _oldMessageCount);
  await _messages.index(db, 'room, id');
  final random = Random(1);
  var message = _oldMessageCount;
  return Workload(() async {
    for (var turn = 0; turn < 10; turn++) {
      await _send(db, ++message);
      await Future.wait([_listRooms(db, message), _openRoom(db, message)]);
      for (var lookUp = 0; lookUp < 7; lookUp++) {
        final id = random.nextInt(_userCount) + 1;
        final rows = await db.select('SELECT * FROM users WHERE id = ?', [id]);
        expectEqual(_users.digest(rows), _users.expectedDigest([id]), 'user');
      }
    }
  }, finish: () => _messages.expectCount(db, message));
}

Future<void> _send(Connection db, int message) => db.transaction((tx) async {
  await tx.execute(_messages.insert, _messages.valuesOf(message));
  await tx.execute('UPDATE rooms SET last_message = ? WHERE id = ?', [
    message,
    _roomOf(message),
  ]);
});

Future<void> _listRooms(Connection db, int newest) async => _expectPage(
  await db.select(
    'SELECT m.id, r.title AS heading, m.body FROM rooms r '
    'JOIN messages m ON m.id = r.last_message '
    'ORDER BY r.last_message DESC LIMIT 20',
    const [],
  ),
  newest,
);

Future<void> _openRoom(Connection db, int newest) async => _expectPage(
  await db.select(
    'SELECT m.id, u.name AS heading, m.body FROM messages m '
    'JOIN users u ON u.id = m.sender '
    'WHERE m.room = ? ORDER BY m.id DESC LIMIT 20',
    [_roomOf(newest)],
  ),
  newest,
);

void _expectPage(Rows rows, int newest) {
  digestOf(rows, const ['id', 'heading', 'body']);
  expectEqual(rows.length, 20, 'number of rows');
  expectEqual(rows.first['id'], newest, 'newest message');
}
