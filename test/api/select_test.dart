import 'dart:convert';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

void main() {
  test('rows are maps in column order, in a list', () async {
    final db = await openTemp();
    final rows = await db.select(
      "SELECT n AS z, 'é' AS 数 FROM (${countTo(2)})",
    );
    expect(rows.columns, ['z', '数']);
    expect(rows, [
      {'z': 1, '数': 'é'},
      {'z': 2, '数': 'é'},
    ]);
    expect(rows.reversed.first.keys, ['z', '数']);
    expect(rows.first.values, [1, 'é']);
    expect(rows.first[String.fromCharCode(0x7a)], 1);
    expect(jsonEncode(rows.first), '{"z":1,"数":"é"}');
  });

  test('an absent column differs from a null one', () async {
    final db = await openTemp();
    final row = (await db.select('SELECT NULL AS v')).single;
    expect([row['v'], row['w']], [null, null]);
    expect([row.containsKey('v'), row.containsKey('w')], [true, false]);
  });

  test('an empty result still has its columns', () async {
    final db = await openTemp();
    final rows = await db.select('SELECT v, 1 AS w FROM t');
    expect(rows, isEmpty);
    expect(rows.columns, ['v', 'w']);
  });

  test('an index out of range is a RangeError', () async {
    final db = await openTemp();
    final rows = await db.select('VALUES (1, 2), (3, 4)');
    for (final index in [-1, 2]) {
      expect(() => rows[index], throwsA(isA<RangeError>()));
      expect(() => rows.first.at(index), throwsA(isA<RangeError>()));
      expect(() => rows.last.at(index), throwsA(isA<RangeError>()));
    }
  });

  test('of two columns with one name the map shows the last', () async {
    final db = await openTemp();
    final rows = await db.select('SELECT 1 AS a, 2 AS b, 3 AS a');
    expect(rows.columns, ['a', 'b', 'a']);
    expect(rows.single, {'a': 3, 'b': 2});
    expect(Map.of(rows.single), {'a': 3, 'b': 2});
    expect(rows.single.values, hasLength(2));
    expect([rows.single.at(0), rows.single.at(2)], [1, 3]);
  });

  test('results cannot be changed', () async {
    final db = await openTemp();
    final rows = await db.select("SELECT x'01' AS v");
    for (final change in <void Function()>[
      rows.clear,
      () => rows.add(rows.first),
      () => rows[0] = rows.first,
      () => rows.columns[0] = 'w',
      () => rows.first['v'] = 2,
      () => rows.first.remove('v'),
    ]) {
      expect(change, throwsUnsupportedError);
    }
    (rows.first['v']! as Uint8List)[0] = 9;
    expect(rows.first['v'], [1]);
  });

  for (final count in [3, 50000]) {
    test('$count rows outlive close and cross to another isolate', () async {
      final db = await openTemp();
      final rows = await db.select("SELECT 'é' || n FROM (${countTo(count)})");
      await db.select("SELECT 'other' || n FROM (${countTo(count)})");
      await db.close();
      final expected = List.generate(count, (i) => 'é${i + 1}');
      expect(firstColumn(rows), expected);
      expect(await _readElsewhere(rows, rows.last), [expected, expected.last]);
    });
  }

  test('a result outlives the isolate that read it', () async {
    final rows = await inIsolate(tempPath(), _readMany);
    expect(firstColumn(rows), List.generate(50000, (i) => i + 1));
  });

  test('selectFirst gives the first row or null, and reads no more', () async {
    final db = await openTemp();
    expect(await db.selectFirst('SELECT v FROM t'), isNull);
    expect(await db.selectFirst(countTo(1000000000)), {'n': 1});
  });

  test('selectFirst leaves no old snapshot behind', () async {
    final db = await closedAtEnd(Database.open(tempPath(), readers: 1));
    await db.executeScript('CREATE TABLE t(v); INSERT INTO t VALUES (1), (2)');
    expect(await db.selectFirst('SELECT v FROM t'), {'v': 1});
    await db.execute('DELETE FROM t');
    expect(await db.stored(), isEmpty);
  });

  test('a repeated query follows changes to its columns', () async {
    final db = await openTemp();
    await db.execute('INSERT INTO t VALUES (1)');
    for (final (change, row) in [
      ('ADD COLUMN w DEFAULT 7', {'v': 1, 'w': 7}),
      ('RENAME COLUMN w TO x', {'v': 1, 'x': 7}),
      ('DROP COLUMN v', {'x': 7}),
    ]) {
      await db.execute('ALTER TABLE t $change');
      const sql = 'SELECT * FROM t';
      final reads = List.generate(8, (_) => db.select(sql));
      expect(await Future.wait(reads), everyElement([row]));
      expect(jsonDecode(utf8.decode(await db.selectBytes(sql))), [row]);
      expect(await db.transaction((tx) => tx.select(sql)), [row]);
    }
  });

  test('thousands of distinct statements each get their own answer', () async {
    final db = await openTemp();
    final numbers = List.generate(3000, (i) => i);
    for (var round = 0; round < 2; round++) {
      final reads = numbers.map((n) => db.scalar('SELECT $n'));
      expect(await Future.wait(reads), numbers);
    }
  });
}

Future<ResultSet> _readMany(Database db) => db.select(countTo(50000));

Future<List<Object?>> _readElsewhere(ResultSet rows, ResultRow row) =>
    elsewhere(() => [firstColumn(rows), row[rows.columns.single]]);
