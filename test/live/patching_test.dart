import 'package:livelite/livelite.dart';

import '../files/helpers.dart';
import '../support/support.dart';
import 'patched.dart';

const _edit = 'UPDATE item SET v = v + 1 WHERE id = 13';
const _long = Duration(minutes: 2);

Future<(Database, Checked)> _follow(int count, String sql) async {
  final db = await openItems(count);
  return (db, await Checked.start(db, sql));
}

void main() {
  test(
    '20,000 rows of 200,000 are patched from the first write',
    timeout: _long,
    () async {
      final (_, list) = await _follow(
        200000,
        'SELECT * FROM item WHERE chat = 3 ORDER BY place DESC',
      );
      expect(list.results.values.single, hasLength(20000));
      for (final write in [
        _edit,
        'INSERT INTO item VALUES (NULL, 3, 555555, 0)',
        'UPDATE item SET chat = 4 WHERE id = 100003',
        'UPDATE item SET id = -1, place = NULL WHERE id = 23',
        'DELETE FROM item WHERE id = 199993',
      ]) {
        expect(await list.after(write), onePatch, reason: write);
      }
    },
  );

  test('a cheap query is patched once its table has grown', () async {
    final (_, list) = await _follow(20, sortedItems);
    expect(await list.after(_edit), oneFullRun);
    await list.after(
      'INSERT INTO item SELECT n + 20, 0, n, n FROM (${countTo(2000)})',
    );
    await list.expectPatched(_edit, afterFullRuns: 1);
  });

  test('a commit of over 4,096 rows runs in full', timeout: _long, () async {
    // So large that its budget would allow either patch.
    final (_, list) = await _follow(100000, sortedItems);
    String edit(int rows) => 'UPDATE item SET v = -v WHERE id <= $rows';
    expect(await list.after(edit(4096)), onePatch);
    expect(await list.after(edit(4097)), oneFullRun);
    expect(await list.after(_edit), onePatch);
  });

  test('so does one of too many rows for the size of the query', () async {
    final (_, list) = await _follow(2000, sortedItems);
    expect(await list.after('UPDATE item SET v = 0 WHERE id <= 50'), onePatch);
    expect(
      await list.after('UPDATE item SET v = 1 WHERE id <= 1500'),
      oneFullRun,
    );
    expect(await list.after(_edit), onePatch);
  });

  test('so does a write to a group whose key has over 1,024 bytes', () async {
    final db = await openItems(20000);
    await db.execute('CREATE INDEX by_v ON item(v)');
    final groups = await Checked.start(
      db,
      'SELECT v, count(*) FROM item GROUP BY v',
    );
    String insert(int length) =>
        "INSERT INTO item(v) VALUES ('${'k' * length}')";
    expect(await groups.after(insert(1024)), onePatch);
    expect(await groups.after(insert(1025)), oneFullRun);
    expect(await groups.after(_edit), onePatch);
  });

  test('a patch gives up when a function takes longer than a full run', () async {
    final (_, page) = await _follow(
      200,
      'SELECT a.id, length(hex(zeroblob(a.v))) FROM item a JOIN item b ON b.id = a.id ORDER BY a.id LIMIT 3',
    );
    expect(await page.after('UPDATE item SET v = 0 WHERE id = 1'), onePatch);
    // Few steps, for rows that a full run never gets to.
    expect(
      await page.after('UPDATE item SET v = 20000000 WHERE id > 120'),
      oneFullRun,
    );
  });

  test('a total gives JSON as a select does', () async {
    final (_, total) = await _follow(
      5000,
      "SELECT json_object('last', max(json_object('day', 'd' || v) -> 'day')) FROM item",
    );
    for (var write = 0; write < 3; write++) {
      await total.after(_edit);
    }
  });

  test('a patch gives up when one row leads to most of the result', () async {
    final db = await openItems(5000);
    await db.executeScript('''
      CREATE TABLE chat(id INTEGER PRIMARY KEY, title);
      INSERT INTO chat VALUES (0, 'busy'), (1, 'quiet');
      UPDATE item SET chat = id <= 20''');
    final list = await Checked.start(
      db,
      'SELECT i.id, title FROM item i LEFT JOIN chat c ON c.id = i.chat',
    );
    expect(
      await list.after("UPDATE chat SET title = 'a' WHERE id = 1"),
      onePatch,
    );
    expect(
      await list.after("UPDATE chat SET title = 'b' WHERE id = 0"),
      oneFullRun,
    );
    await list.expectPatched(
      "UPDATE chat SET title = title || 'c' WHERE id = 1",
    );
  });

  test(
    'a listener that is paused for 1,500 commits catches up',
    timeout: _long,
    () async {
      final (db, list) = await _follow(20000, sortedItems);
      list.results.subscription.pause();
      for (var id = 1; id <= 1500; id++) {
        await db.execute('UPDATE item SET place = -place WHERE id = ?', [id]);
      }
      list.results.subscription.resume();
      await list.after(_edit);
      await list.expectPatched(_edit);
    },
  );

  for (final (limit, spare) in [(8, 4), (40, 10), (1000, 32)]) {
    test('a window of $limit runs short after $spare rows have left', () async {
      final (_, window) = await _follow(3000, '$sortedItems LIMIT $limit');
      expect(
        await window.after('DELETE FROM item WHERE id <= $spare'),
        onePatch,
      );
      // It may not take the place of rows that were never kept.
      await window.after('UPDATE item SET place = 25000 WHERE id = 2999');
      expect(
        await window.after('DELETE FROM item WHERE id = ${spare + 1}'),
        oneFullRun,
      );
      expect(
        await window.after('DELETE FROM item WHERE id = ${spare + 2}'),
        onePatch,
      );
    });
  }

  test(
    'a window drops the rows that are pushed out, and finds them again',
    () async {
      final (_, window) = await _follow(3000, '$sortedItems LIMIT 8 OFFSET 2');
      for (var id = -1; id >= -30; id--) {
        expect(
          await window.after('INSERT INTO item VALUES ($id, 0, $id, 0)'),
          onePatch,
        );
      }
      for (var id = -30; id < 0; id++) {
        await window.after('DELETE FROM item WHERE id = $id');
      }
    },
  );

  test('a tie that appears later is in the order of the scan', () async {
    final (_, list) = await _follow(
      3000,
      'SELECT id FROM item ORDER BY place DESC',
    );
    expect(
      await list.after('UPDATE item SET place = 500 WHERE id IN (7, 2900)'),
      onePatch,
    );
  });

  test(
    'a tie that the plan does not order ends the patching, for a time',
    () async {
      final db = await openItems(6000);
      await db.execute('CREATE INDEX by_v ON item(v)');
      final list = await Checked.start(
        db,
        'SELECT id, v FROM item WHERE chat = 3 OR v IN (5, 2, 8) ORDER BY place',
      );
      expect(await list.after(_edit), onePatch);
      expect(
        await list.after('UPDATE item SET place = 130 WHERE id IN (2, 8)'),
        oneFullRun,
      );
      // The first and the fourth of these try again, and then 7 runs must pass.
      for (var write = 0; write < 5; write++) {
        expect(await list.after(_edit), oneFullRun);
      }
      await list.after('DELETE FROM item WHERE id IN (2, 8)');
      await list.expectPatched(_edit, afterFullRuns: 5);
    },
  );

  group('totals', () {
    Future<(Database, Checked)> patchedTotals() async {
      final (db, totals) = await _follow(
        20000,
        'SELECT count(*), sum(v), min(place), max(place) FROM item',
      );
      await totals.expectPatched(_edit);
      return (db, totals);
    }

    test('follow ranges of rowids that grow and empty', () async {
      final (_, totals) = await patchedTotals();
      for (var round = 0; round < 12; round++) {
        for (final write in [
          'INSERT INTO item SELECT NULL, 0, 999999 + $round, n FROM (${countTo(60)})',
          'DELETE FROM item WHERE id <= ${60 * round + 60}',
        ]) {
          expect(await totals.after(write), onePatch, reason: write);
        }
      }
    });

    test('take a real, but run in full while a sum has a text', () async {
      final (_, totals) = await patchedTotals();
      String set(String value) => 'UPDATE item SET v = $value WHERE id = 9000';
      expect(await totals.after(set('0.1')), onePatch);
      expect(totals.results.values.last.single.at(1), isA<double>());
      expect(await totals.after(set("'12 pounds'")), oneFullRun);
      await totals.after('UPDATE item SET v = 1 WHERE id = 9000');
      await totals.expectPatched(_edit);
    });

    test('count a row once that moves within an index', () async {
      final db = await openItems(20000);
      await db.execute('DROP INDEX by_chat');
      await db.execute('CREATE INDEX by_place ON item(chat, place)');
      final count = await Checked.start(
        db,
        'SELECT count(*) FROM item WHERE chat > 0',
      );
      await count.after('UPDATE item SET place = 199999 WHERE id = 1');
      await count.expectPatched('INSERT INTO item VALUES (NULL, 1, 199999, 0)');
    });

    test(
      'overflow as a select does, even on the way to a sum that fits',
      () async {
        if (isJavaScript) skipTest('dart2js cannot read such integers');
        final (db, totals) = await patchedTotals();
        await db.execute(
          'UPDATE item SET v = iif(id = 9000, 1, -1) * 9223372036854775807 WHERE id IN (9000, 19000)',
        );
        final expected =
            await errorOf(db.select('SELECT sum(v) FROM item')) as SqlException;
        expect(expected.message, contains('integer overflow'));
        expect(
          await totals.results.nextError(),
          isSqlError(
            expected.code,
          ).having((error) => error.message, 'message', expected.message),
        );
        await totals.after('DELETE FROM item WHERE id = 9000');
      },
    );
  });

  test(
    "another process's commit beside an own one gives no mixed state",
    skip: withoutSqliteShell,
    () async {
      final path = tempPath();
      final db = await openItems(3000, path: path);
      const sql = 'SELECT v FROM item ORDER BY place';
      final values = await db.follow(sql);
      final state = [for (var id = 1; id <= 3000; id++) id];
      final states = [
        [...state],
      ];
      Future<void> clear(int id, Future<void> Function(String sql) send) {
        states.add([...state..[id - 1] = 0]);
        return send('UPDATE item SET v = 0 WHERE id = $id');
      }

      for (var id = 1; id < 3000; id += 600) {
        expect(await db.runsOf(sql, () => clear(id, db.execute)), onePatch);
        await clear(id + 1, db.execute);
        await clear(id + 2, (sql) => sqliteShell(path, sql));
        await clear(id + 3, db.execute);
        await values.passesThrough(states);
      }
    },
  );

  test(
    'nor does one that comes before an own commit has been patched',
    skip: withoutSqliteShell,
    () async {
      final path = tempPath();
      await (await openItems(3000, path: path)).close();
      final db = await closedAtEnd(Database.open(path, readers: 1));
      final ends = Recorder(
        db.stream(sortedItems).map((rows) => (rows.first['v'], rows.last['v'])),
      );
      await ends.next();
      // Either may hold the patch back.
      final release = await holdSnapshot(db);
      ends.subscription.pause();
      await db.execute('UPDATE item SET v = 0 WHERE id = 1');
      await sqliteShell(path, 'UPDATE item SET v = -1 WHERE id IN (1, 3000)');
      await release();
      ends.subscription.resume();
      await ends.next();
      final late = await db.stream(sortedItems).first;
      expect((late.first['v'], late.last['v']), (-1, -1));
      await db.settled();
      await ends.passesThrough([(1, 3000), (0, 3000), (-1, -1)]);
    },
  );

  test('a view that is redefined is patched by its new definition', () async {
    final db = await openItems(3000);
    await db.execute(
      'CREATE VIEW shown AS SELECT id, v FROM item WHERE chat < 5',
    );
    final list = await Checked.start(db, 'SELECT * FROM shown ORDER BY v');
    expect(await list.after(_edit), onePatch);
    await list.after(
      '''
      BEGIN; DROP VIEW shown;
      CREATE VIEW shown AS SELECT id, -place AS v FROM item WHERE chat > 2; COMMIT''',
    );
    expect(
      await list.after('UPDATE item SET place = 0 WHERE id = 2009'),
      onePatch,
    );
  });

  test('patching goes on after rekey, checkpoint and VACUUM', () async {
    final (db, list) = await _follow(3000, sortedItems);
    for (final upheaval in <Future<void> Function()>[
      () => db.rekey(chaChaKey),
      db.checkpoint,
      () => db.rekey(null),
      () => db.execute('VACUUM'),
    ]) {
      await Future.wait([
        db.execute('UPDATE item SET v = v + 1 WHERE id = 2000'),
        upheaval(),
      ]);
      await list.after(_edit);
      await list.expectPatched(_edit);
    }
  });

  test(
    "a patch's trace has the app's SQL, and the write as its cause",
    () async {
      final (db, _) = await _follow(3000, sortedItems);
      final traces = Recorder(db.traces);
      await db.execute(_edit);
      final bySql = {
        for (final trace in [await traces.next(), await traces.next()])
          trace.sql: trace,
      };
      expect(bySql.keys.toSet(), {_edit, sortedItems});
      expect(bySql[sortedItems]!.causedBy, bySql[_edit]!.id);
      expect(bySql[sortedItems]!.rows, 3000);
      expect(
        (bySql[sortedItems]!.isPatch, bySql[_edit]!.isPatch),
        (true, false),
      );
    },
  );

  test('a join about one chat does not run for a write in another', () async {
    final db = await openItems(3000);
    await db.executeScript('''
      CREATE INDEX by_v ON item(v);
      CREATE TABLE note(id INTEGER PRIMARY KEY, body);
      INSERT INTO note SELECT id, 'a' FROM item''');
    final list = await Checked.start(
      db,
      'SELECT i.id, body FROM item i JOIN note n ON n.id = i.v WHERE chat = 3 ORDER BY place',
    );
    for (final write in [
      "UPDATE note SET body = 'b' WHERE id = 14",
      'INSERT INTO item VALUES (NULL, 4, 0, 13)',
    ]) {
      expect(await list.after(write), (patches: 0, full: 0), reason: write);
    }
    expect(
      await list.after("UPDATE note SET body = 'b' WHERE id = 13"),
      onePatch,
    );
  });

  test('a patched result takes at most twice the memory of a plain one', () async {
    Future<int> bytesOf(String sql, Runs expected) async {
      // Page caches count only while idle, so large ones would blur the difference.
      final db = await closedAtEnd(
        Database.open(tempPath(), readers: 1, setup: ['PRAGMA cache_size = 1']),
      );
      await db.execute(
        "CREATE TABLE item AS SELECT n AS id, n * 10 AS place, 'item ' || n AS v FROM (${countTo(20000)})",
      );
      final list = await Checked.start(db, sql);
      expect(await list.after(_edit), expected);
      final held = (await db.diagnostics()).memoryBytes;
      await list.results.subscription.cancel();
      await db.settled();
      return held - (await db.diagnostics()).memoryBytes;
    }

    final plain = await bytesOf(
      sortedItems.replaceFirst('SELECT', 'SELECT DISTINCT'),
      oneFullRun,
    );
    expect(
      await bytesOf(sortedItems, onePatch),
      allOf([greaterThan(plain), lessThanOrEqualTo(2 * plain)]),
    );
  });
}
