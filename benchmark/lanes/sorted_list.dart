import 'dart:async';

import '../harness/driver.dart';
import '../harness/lane.dart';
import 'tables.dart';

/// Leaves room between the first ranks, so that every edit has a rank of its own.
const int _rankStep = 1000000;

/// Times an update that moves one row, until a live list of [count] shows it.
Future<Workload> editSortedList(Stage stage, int count) async {
  final cards = Table('cards', {
    'title': 'TEXT',
    'rank': 'INTEGER',
  }, (id) => ['Card number $id of a long list', id * 7919 % count * _rankStep]);
  const sorted = 'SELECT * FROM cards ORDER BY rank, id';
  final db = await stage.open();
  await cards.create(db, count);
  final list = StreamIterator(db.stream(sorted, const []));
  await list.moveNext();
  var (edits, id, rank) = (0, 0, 0);
  late Future<void> write;
  return Workload(
    () {
      id = ++edits * 7907 % count + 1;
      rank = edits * 104729 % count * _rankStep + edits;
      final emission = list.moveNext();
      write = db.execute('UPDATE cards SET rank = ? WHERE id = ?', [rank, id]);
      return emission;
    },
    after: () async {
      await write;
      expectEqual(_firstFrom(list.current, rank)['id'], id, 'row at its rank');
    },
    finish: () async {
      final fresh = await db.select(sorted, const []);
      expectEqual(list.current.length, count, 'number of rows');
      for (final (index, row) in list.current.indexed) {
        expectEqual(row['id'], fresh[index]['id'], 'order');
      }
    },
  );
}

Map<String, Object?> _firstFrom(Rows rows, int rank) {
  var (low, high) = (0, rows.length - 1);
  while (low < high) {
    final middle = (low + high) ~/ 2;
    if (rows[middle]['rank'] as int < rank) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return rows[low];
}
