import 'dart:convert';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

void main() {
  const numbers = 'CREATE TABLE t(v); INSERT INTO t VALUES (1), (2), (3)';
  const among = 'SELECT v FROM t WHERE v IN (?)';

  test('gives the members of IN (?), from none up', () async {
    final db = await openTemp(schema: numbers);
    for (final members in [
      <int>[],
      [2],
      [1, 3],
      <int>[],
      [1, 2, 3],
    ]) {
      expect(await db.column(among, [InList(members)]), members);
    }
    const outside = 'SELECT v FROM t WHERE v NOT IN (?)';
    expect(await db.column(outside, [InList([])]), [1, 2, 3]);
    expect(
      await db.column(outside, [
        InList([2, 2]),
      ]),
      [1, 3],
    );
  });

  test('takes 50,000 members', () async {
    final db = await openTemp();
    await db.execute('INSERT INTO t ${countTo(60000)}');
    final evens = InList(Iterable.generate(50000, (i) => i * 2));
    expect(await db.column(among, [evens]), hasLength(30000));
  });

  test('mixes with other parameters, by position and by name', () async {
    final db = await openTemp(schema: numbers);
    const sql =
        'SELECT v FROM t WHERE v IN (:a) AND v > :b AND v NOT IN ( :c )';
    final (a, c) = (InList([1, 2, 3]), InList([3]));
    expect(await db.column(sql, {'c': c, 'b': 1, 'a': a}), [2]);
    expect(await db.column(sql, [a, 1, c]), [2]);
    expect(
      await db.column("$among AND 'IN (?)' <> ? AND v NOT IN (?)", [a, 1, c]),
      [1, 2],
    );
  });

  test('the same SQL also takes a single value', () async {
    final db = await openTemp(schema: numbers);
    expect(
      await db.column(among, [
        InList([1, 2]),
      ]),
      [1, 2],
    );
    expect(await db.column(among, [3]), [3]);
  });

  test('leaves column names as they were written', () async {
    final db = await openTemp();
    final rows = await db.select('SELECT 1 IN (?)', [
      InList([1]),
    ]);
    expect(rows, [
      {'1 IN (?)': 1},
    ]);
  });

  for (final type in ['', 'INTEGER', 'REAL', 'TEXT', 'TEXT COLLATE NOCASE']) {
    test('matches as a literal list does on a column "$type"', () async {
      final db = await openTemp(schema: 'CREATE TABLE t(v $type)');
      final members = [
        null, 1, '1', 1.0, 1.5, '1.5', true, 'a', 'A', 'a\u0000b', '数', //
        wideInteger, 9007199254740992, Uint8List.fromList([97]),
      ];
      await db.executeBatch(
        'INSERT INTO t VALUES (?)',
        members.map((m) => [m]),
      );
      for (final test in ['IN', 'NOT IN']) {
        for (final member in members) {
          // The documented exception, which the next test pins.
          if (type == 'REAL' && member == wideInteger) continue;
          final sql = 'SELECT rowid FROM t WHERE v $test';
          expect(
            await db.column('$sql (?)', [
              InList([member, 'other']),
            ]),
            await db.column('$sql (?, ?)', [member, 'other']),
            reason: '$test ${describe(member)}',
          );
        }
      }
    });
  }

  test('rounds a wide integer for a REAL column', () async {
    final db = await openTemp(
      schema: 'CREATE TABLE t(v REAL); INSERT INTO t VALUES (9007199254740992)',
    );
    final wide = InList([wideInteger]);
    expect(await db.column('SELECT rowid FROM t WHERE v IN (?)', [wide]), [1]);
  });

  test('uses an index where a literal list would', () async {
    final db = await openTemp(
      schema: '''
        CREATE TABLE t(id INTEGER PRIMARY KEY, v TEXT, n INTEGER, w);
        CREATE INDEX by_v ON t(v);
        CREATE INDEX by_n ON t(n)''',
    );
    for (final column in ['id', 'v', 'n']) {
      final plan = await db.select(
        'EXPLAIN QUERY PLAN SELECT * FROM t WHERE $column IN (?)',
        [
          InList([1, 2]),
        ],
      );
      expect(
        plan.map((step) => step['detail']),
        contains(contains('SEARCH t')),
      );
    }
  });

  test('works in every kind of read', () async {
    final db = await openTemp(schema: numbers);
    final bound = [
      InList([2]),
    ];
    const rows = [
      {'v': 2},
    ];
    expect([await db.selectFirst(among, bound)], rows);
    expect(jsonDecode(utf8.decode(await db.selectBytes(among, bound))), rows);
    expect(await db.selectChunks(among, bound).single, rows);
    expect(await db.readTransaction((read) => read.select(among, bound)), rows);
    expect(await db.transaction((tx) => tx.select(among, bound)), rows);
  });

  test('works in writes and batches', () async {
    final db = await openTemp(schema: numbers);
    const update = 'UPDATE t SET v = v * 10 WHERE v IN (?)';
    expect(
      (await db.execute(update, [
        InList([1, 2]),
      ])).affectedRows,
      2,
    );
    final sets = [
      [
        InList([10, 3]),
      ],
      [InList([])],
      [
        InList([30]),
      ],
    ];
    expect(await db.executeBatch(update, sets), 3);
    expect(await db.stored(), [100, 20, 300]);
  });

  test('keeps the members that it had at the call', () async {
    final db = await openTemp(schema: numbers);
    final members = [1];
    final stream = db.stream(among, [InList(members)]);
    members[0] = 2;
    expect(firstColumn(await stream.first), [1]);
  });

  test('a plain list in its place is refused; nothing is deleted', () async {
    final db = await openTemp(schema: numbers);
    await expectLater(
      db.execute('DELETE FROM t WHERE v NOT IN (?)', [
        [1, 2],
      ]),
      throwsSaying<ArgumentError>('InList'),
    );
    expect(await db.stored(), [1, 2, 3]);
  });

  test('is refused outside IN (?)', () async {
    final db = await openTemp(schema: numbers);
    for (final sql in [
      'INSERT INTO t VALUES (?)',
      'DELETE FROM t WHERE v IS NOT ?',
      'DELETE FROM t WHERE v NOT IN (?, 3)',
    ]) {
      await expectLater(
        db.execute(sql, [
          InList([1]),
        ]),
        throwsSaying<ArgumentError>('InList'),
      );
    }
    expect(await db.stored(), [1, 2, 3]);
  });

  test('refuses members that cannot be bound', () async {
    final db = await openTemp();
    for (final member in [
      double.nan,
      DateTime(2020),
      [1],
      InList([1]),
    ]) {
      await expectLater(
        () => db.select(among, [
          InList([1, member]),
        ]),
        throwsArgumentError,
      );
    }
  });
}
