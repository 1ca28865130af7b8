import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'following.dart';
import 'patched.dart';

List<List<Object?>> _cells(ResultSet rows) => [
  for (final row in rows) row.values.toList(),
];

Future<List<List<Object?>>> _cellsElsewhere(ResultSet rows) =>
    elsewhere(() => _cells(rows));

void main() {
  test(
    'results stay valid after later ones and a close, in any isolate',
    () async {
      final db = await openItems(3000);
      final list = await Checked.start(db, sortedItems);
      final expected = [_cells(await db.select(sortedItems))];
      for (var id = 1; id < 3000; id += 400) {
        expect(
          await list.after(
            "UPDATE item SET place = 30005 - place, v = '数$id' WHERE id = $id",
          ),
          onePatch,
        );
        expected.add(_cells(await db.select(sortedItems)));
      }
      // This listener has read no cell so far.
      final unread = await db.stream(sortedItems).first;
      await list.after('DELETE FROM item');
      await db.close();
      expect(await _cellsElsewhere(unread), expected.last);
      for (final (index, cells) in expected.indexed) {
        expect(_cells(list.results.values[index]), cells);
        expect(await _cellsElsewhere(list.results.values[index]), cells);
      }
    },
  );

  test('a result is a read-only list, across its segments', () async {
    final list = await Checked.start(await openItems(3000), sortedItems);
    expect(await list.after('DELETE FROM item WHERE id = 1'), onePatch);
    final rows = list.results.values.last;
    for (final index in [2998, 0, 254, 255, 256, 1500]) {
      expect(rows[index]['id'], index + 2);
      expect(rows.indexOf(rows[index]), index);
      expect(rows.lastIndexOf(rows[index]), index);
    }
    for (final index in [-1, 2999]) {
      expect(() => rows[index], throwsA(isA<RangeError>()));
    }
    for (final change in <void Function()>[
      () => rows[700] = rows[0],
      () => rows.add(rows[0]),
      () => rows[700]['v'] = 0,
      () => rows.sort((a, b) => (b['id']! as int) - (a['id']! as int)),
      rows.removeLast,
      rows.clear,
    ]) {
      expect(change, throwsUnsupportedError);
    }
  });

  for (final (name, value) in [('small', 'n'), ('large', 'zeroblob(n * 40)')]) {
    test('blocks of $name rows split, dwindle and empty', () async {
      final list = await Checked.start(await openItems(1000), sortedItems);
      for (final write in [
        for (var round = 0; round < 8; round++)
          'INSERT INTO item SELECT NULL, 0, 5005, $value FROM (${countTo(80)})',
        // From the middle, then from the end, then from the start.
        for (var id = 1080; id <= 1640; id += 80)
          'DELETE FROM item WHERE id BETWEEN 1001 AND $id',
        for (var id = 900; id >= 500; id -= 100)
          'DELETE FROM item WHERE id > $id',
        for (var id = 100; id <= 500; id += 100)
          'DELETE FROM item WHERE id <= $id',
        'INSERT INTO item VALUES (1, 1, 1, 1)',
      ]) {
        expect(await list.after(write), onePatch, reason: write);
      }
      expect(list.results.values.reversed.take(2), [hasLength(1), isEmpty]);
    });
  }

  group('diffs', () {
    Future<(Database, Recorder<ResultDiff>)> follow(String key) async {
      final db = await openItems(3000);
      final diffs = Recorder(db.streamDiffs(sortedItems, [], key: key));
      expect((await diffs.next()).changes, hasLength(3000));
      return (db, diffs);
    }

    for (final (write, changes) in [
      ('INSERT INTO item VALUES (0, 0, 2565, 0)', ['insert 256: 0']),
      ('DELETE FROM item WHERE id = 257', ['remove 256: 257']),
      ('UPDATE item SET v = 0 WHERE id = 3000', ['update 2999: 0']),
      (
        'UPDATE item SET place = 25005 WHERE id = 3',
        ['move 2 to 2499: 3', 'update 2499: 3'],
      ),
      (
        'UPDATE item SET place = 0 WHERE id = 2000',
        ['move 1999 to 0: 2000', 'update 0: 2000'],
      ),
    ]) {
      test('name only the row of $write', () async {
        final (db, diffs) = await follow('id');
        expect(await db.runsOf(sortedItems, () => db.execute(write)), onePatch);
        expect((await diffs.next()).changes.map(showChange), changes);
      });
    }

    for (final (name, key) in [('null', 'NULL'), ('far-off repeated', '5')]) {
      test('give an error for a $name key, and recover', () async {
        final (db, diffs) = await follow('v');
        expect(
          await db.runsOf(
            sortedItems,
            () => db.execute('UPDATE item SET v = $key WHERE id = 2900'),
          ),
          onePatch,
        );
        expect(await diffs.nextError(), isA<ArgumentError>().saying('v'));
        await db.execute('DELETE FROM item WHERE id = 1500');
        await db.settled();
        expect(diffs.values, hasLength(1));
        // The changes lead from the last rows that the listener was given.
        await db.execute('UPDATE item SET v = 2900 WHERE id = 2900');
        await db.settled();
        expect(diffs.values.last.changes.map(showChange), [
          'remove 1499: 1500',
        ]);
      });
    }
  });
}
