import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

void main() {
  test('a List binds by position', () async {
    final db = await openTemp();
    expect(await db.column('VALUES (?), (?)', [1, 2]), [1, 2]);
    expect(await db.column('VALUES (?2), (?1), (?2)', [1, 2]), [2, 1, 2]);
    expect(await db.column('VALUES (:b), (:a), (:b)', [1, 2]), [1, 2, 1]);
  });

  test('a Map binds every prefix by its bare name, in any order', () async {
    final db = await openTemp();
    const sql = r'VALUES (:a), (@b), ($żółw), (:a), (@a)';
    expect(await db.column(sql, {'a': 1, 'b': 2, 'żółw': 3}), [1, 2, 3, 1, 1]);
    expect(await db.column(sql, {'żółw': 6, 'a': 4, 'b': 5}), [4, 5, 6, 4, 4]);
  });

  test('a placeholder in a string, name or comment is not one', () async {
    final db = await openTemp();
    expect(await db.select("SELECT '?:a' AS [@b], ? AS v /* ? */ -- :c", [1]), [
      {'@b': '?:a', 'v': 1},
    ]);
  });

  test('a thousand parameters bind in order', () async {
    final db = await openTemp();
    final values = List.generate(1000, (i) => i.isEven ? i : 'v$i');
    final sql = 'VALUES ${List.filled(1000, '(?)').join(', ')}';
    expect(await db.column(sql, values), values);
  });

  group('is an ArgumentError, and nothing runs', () {
    for (final (name, values, good, bad, hint)
        in <(String, String, Object, Object, String)>[
          ('none given', '(?)', [1], [], 'parameter'),
          ('too few', '(?), (?)', [1, 2], [1], '2'),
          ('too many', '(?)', [1], [1, 2], '2'),
          ('none wanted', '(1)', [], [1], 'parameter'),
          ('a missing name', '(:x), (:lost)', [1, 2], {'x': 1}, 'lost'),
          ('an extra name', '(:x)', {'x': 1}, {'x': 1, 'spare': 2}, 'spare'),
          ('a key with its prefix', '(:key)', {'key': 1}, {':key': 1}, 'key'),
          ('a Map for ?', '(?)', [1], {'x': 1}, ''),
          ('a key that is not text', '(?1)', [1], {1: 1}, ''),
          ('a bare value', '(?)', [1], 1, 'List'),
        ]) {
      test(name, () async {
        final db = await openTemp();
        final insert = 'INSERT INTO t VALUES $values';
        final refused = throwsSaying<ArgumentError>(hint);
        // The second round finds cached statements that were bound before.
        for (var round = 0; round < 2; round++) {
          await expectLater(db.execute(insert, bad), refused);
          await expectLater(db.executeBatch(insert, [good, bad]), refused);
          await expectLater(db.select('VALUES $values', bad), refused);
          await expectLater(db.stream('VALUES $values', bad).first, refused);
          expect(await db.stored(), isEmpty);
          await db.select('VALUES $values', good);
          await db.execute(insert, good);
          await db.execute('DELETE FROM t');
        }
      });
    }
  });

  group('are captured at the call', () {
    const sql = 'SELECT hex(:blob) || :text AS v';
    final calls = <String, Future<Object?> Function(Database, Object)>{
      'select': (db, bound) => db.scalar(sql, bound),
      'selectMapped': (db, bound) async =>
          (await db.selectMapped(sql, bound, firstCell)).single,
      'execute, queued': (db, bound) async {
        final ahead = db.transaction((tx) => nextEventLoopTurn());
        final write = db.execute('INSERT INTO t $sql RETURNING v', bound);
        await ahead;
        return (await write).rows.single['v'];
      },
      'stream': (db, bound) => _listenLater(db.stream(sql, bound)),
      'selectChunks': (db, bound) => _listenLater(db.selectChunks(sql, bound)),
      'streamDiffs': (db, bound) => _listenLater(
        db.streamDiffs(sql, bound, key: 'v').map((diff) => diff.rows),
      ),
    };
    for (final MapEntry(key: name, value: call) in calls.entries) {
      test(name, () async {
        final db = await openTemp();
        final blob = Uint8List.fromList([1]);
        final list = [blob, 'a'];
        final map = {'blob': blob, 'text': 'a'};
        final results = [call(db, list), call(db, map)];
        blob[0] = 2;
        list[1] = map['text'] = 'b';
        expect(await Future.wait(results), ['01a', '01a']);
      });
    }
  });
}

Future<Object?> _listenLater(Stream<ResultSet> results) async {
  await nextEventLoopTurn();
  return (await results.first).single['v'];
}
