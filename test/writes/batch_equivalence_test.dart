import 'dart:math';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'outcomes.dart';

/// Statements with two parameters, most of which would behave differently if
/// their sets were joined into one multi-row `VALUES`.
final _statements = [
  for (final or in conflictClauses) 'INSERT $or INTO t VALUES (?, ?)',
  'INSERT INTO plain VALUES (?, ?)',
  'INSERT INTO plain(v, id) VALUES (?2, ?1 + ?1); -- VALUES (?, ?)',
  "INSERT INTO plain VALUES (:a || '),(?', @b)",
  'INSERT INTO plain VALUES (?, 0), (1, ?)',
  'INSERT INTO plain VALUES (?, ? + (SELECT count(*) FROM plain))',
  'INSERT INTO plain VALUES (?, ? + last_insert_rowid())',
  'INSERT INTO plain VALUES (?, ? + changes())',
  'INSERT INTO plain SELECT ?, ? WHERE ?2 NOT IN (SELECT v FROM plain)',
  'INSERT INTO plain VALUES (?, ?) RETURNING *',
  'INSERT INTO t VALUES (?, ?) ON CONFLICT DO NOTHING',
  'INSERT INTO t VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET v = -?2',
  'INSERT OR IGNORE INTO log VALUES (nullif(? % 3, 1), ?)',
  'INSERT INTO keyed VALUES (?, ?)',
  'INSERT INTO tree VALUES (?1, iif(?2 % 2, ?1 + 1, NULL))',
  'INSERT INTO tree VALUES (?1, iif(?2 < 0, 0, (?1 + 1) / 2 * 2))',
  'INSERT INTO child VALUES (?, ?)',
  'INSERT INTO deferred VALUES (?, ?)',
  'INSERT INTO guarded VALUES (?, ?)',
  'INSERT INTO words VALUES (?, ?)',
  'UPDATE OR IGNORE t SET v = v + ?2 WHERE id = ?1',
  'DELETE FROM t WHERE id IN (?, ?)',
  'INSERT INTO unkeyed VALUES (?, ?)',
  'INSERT INTO counted(id, v) VALUES (?, ?)',
];

Future<int> _loop(Database db, String sql, List<List<int>> sets) =>
    db.transaction((tx) async {
      var affectedRows = 0;
      for (final set in sets) {
        affectedRows += (await tx.execute(sql, set)).affectedRows;
      }
      return affectedRows;
    });

void main() {
  for (final (seed, sql) in _statements.indexed) {
    test('a batch equals a plain loop: $sql', () async {
      final random = Random(seed);
      final schema =
          '$trappedSchema; '
          'INSERT INTO t SELECT n, -n FROM (${countTo(20)})';
      final batched = await openTemp(schema: schema);
      final looped = await openTemp(schema: schema);
      var fresh = 20;
      for (final size in [1, 2, 8, 16, 33, 64, 64, 130, 300, 300, 300]) {
        // Small numbers collide and set off the traps. Fresh ones do not.
        final risk = random.pick([0, 0, 1 / size, 0.5, 1]);
        int number(int safe) =>
            random.nextDouble() < risk ? 1 + random.nextInt(20) : safe;
        final sets = List.generate(
          size,
          (_) => [number(++fresh), number(fresh)],
        );
        final reason = 'with ${describe(sets)}';
        expect(
          await outcomeOf(batched.executeBatch(sql, sets)),
          await outcomeOf(_loop(looped, sql, sets)),
          reason: reason,
        );
        await expectSameTables(batched, looped, reason);
      }
    });
  }
}
