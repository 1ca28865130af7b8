import 'dart:async';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _all = 'SELECT v FROM t';
const _insert = 'INSERT INTO t VALUES (?)';

Recorder<List<Object?>> _record(Stream<ResultSet> stream) =>
    Recorder(stream.map(firstColumn));

void main() {
  test('does nothing without a listener', () async {
    final db = await openTemp();
    final stream = db.stream(_all);
    db.stream('oops');
    await db.execute(_insert, [1]);
    expect(await db.settledRuns(), 0);
    expect(firstColumn(await stream.first), [1]);
    expect(await db.runsCausedBy(() => db.execute(_insert, [2])), 0);
    expect((await db.diagnostics()).liveQueries, 0);
  });

  test('each listener starts with current rows', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final stream = db.stream(_all);
    final first = _record(stream);
    expect(await first.next(), isEmpty);
    await first.subscription.cancel();
    await db.execute(_insert, [1]);
    final second = _record(stream);
    expect(await second.next(), [1]);
    await executeInIsolate(path, 'INSERT INTO t VALUES (2)');
    expect(await _record(stream).next(), [1, 2]);
    await second.reaches([1, 2]);
    expect(first.values, [isEmpty]);
  });

  test('a listener that joins during a slow run gets no older rows', () async {
    final db = await openTemp();
    final sql =
        'SELECT max(v), (SELECT count(*) FROM (${countTo(30000)})) FROM t';
    await db.follow(sql);
    for (var n = 0; n < 40; n += 2) {
      await db.execute(_insert, [n]);
      await db.execute(_insert, [n + 1]);
      expect(firstColumn(await db.stream(sql).first), [n + 1]);
    }
  });

  test('a write that races the first run is not missed', () async {
    final db = await openTemp();
    for (var n = 0; n < 200; n++) {
      final values = _record(db.stream('SELECT v FROM t WHERE v = ?', [n]));
      await db.execute(_insert, [n]);
      await values.passesThrough([
        isEmpty,
        [n],
      ]);
      await values.subscription.cancel();
    }
  });

  test('equal SQL and parameters share one run', () async {
    final db = await openTemp();
    Recorder<List<Object?>> listen() =>
        _record(db.stream('$_all WHERE v <> ?', [Uint8List(1)]));
    final listeners = List.generate(5, (_) => listen());
    await Future.wait(listeners.map((listener) => listener.next()));
    expect(await db.settledRuns(), 1);
    listeners.add(listen());
    await listeners.last.next();
    expect(await db.settledRuns(), 2);
    expect((await db.diagnostics()).liveQueries, 1);

    await listeners.removeAt(0).subscription.cancel();
    await db.execute(_insert, [1]);
    for (final listener in listeners) {
      await listener.passesThrough([
        isEmpty,
        [1],
      ]);
    }
    expect(await db.settledRuns(), 3);
  });

  test('parameters that only look equal do not share', () async {
    final db = await openTemp();
    final bound = <Object?>[null];
    final values = [
      1,
      1.0,
      '1',
      Uint8List.fromList([49]),
      null,
      'null',
    ];
    final streams = [
      for (final value in values)
        _record(db.stream('SELECT ? FROM t', bound..[0] = value)),
    ];
    bound[0] = 'changed';
    await db.execute(_insert, [0]);
    for (final (i, stream) in streams.indexed) {
      await stream.passesThrough([
        isEmpty,
        [values[i]],
      ]);
    }
  });

  test('emits committed states only, in commit order', () async {
    final db = await openTemp();
    await db.execute(_insert, [0]);
    final values = await db.follow(_all);
    await Future.wait([
      for (var n = 1; n <= 200; n++) ...[
        errorOf(
          db.transaction((tx) => tx.executeScript('DELETE FROM t; oops')),
        ),
        db.transaction((tx) async {
          await tx.execute('UPDATE t SET v = -1');
          await tx.execute('UPDATE t SET v = ?', [n]);
        }),
      ],
    ]);
    await values.passesThrough([
      for (var n = 0; n <= 200; n++) [n],
    ]);
  });

  test('a TEMP stream does not show an open transaction', () async {
    final db = await openTemp(schema: 'CREATE TEMP TABLE t(v)');
    final values = await db.follow(_all);
    await Future.wait([
      db.execute(_insert, [1]),
      errorOf(
        db.transaction((tx) async {
          await tx.execute(_insert, [-1]);
          await nextEventLoopTurn();
          return tx.execute('oops');
        }),
      ),
    ]);
    await values.passesThrough([
      isEmpty,
      [1],
    ]);
  });

  test('each of 500 awaited inserts is emitted', () async {
    final db = await openTemp();
    final largest = await db.follow('SELECT max(v) FROM t');
    for (var n = 1; n <= 500; n++) {
      await db.execute(_insert, [n]);
      expect(await largest.next(), [n]);
    }
  });

  test('a result equal to the last one is not emitted', () async {
    final db = await openTemp();
    await db.execute(_insert, ['é']);
    final values = await db.follow('SELECT max(v) FROM t');
    for (final script in [
      'UPDATE t SET v = v',
      'INSERT INTO t VALUES (0)',
      "BEGIN; DELETE FROM t; INSERT INTO t VALUES ('é'); COMMIT",
      'CREATE INDEX i ON t(v)',
    ]) {
      await db.executeScript(script);
      await db.settled();
    }
    await db.execute('DELETE FROM t');
    await values.reaches([null]);
    expect(values.values, [
      ['é'],
      [null],
    ]);
  });

  for (final (name, pause) in [
    ('200 writes a second', const Duration(milliseconds: 5)),
    ('writes without a break', Duration.zero),
  ]) {
    test('a slow query keeps emitting under $name', () async {
      final db = await openTemp();
      await db.execute(_insert, [0]);
      final values = await db.follow(
        'SELECT v, (SELECT count(*) FROM (${countTo(150000)})) FROM t',
      );
      var written = 0;
      final stop = keepDoing(() async {
        await db.execute('UPDATE t SET v = ?', [++written]);
        if (pause > Duration.zero) await Future<void>.delayed(pause);
      });
      for (var emission = 0; emission < 20; emission++) {
        await values.next();
      }
      await stop();
      await values.passesThrough([
        for (var n = 0; n <= written; n++) [n],
      ]);
    });
  }

  test(
    'a paused listener keeps only the latest, and delays no other',
    () async {
      final db = await openTemp();
      const sql = 'SELECT max(v) FROM t';
      final (paused, active) = (await db.follow(sql), await db.follow(sql));
      paused.subscription.pause();
      for (var n = 1; n <= 5; n++) {
        await db.execute(_insert, [n]);
        expect(await active.next(), [n]);
      }
      paused.subscription.resume();
      await paused.reaches([5]);
      expect(paused.values, [
        [null],
        [5],
      ]);
    },
  );

  test('a change that is undone during a pause is not emitted', () async {
    final db = await openTemp();
    final (paused, active) = (await db.follow(_all), await db.follow(_all));
    paused.subscription.pause();
    await db.execute(_insert, [1]);
    await active.reaches([1]);
    await db.execute('DELETE FROM t');
    await active.reaches(isEmpty);
    paused.subscription.resume();
    await db.settled();
    await db.execute(_insert, [2]);
    expect(await paused.next(), [2]);
  });

  test('a listener may write from inside await for', () async {
    final db = await openTemp();
    await for (final rows in db.stream(_all)) {
      if (rows.length == 20) break;
      await db.execute(_insert, [rows.length]);
    }
    expect(await db.stored(), Iterable<int>.generate(20));
  });

  test("a listener's error stays in its zone and harms no other", () async {
    final db = await openTemp();
    final thrown = Completer<Object>();
    runZonedGuarded(() {
      final faulty = db.stream(_all).take(1).listen((_) => fail('listener'));
      addTearDown(faulty.cancel);
    }, (error, _) => thrown.complete(error));
    final values = await db.follow(_all);
    expect('${await thrown.future}', 'listener');
    await db.execute(_insert, [1]);
    await values.reaches([1]);
  });

  test("starts no timer in the listener's zone", () async {
    final db = await openTemp();
    var timers = 0;
    final counting = ZoneSpecification(
      createTimer: (self, parent, zone, duration, callback) {
        timers++;
        return parent.createTimer(zone, duration, callback);
      },
      createPeriodicTimer: (self, parent, zone, period, callback) {
        timers++;
        return parent.createPeriodicTimer(zone, period, callback);
      },
    );
    await runZoned(zoneSpecification: counting, () async {
      final results = StreamIterator(db.stream(_all));
      for (var n = 0; n < 20; n++) {
        await results.moveNext();
        await db.execute(_insert, [n]);
      }
      await results.cancel();
    });
    expect(timers, 0);
  });

  test('cancelling stops a query that is running', () async {
    skipInBrowser(oneThread);
    final db = await closedAtEnd(Database.open(tempPath(), readers: 1));
    await db.execute('CREATE TABLE t AS SELECT 1 AS v');
    final endless = Recorder(db.stream('SELECT ($endlessQuery) FROM t'));
    // No event tells that a run has begun, but its snapshot holds checkpoints back.
    Future<bool> isRunning() async {
      await db.execute(_insert, [1]);
      final [row] = (await db.execute('PRAGMA wal_checkpoint')).rows;
      return row['checkpointed'] != row['log'];
    }

    while (!await isRunning()) {}
    await endless.subscription.cancel();
    while (await isRunning()) {}
    expect(await db.scalar('SELECT 1'), 1);
  });

  test('a re-run that turns slow does not hold up writes', () async {
    skipInBrowser(oneThread);
    final db = await openTemp();
    await db.follow('SELECT ($endlessQuery) FROM t');
    for (var n = 0; n < 20; n++) {
      await db.execute(_insert, [n]);
    }
    expect(await db.transaction((tx) => tx.stored()), hasLength(20));
  });
}
