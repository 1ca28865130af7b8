import 'dart:math';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'following.dart';

const _schema = '''
  CREATE TABLE t(id, place, v);
  INSERT INTO t VALUES (1, 10, 'a'), (2, 20, 'b'), (3, 30, 'c'), (4, 40, 'd')''';

Recorder<ResultDiff> _diffs(Database db) => Recorder(
  db.streamDiffs('SELECT id, v FROM t ORDER BY place, id', [], key: 'id'),
);

/// Checks that each diff turns the rows before it into its own.
void _expectReplays(List<ResultDiff> diffs) {
  final rows = <ResultRow>[];
  for (final diff in diffs) {
    for (final change in diff.changes) {
      switch (change) {
        case RowInserted(:final index):
          rows.insert(index, change.row);
        case RowRemoved(:final index):
          expect(rows.removeAt(index), change.row);
        case RowUpdated(:final index):
          expect(rows[index]['id'], change.row['id']);
          rows[index] = change.row;
        case RowMoved(:final from, :final to):
          expect(rows[from]['id'], change.row['id']);
          rows.insert(to, rows.removeAt(from));
      }
    }
    expect(rows, diff.rows);
  }
}

void main() {
  test('the first diff inserts every row, for each listener', () async {
    final db = await openTemp(schema: _schema);
    for (var listener = 0; listener < 2; listener++) {
      expect((await _diffs(db).next()).changes.map(showChange), [
        'insert 0: a',
        'insert 1: b',
        'insert 2: c',
        'insert 3: d',
      ]);
    }
  });

  test('an empty result gives a first diff with no changes', () async {
    final db = await openTemp(schema: '$_schema; DELETE FROM t');
    final diff = await _diffs(db).next();
    expect([diff.rows, diff.changes], [isEmpty, isEmpty]);
  });

  for (final (write, change) in [
    ("INSERT INTO t VALUES (5, 15, 'e')", 'insert 1: e'),
    ('DELETE FROM t WHERE id = 3', 'remove 2: c'),
    ("UPDATE t SET v = 'x' WHERE id = 2", 'update 1: x'),
    ('UPDATE t SET place = 50 WHERE id = 1', 'move 0 to 3: a'),
    ('UPDATE t SET place = 0 WHERE id = 4', 'move 3 to 0: d'),
  ]) {
    test('$write is one change', () async {
      final db = await openTemp(schema: _schema);
      final diffs = _diffs(db);
      await diffs.next();
      await db.execute(write);
      expect((await diffs.next()).changes.map(showChange), [change]);
    });
  }

  test('one changed row of 10,000 gives one change', () async {
    final db = await openTemp(schema: 'CREATE TABLE t(id, place, v)');
    await db.execute(
      "INSERT INTO t SELECT n, n, 'v' || n FROM (${countTo(10000)})",
    );
    final diffs = _diffs(db);
    await diffs.next();
    await db.execute("UPDATE t SET v = 'longer, with 数' WHERE id = 5000");
    expect((await diffs.next()).changes.map(showChange), [
      'update 4999: longer, with 数',
    ]);
  });

  test("changes turn each listener's previous rows into the new", () async {
    final db = await openTemp(schema: _schema);
    final random = Random(1);
    final keys = [
      '1',
      "'1'",
      "x'31'",
      '1.5',
      "'é'",
      ...List.generate(20, (i) => '${i + 2}'),
    ];
    String write() {
      final id = keys[random.nextInt(keys.length)];
      final n = random.nextInt(50);
      return switch (random.nextInt(5)) {
        0 => 'DELETE FROM t WHERE id = $id',
        1 => 'UPDATE t SET place = $n WHERE id = $id',
        2 => 'UPDATE t SET place = -place, v = $n WHERE place > $n',
        _ => 'DELETE FROM t WHERE id = $id; INSERT INTO t VALUES ($id, $n, $n)',
      };
    }

    final (steady, pausing) = (_diffs(db), _diffs(db));
    final listeners = [steady, pausing];
    Future<void> catchUp(Recorder<ResultDiff> listener) async {
      final rows = await db.select('SELECT id, v FROM t ORDER BY place, id');
      await listener.reaches(
        isA<ResultDiff>().having((d) => d.rows, 'rows', rows),
      );
    }

    for (var round = 0; round < 150; round++) {
      if (round % 10 == 2) pausing.subscription.pause();
      if (round % 10 == 7) pausing.subscription.resume();
      if (round % 40 == 39) listeners.add(_diffs(db));
      final script = List.generate(1 + random.nextInt(6), (_) => write());
      await db.executeScript(script.join(';'));
      if (random.nextBool()) await catchUp(steady);
    }
    for (final listener in listeners) {
      await catchUp(listener);
      _expectReplays(listener.values);
    }
  });

  test('a new column updates every row', () async {
    final db = await openTemp(schema: _schema);
    final diffs = Recorder(db.streamDiffs('SELECT * FROM t', [], key: 'id'));
    await diffs.next();
    for (final change in ['ADD COLUMN w', 'RENAME COLUMN w TO z']) {
      await db.execute('ALTER TABLE t $change');
      await diffs.next();
    }
    _expectReplays(diffs.values);
  });

  test('a key that is not a column is named, rows or none', () async {
    final db = await openTemp(schema: _schema);
    for (final sql in ['SELECT v FROM t', 'SELECT v FROM t WHERE 0']) {
      await expectLater(
        db.streamDiffs(sql, [], key: 'serial').first,
        throwsSaying<ArgumentError>('serial'),
      );
    }
  });

  for (final (name, id) in [('null', 'NULL'), ('repeated', '1')]) {
    test('a $name key is an error that the stream recovers from', () async {
      final db = await openTemp(schema: _schema);
      final diffs = _diffs(db);
      await diffs.next();
      final plain = await db.follow('SELECT id, v FROM t ORDER BY place, id');
      await db.execute('UPDATE t SET id = $id WHERE id = 4');
      expect(await diffs.nextError(), isA<ArgumentError>().saying('id'));
      expect(await plain.next(), hasLength(4));
      await db.execute("DELETE FROM t WHERE v = 'd'");
      await diffs.next();
      _expectReplays(diffs.values);
    });
  }
}
