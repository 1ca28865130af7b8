/// What a pager's moves cost, against a larger table and against SQL that is written by hand.
library;

import 'package:livelite/livelite.dart';

import '../harness/lane.dart';
import '../lanes/tables.dart';
import 'livelite_driver.dart';

const String _select =
    'SELECT id, sender, sent, body FROM messages WHERE chat = 1';

/// An order that the file has an index for.
enum PagedOrder {
  /// Two messages share each time.
  time('sent DESC'),

  /// A third of all messages share each value.
  ties('status, sender DESC');

  const PagedOrder(this.sql);

  final String sql;
}

/// Makes one chat of [count] messages.
Seed longChat(int count) => (
  name: 'long-chat-$count',
  make: (stage) async {
    final db = await openDatabase(stage);
    await db.execute(
      'CREATE TABLE messages(id INTEGER PRIMARY KEY, chat INTEGER, sender INTEGER, '
      'status INTEGER, sent INTEGER, body TEXT)',
    );
    await db.execute(
      '$numbers INSERT INTO messages SELECT n, 1, n % 2, n % 3, n / 2, '
      "printf('Message %d %.*c', n, 20 + n % 101, 'a') FROM numbers",
      [count],
    );
    await db.executeScript('''
      CREATE INDEX by_time ON messages(chat, sent);
      CREATE INDEX by_status ON messages(chat, status, sender DESC)''');
    await db.close();
  },
);

/// A pager whose listener reads each new page, as the lanes that select read theirs.
final class _List {
  _List(Database db, PagedOrder order)
    : pager = db.pager('$_select ORDER BY ${order.sql}', [], key: 'id') {
    pager.stream.listen((page) {
      shown = page;
      final rows = page.rows;
      for (var index = rows.length - 50; index < rows.length; index++) {
        _read(rows[index]);
      }
    });
  }

  final Pager pager;
  late PagedRows shown;

  /// Leaves the first rows behind, so that each further page also drops one.
  Future<void> fill() async {
    await pager.jumpTo([]);
    for (var page = 0; page < 10; page++) {
      await pager.loadAfter();
    }
  }
}

void _read(ResultRow row) =>
    expectEqual((row['body']! as String).length > 20, true, 'body');

/// Each sample adds a page to a full window.
Future<Workload> loadPages(Stage stage, PagedOrder order) async {
  final list = _List(await openDatabase(stage), order);
  await list.fill();
  return Workload(
    list.pager.loadAfter,
    after: () async {
      expectEqual(list.shown.changes.length, 100, 'number of changes');
      if (!list.shown.hasAfter) await list.fill();
    },
  );
}

/// The same pages by time, each from one select that is neither live nor diffed.
Future<Workload> selectPages(Stage stage, int count) async {
  const sql =
      '$_select AND (sent, id) < (?, ?) ORDER BY sent DESC, id DESC LIMIT 50';
  final db = await openDatabase(stage);
  var last = <Object?>[count, 0];
  return Workload(() async {
    final rows = await db.select(sql, last)
      ..forEach(_read);
    expectEqual(rows.length, 50, 'number of rows');
    last = rows.last['id'] == 1
        ? [count, 0]
        : [rows.last['sent'], rows.last['id']];
  });
}

/// Gives times from all over a chat of [count] messages.
int Function() _targets(int count) {
  var turn = 0;
  return () => 50 + ++turn * 7919 % (count ~/ 2 - 50);
}

/// Each sample jumps to another time.
Future<Workload> jump(Stage stage, int count) async {
  final (list, next) = (
    _List(await openDatabase(stage), PagedOrder.time),
    _targets(count),
  );
  return Workload(() async {
    final time = next();
    await list.pager.jumpTo([time]);
    expectEqual(list.shown.rows.first['sent'], time, 'time');
  });
}

/// The same jumps, each by one select.
Future<Workload> selectJumps(Stage stage, int count) async {
  const sql = '$_select AND sent <= ? ORDER BY sent DESC, id DESC LIMIT 50';
  final (db, next) = (await openDatabase(stage), _targets(count));
  return Workload(() async {
    final time = next();
    final rows = await db.select(sql, [time])
      ..forEach(_read);
    expectEqual(rows.first['sent'], time, 'time');
  });
}

/// Each sample edits an old message, far from the window if there is one.
Future<Workload> writeFarAway(Stage stage, {required bool hasPager}) async {
  final db = await openDatabase(stage);
  if (hasPager) await _List(db, PagedOrder.time).fill();
  var turn = 0;
  return Workload(
    () => db.execute('UPDATE messages SET body = ? WHERE id = ?', [
      'Edit ${++turn}',
      turn % 1000 + 1,
    ]),
  );
}

/// Scrolls through [rows], once as many again have warmed the caches and the heap.
Future<Workload> scroll(Stage stage, int rows) async {
  final list = _List(await openDatabase(stage), PagedOrder.time);
  Future<void> run() async {
    for (var page = 0; page < rows ~/ 50; page++) {
      await list.pager.loadAfter();
    }
    expectEqual(list.shown.rows.length, 500, 'number of rows');
    expectEqual(list.shown.hasAfter, true, 'sign of more rows');
  }

  await run();
  return Workload(run);
}
