import 'dart:async';
import 'dart:isolate';
import 'dart:math';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _insert = 'INSERT INTO t VALUES (?)';
const _all = 'SELECT v FROM t ORDER BY rowid';
const _two = 'CREATE TABLE t(v); CREATE TABLE u(v)';

Future<List<Object?>> _stored(ReadContext snapshot) => snapshot.stored();

/// A place where a run waits until the test lets it go on.
final class _Gate {
  final _reached = Completer<void>();
  final _opened = Completer<void>();

  Future<void> get reached => _reached.future;

  Future<void> pass() {
    if (!_reached.isCompleted) _reached.complete();
    return _opened.future;
  }

  void open() => _opened.complete();
}

Future<void> _sell(Database db, SendPort _) async {
  for (var sale = 1; ; sale++) {
    await db.transaction((tx) async {
      await tx.execute('INSERT INTO sale VALUES (?)', [sale]);
      await tx.execute('UPDATE stock SET units = units - 1');
      await tx.execute('UPDATE till SET sales = sales + 1');
    });
  }
}

void main() {
  test('a snapshot that outlives its function refuses calls', () async {
    final db = await openTemp();
    final snapshot = await db.watch((snapshot) async => snapshot).first;
    await expectLater(snapshot.select('SELECT 1'), throwsA(isA<StateError>()));
  });

  test('a dashboard never disagrees under a writing isolate', () async {
    final path = tempPath();
    final db = await openTemp(
      path: path,
      schema: '''
        CREATE TABLE sale(n);
        CREATE TABLE stock AS SELECT 0 AS units;
        CREATE TABLE till AS SELECT 0 AS sales''',
    );
    final frames = Recorder(
      db.watch(
        (snapshot) async => [
          await snapshot.scalar('SELECT count(*) FROM sale'),
          await snapshot.scalar('SELECT -units FROM stock'),
          await snapshot.scalar('SELECT sales FROM till'),
        ],
      ),
    );
    final writer = await Guest.spawn(path, _sell);
    var last = -1;
    for (var i = 0; i < 200; i++) {
      final frame = await frames.next();
      expect(frame, List.filled(3, frame.first));
      expect(frame.first, greaterThan(last));
      last = frame.first! as int;
    }
    await writer.kill();
    await db.settled();
    final sales = await db.scalar('SELECT sales FROM till');
    expect(frames.values.last, List.filled(3, sales));
  });

  for (final (name, read)
      in <
        (String, Future<Object?> Function(ReadContext, String, List<Object?>))
      >[
        ('select', (s, sql, values) => s.column(sql, values)),
        (
          'selectFirst',
          (s, sql, values) async => (await s.selectFirst(sql, values))!.at(0),
        ),
        ('selectBytes', (s, sql, values) => s.selectBytes(sql, values)),
        (
          'selectMapped',
          (s, sql, values) => s.selectMapped(sql, values, firstCell),
        ),
        (
          'selectChunks',
          (s, sql, values) =>
              s.selectChunks(sql, values, 1).expand(firstColumn).toList(),
        ),
      ]) {
    test('$name is narrowed, run once, and compared', () async {
      final db = await openTemp(
        schema: '''
          CREATE TABLE t(id INTEGER PRIMARY KEY, chat, v, other);
          INSERT INTO t VALUES (1, 1, 1, 0), (2, 1, 2, 0), (3, 2, 3, 0)''',
      );
      const sql = 'SELECT abs(v) FROM t WHERE chat = ? ORDER BY id';
      var runs = 0;
      final values = Recorder(
        db.watch((snapshot) {
          runs++;
          return read(snapshot, sql, [1]);
        }),
      );
      await values.next();
      for (final (write, expected) in [
        ('UPDATE t SET v = 9 WHERE chat = 2', (1, 1)),
        ('UPDATE t SET other = 9', (1, 1)),
        ('UPDATE t SET v = -v WHERE id = 1', (2, 1)),
        ('UPDATE t SET v = 5 WHERE id = 1', (3, 2)),
        ('UPDATE t SET v = 6 WHERE id = 2', (4, name == 'selectFirst' ? 2 : 3)),
      ]) {
        await db.execute(write);
        await db.settled();
        expect((runs, values.values.length), expected, reason: write);
      }
      expect(values.values.last, await read(db, sql, [1]));
      expect((await db.diagnostics()).liveQueryRuns, runs);
    });
  }

  test('follows the queries of its last run only', () async {
    final db = await openTemp(schema: '$_two; CREATE TABLE shown(name)');
    await db.execute("INSERT INTO shown VALUES ('t')");
    var runs = 0;
    final values = Recorder(
      db.watch((snapshot) async {
        runs++;
        final name = await snapshot.scalar('SELECT name FROM shown');
        return await snapshot.column('SELECT v FROM $name');
      }),
    );
    await values.next();
    for (final (write, expectedRuns, latest) in [
      ('INSERT INTO u VALUES (1)', 1, <int>[]),
      ("UPDATE shown SET name = 'u'", 2, [1]),
      ('INSERT INTO t VALUES (2)', 2, [1]),
      ('INSERT INTO u VALUES (3)', 3, [1, 3]),
    ]) {
      await db.execute(write);
      await db.settled();
      expect([runs, values.values.last], [expectedRuns, latest], reason: write);
    }
  });

  test('misses no commit between its snapshot and a new query', () async {
    for (final isFirstRun in [true, false]) {
      final (db, gate) = (await openTemp(schema: _two), _Gate());
      final values = Recorder(
        db.watch((snapshot) async {
          if (!isFirstRun && (await snapshot.stored()).isEmpty) return null;
          await gate.pass();
          return await snapshot.column('SELECT v FROM u');
        }),
      );
      if (!isFirstRun) {
        await values.next();
        await db.execute(_insert, [1]);
      }
      await gate.reached;
      await db.execute('INSERT INTO u VALUES (7)');
      gate.open();
      expect(await values.next(), isEmpty);
      expect(await values.next(), [7]);
    }
  });

  test('a commit during a run counts only if it touches a query', () async {
    for (final (table, expectedRuns) in [('t', 3), ('u', 2)]) {
      final (db, gate) = (await openTemp(schema: _two), _Gate());
      var runs = 0;
      final values = Recorder(
        db.watch((snapshot) async {
          if (++runs == 2) await gate.pass();
          return await snapshot.stored();
        }),
      );
      await values.next();
      await db.execute(_insert, [1]);
      await gate.reached;
      await db.execute('INSERT INTO $table VALUES (2)');
      gate.open();
      await db.settled();
      expect([runs, values.values.last], [expectedRuns, await db.stored()]);
    }
  });

  test('ends right under random writes, with changing queries', () async {
    final db = await openTemp(
      schema:
          'CREATE TABLE t AS SELECT n AS id, n AS next FROM (${countTo(8)})',
    );
    Future<List<Object?>> walk(ReadContext from, Object? at) async => [
      for (var step = 0; step < 3; step++)
        at = await from.scalar('SELECT next FROM t WHERE id = ?', [at]),
    ];
    final walks = [
      for (var id = 1; id <= 8; id++) Recorder(db.watch((s) => walk(s, id))),
    ];
    final random = Random(1);
    for (var round = 0; round < 100; round++) {
      for (var left = random.nextInt(6); left >= 0; left--) {
        await db.execute('UPDATE t SET next = ? WHERE id = ?', [
          random.nextInt(8) + 1,
          random.nextInt(8) + 1,
        ]);
      }
      await db.settled();
      for (final (index, Recorder(:values)) in walks.indexed) {
        expect(values.last, await walk(db, index + 1));
        if (values case [..., final before, final last]) {
          expect(last, isNot(before));
        }
      }
    }
  });

  test('tells results apart by query, whatever their order', () async {
    final db = await openTemp(schema: 'CREATE TABLE t(id, v)');
    await db.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b')");
    var runs = 0;
    final values = Recorder(
      db.watch(
        (snapshot) async => {
          for (final id in (runs++).isEven ? [1, 2] : [2, 1])
            id: await snapshot.scalar('SELECT lower(v) FROM t WHERE id = ?', [
              id,
            ]),
        },
      ),
    );
    await values.next();
    await db.execute("UPDATE t SET v = iif(id = 1, 'b', 'a')");
    expect(await values.next(), {1: 'b', 2: 'a'});
    await db.execute('UPDATE t SET v = upper(v)');
    await db.settled();
    expect((runs, values.values.length), (3, 2));
  });

  test('a new parameter with the same result is no news', () async {
    final db = await openTemp();
    var now = 100;
    final values = Recorder(
      db.watch((s) => s.column('SELECT v FROM t WHERE v + 0 > ?', [now++])),
    );
    await values.next();
    await db.execute(_insert, [1]);
    await db.settled();
    expect((now, values.values.length), (102, 1));
  });

  test('finds one changed row among 200,000', () async {
    final db = await openTemp(
      schema: 'CREATE TABLE t AS SELECT n AS v FROM (${countTo(200000)})',
    );
    final rows = Recorder(db.watch((s) => s.select('SELECT abs(v) FROM t')));
    await rows.next();
    await db.execute('UPDATE t SET v = -v WHERE v = 150000');
    await db.settled();
    expect(rows.values, hasLength(1));
    await db.execute('UPDATE t SET v = 0 WHERE v = 150001');
    expect((await rows.next())[150000].at(0), 0);
  });

  test('recovers from a query that failed, caught or not', () async {
    final db = await openTemp();
    const sql = 'SELECT json(v) FROM u';
    final plain = Recorder(db.watch((s) => s.column(sql)));
    final caught = Recorder(
      db.watch((s) => s.column(sql).onError<SqlException>((_, _) => ['none'])),
    );
    expect(await plain.nextError(), isSqlError(Code.error));
    await db.execute(_insert, [1]);
    await db.settled();
    expect(plain.errors, hasLength(1));
    for (final write in [
      'CREATE TABLE u(v)',
      "INSERT INTO u VALUES ('{')",
      'DELETE FROM u',
    ]) {
      await db.execute(write);
      await db.settled();
    }
    expect(plain.errors, hasLength(2));
    expect(plain.values, [isEmpty, isEmpty]);
    expect(caught.values, [
      ['none'],
      isEmpty,
      ['none'],
      isEmpty,
    ]);
  });

  test('what its function throws is an event, and a commit retries', () async {
    final db = await openTemp();
    var isBroken = true;
    final values = Recorder(
      db.watch((s) => isBroken ? throw const FormatException() : s.stored()),
    );
    expect(await values.nextError(), isA<FormatException>());
    isBroken = false;
    await db.execute(_insert, [1]);
    expect(await values.next(), [1]);
  });

  test('a paused listener runs nothing, and resumes at the latest', () async {
    final db = await openTemp();
    var runs = 0;
    final values = Recorder(
      db.watch((snapshot) {
        runs++;
        return snapshot.stored();
      }),
    );
    await values.next();
    values.subscription.pause();
    for (final v in [1, 2, 3]) {
      await db.execute(_insert, [v]);
    }
    await db.settled();
    expect(runs, 1);
    values.subscription.resume();
    expect(await values.next(), [1, 2, 3]);
  });

  test('a run that ends in a pause is emitted only if still news', () async {
    for (final isUndone in [false, true]) {
      final (db, gate) = (await openTemp(), _Gate());
      final values = Recorder(
        db.watch((snapshot) async {
          final stored = await snapshot.stored();
          if (stored.isNotEmpty) await gate.pass();
          return stored;
        }),
      );
      await values.next();
      await db.execute(_insert, [1]);
      await gate.reached;
      values.subscription.pause();
      gate.open();
      while ((await db.diagnostics()).liveQueryRuns < 2) {}
      await db.settled();
      if (isUndone) await db.execute('DELETE FROM t');
      values.subscription.resume();
      await db.settled();
      expect(values.values, [
        isEmpty,
        if (!isUndone) [1],
      ]);
    }
  });

  test('each listener first gets a current value', () async {
    final db = await openTemp();
    final stream = db.watch(_stored);
    expect((await db.diagnostics()).liveQueries, 0);
    final first = Recorder(stream);
    await first.next();
    await db.execute(_insert, [1]);
    expect(await stream.first, [1]);
    await first.subscription.cancel();
    while ((await db.diagnostics()).liveQueries > 0) {}
  });

  test('never joins the transaction that it is listened to in', () async {
    final db = await openTemp();
    late Recorder<List<Object?>> values;
    await db.transaction((tx) async {
      await tx.execute(_insert, [1]);
      values = Recorder(
        db.watch((s) async => [...await s.stored(), ...await db.stored()]),
      );
      expect(await values.next(), isEmpty);
    });
    expect(await values.next(), [1, 1]);
  });

  test('follows other processes', skip: withoutSqliteShell, () async {
    for (final poll in [null, const Duration(milliseconds: 5)]) {
      final path = tempPath();
      final db = await closedAtEnd(
        Database.open(path, pollExternalChanges: poll),
      );
      await db.execute('CREATE TABLE t(v)');
      final values = Recorder(db.watch(_stored));
      await values.next();
      await sqliteShell(path, 'INSERT INTO t VALUES (1)');
      expect(await values.next(), [1]);
    }
  });

  test('a cancel or a close abandons a run, without an error', () async {
    for (final closes in [false, true]) {
      final (db, started) = (await openTemp(), Completer<void>());
      final endless = Recorder(
        db.watch((snapshot) async {
          final first = snapshot.scalar(endlessQuery);
          final second = snapshot.selectChunks(_all).toList();
          final third = snapshot.readBlob('t', 'v', 1).toList();
          started.complete();
          return [await first, await second, await third];
        }),
      );
      final stuck = Recorder(db.watch((_) => Completer<void>().future));
      await started.future;
      if (closes) {
        await db.close();
        await (endless.done(), stuck.done()).wait;
        await expectLater(db.watch(_stored).first, throwsClosed);
      } else {
        await (endless.subscription.cancel(), stuck.subscription.cancel()).wait;
        await db.execute(_insert, [1]);
        // It fails while a snapshot is open.
        await db.checkpoint();
      }
      expect([...endless.errors, ...stuck.errors], isEmpty);
    }
  });

  test('1,000 watches share a few snapshots', () async {
    final db = await openTemp();
    var (open, mostOpen) = (0, 0);
    final all = [
      for (var i = 0; i < 1000; i++)
        Recorder(
          db.watch((snapshot) async {
            mostOpen = max(mostOpen, ++open);
            final count = await snapshot.scalar('SELECT count(*) + ? FROM t', [
              i,
            ]);
            open--;
            return count;
          }),
        ),
    ];
    await db.settled();
    await db.execute(_insert, [1]);
    await db.settled();
    for (final (i, values) in all.indexed) {
      expect(values.values, [i, i + 1]);
    }
    expect(mostOpen, lessThanOrEqualTo(16));
  });

  test('watches that wait for each other all get their turn', () async {
    final db = await closedAtEnd(Database.open(tempPath(), readers: 1));
    await db.execute('CREATE TABLE t AS SELECT 1 AS v');
    var missing = 6;
    final everyone = Completer<void>();
    Future<Object?> meet(ReadContext _) async {
      if (--missing == 0) everyone.complete();
      await everyone.future;
      return await db.watch(_stored).first;
    }

    final firsts = [for (var i = 0; i < 6; i++) db.watch(meet).first];
    expect(await Future.wait(firsts), List.filled(6, [1]));
  });

  test('the traces of a re-run name its cause', () async {
    final db = await openTemp();
    final values = Recorder(db.watch(_stored));
    await values.next();
    final traces = Recorder(db.traces);
    await db.execute(_insert, [1]);
    await values.next();
    await db.readTransaction(_stored);
    final [write, run, other] = traces.values;
    expect((run.sql, run.causedBy, other.causedBy), (_all, write.id, null));
  });
}
