import 'dart:math';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'outcomes.dart';

String _randomWrite(Random random, List<String> stateFunctions) {
  int n() => random.nextInt(15);
  final or = random.pick(conflictClauses);
  final returning = random.pick(['', '', 'RETURNING *']);
  if (random.nextInt(25) == 0) {
    return random.pick([
      'VACUUM',
      'PRAGMA foreign_keys = OFF',
      'PRAGMA foreign_keys = ON',
      'PRAGMA defer_foreign_keys = ON',
      "ATTACH ':memory:' AS other",
      'DETACH other',
      'CREATE UNIQUE INDEX i ON plain(id, v)',
      'DROP INDEX i',
      'INSERT INTO absent VALUES (1)',
    ]);
  }
  return random.pick([
    'INSERT $or INTO t VALUES (${n()}, ${n()}) $returning',
    'INSERT $or INTO t(v) VALUES (${n()}), (${n()}), (nullif(${n()}, 0))',
    'INSERT INTO t VALUES (${n()}, ${n()}) '
        'ON CONFLICT (id) DO UPDATE SET v = excluded.v $returning',
    'UPDATE $or t SET v = v + 1 WHERE id > ${n()} $returning',
    'DELETE FROM t WHERE id % 5 = ${n() % 5} $returning',
    'INSERT INTO keyed VALUES (${n()}, 0), (${n() + 10}, 0)',
    'DELETE FROM keyed WHERE id < ${n() * 2}',
    'INSERT $or INTO child VALUES (0, ${n()})',
    'INSERT $or INTO deferred VALUES (0, ${n()}) $returning',
    'DELETE FROM deferred WHERE v > ${n()}',
    'INSERT $or INTO guarded VALUES (0, 0), (0, ${n() % 7})',
    'INSERT INTO plain VALUES (${n()}, 0), (0, abs(${random.pick(['1', '1 << 63'])}))',
    "INSERT INTO words VALUES (${n()}, 'kiwi')",
    "INSERT INTO log(v) SELECT count(*) FROM words('kiwi') $returning",
    'INSERT INTO log(v) VALUES (${random.pick(stateFunctions)}) RETURNING v',
  ]);
}

Future<void> _compare(int seed, List<String> stateFunctions) async {
  final random = Random(seed);
  final burst = await openTemp(schema: trappedSchema);
  final alone = await closedAtEnd(
    Database.open(tempPath(), groupCommit: false),
  );
  await alone.executeScript(trappedSchema);
  for (var round = 0; round < 10; round++) {
    final writes = List.generate(
      2 + random.nextInt(40),
      (_) => _randomWrite(random, stateFunctions),
    );
    final outcomes = await Future.wait([
      for (final write in writes) outcomeOf(burst.execute(write)),
    ]);
    for (final (i, write) in writes.indexed) {
      expect(
        outcomes[i],
        await outcomeOf(alone.execute(write)),
        reason: 'Round $round, the last of:\n${writes.take(i + 1).join(';\n')}',
      );
    }
    await expectSameTables(burst, alone, 'after:\n${writes.join(';\n')}');
  }
  expect(
    (await burst.diagnostics()).commits,
    lessThan((await alone.diagnostics()).commits),
    reason: 'Some writes must have shared a commit.',
  );
}

/// Inserts with two parameters. Runs of the first few become one statement.
const _inserts = [
  'INSERT INTO t VALUES (?, ?)',
  'INSERT INTO t(v, id) VALUES (:v, :id)',
  'INSERT INTO plain VALUES (?, ?)',
  'INSERT INTO log VALUES (?, ?)',
  'INSERT INTO rowless VALUES (?, ?)',
  'INSERT INTO unkeyed VALUES (?, ?)',
  'INSERT INTO counted(id, v) VALUES (?, ?)',
  'INSERT INTO keyed VALUES (?, ?)',
  'INSERT INTO tree VALUES (?, ?)',
  'INSERT INTO deferred VALUES (?, ?)',
  'INSERT INTO guarded VALUES (?, ?)',
  'INSERT INTO words VALUES (?, ?)',
  'INSERT OR IGNORE INTO t VALUES (?, ?)',
  'INSERT INTO t VALUES (?, ?) RETURNING *',
  'INSERT INTO absent VALUES (?, ?)',
];

Future<void> _compareRuns(String insert, Random random) async {
  const state =
      'INSERT INTO log(v) VALUES '
      "(printf('%d %d %d', last_insert_rowid(), changes(), total_changes()))";
  final burst = await openTemp(schema: trappedSchema);
  final alone = await openTemp(schema: trappedSchema);
  var fresh = 20;
  for (final size in [15, 16, 17, 40, 40, 40, 100, 100]) {
    // Small numbers collide, text is no rowid, and null asks for one.
    final risk = random.pick([0, 0, 1 / size, 1 / size, 0.3]);
    Object? value(int safe) => random.nextDouble() < risk
        ? random.pick(<Object?>[1 + random.nextInt(15), 'text', null])
        : safe;
    final writes = <(String, List<Object?>)>[
      for (var i = 0; i < size; i++)
        (
          insert,
          [
            value(fresh += 3),
            if (random.nextDouble() >= risk / 4) value(fresh),
          ],
        ),
      (state, []),
    ];
    Future<Object?> run(Database db, (String, List<Object?>) write) =>
        outcomeOf(
          db.execute(write.$1, write.$2),
        ).onError<ArgumentError>((error, _) => '$error');
    expect(
      await Future.wait([for (final write in writes) run(burst, write)]),
      [for (final write in writes) await run(alone, write)],
      reason: 'with $writes',
    );
    await expectSameTables(burst, alone, 'with $writes');
  }
}

void main() {
  for (final (seed, insert) in _inserts.indexed) {
    test('a run of one insert equals lone ones: $insert', () {
      return _compareRuns(insert, Random(seed));
    });
  }

  test('a run of inserts keeps the rows that count_changes gives', () async {
    final db = await openTemp();
    await db.execute('PRAGMA count_changes = ON');
    final results = await Future.wait([
      for (var v = 0; v < 40; v++) db.execute('INSERT INTO t VALUES (?)', [v]),
    ]);
    expect(results.map((result) => result.rows.length), everyElement(1));
  });

  test('a run of inserts wakes the stream of each of its rows', () async {
    final db = await openTemp();
    final streams = [
      for (var v = 0; v < 32; v++)
        await db.follow('SELECT v FROM t WHERE v = $v'),
    ];
    await Future.wait([
      for (var v = 0; v < 32; v++) db.execute('INSERT INTO t VALUES (?)', [v]),
    ]);
    for (final (v, stream) in streams.indexed) {
      expect(await stream.next(), [v]);
    }
  });
  test('a burst that is sent in parts keeps its order', () async {
    final db = await openTemp();
    final results = await Future.wait([
      for (var i = 1; i <= 3000; i++)
        db.execute('INSERT INTO t SELECT count(*) + 1 FROM t'),
    ]);
    final expected = List.generate(3000, (index) => index + 1);
    expect(results.map((result) => result.lastInsertId), expected);
    expect(await db.column('SELECT v FROM t ORDER BY rowid'), expected);
  });

  for (var seed = 0; seed < 12; seed++) {
    test('a burst equals the same writes one by one, seed $seed', () {
      return _compare(seed, ['last_insert_rowid()', 'changes()']);
    });
  }

  test('total_changes() does not count a group that was replayed', () {
    return _compare(100, ['total_changes()']);
  });

  test("a later write cannot mend an earlier one's deferred key", () async {
    final db = await openTemp(schema: trappedSchema);
    final outcomes = await Future.wait([
      outcomeOf(db.execute('INSERT INTO plain VALUES (1, 1)')),
      outcomeOf(db.execute('INSERT INTO deferred VALUES (0, 5)')),
      outcomeOf(db.execute('INSERT INTO t VALUES (5, 5)')),
    ]);
    expect(outcomes, [
      [1, 1, isEmpty],
      contains('FOREIGN KEY'),
      [1, 5, isEmpty],
    ]);
    expect(await db.select('SELECT * FROM deferred'), isEmpty);
  });

  test('a write that fills the disk fails alone', () async {
    final db = await openTemp();
    await db.execute('PRAGMA max_page_count = 8');
    final outcomes = await Future.wait([
      for (final value in ['1', 'zeroblob(200000)', '2'])
        outcomeOf(db.execute('INSERT INTO t VALUES ($value)')),
    ]);
    expect(outcomes, [
      [1, 1, isEmpty],
      contains('full'),
      [1, 2, isEmpty],
    ]);
    expect(await db.stored(), [1, 2]);
  });
}
