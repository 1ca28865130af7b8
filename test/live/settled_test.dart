import 'dart:async';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _insert = 'INSERT INTO t VALUES (?)';
const _count = 'SELECT count(*) AS n FROM t';

/// Long enough to outlast the round trips of `settled`.
final _slowCount = '$_count WHERE (SELECT count(*) FROM (${countTo(50000)}))';

/// The result of [sql], by each kind of live query.
List<Stream<Object?>> _kinds(Database db, String sql) => [
  db.stream(sql).map((rows) => rows.single.at(0)),
  db.streamDiffs(sql, [], key: 'n').map((diff) => diff.rows.single.at(0)),
  db.watch((snapshot) => snapshot.scalar(sql)),
];

List<Object?> _latest(List<Recorder<Object?>> all) => [
  for (final recorder in all) recorder.values.lastOrNull,
];

void main() {
  test('every kind of listener has the commits of any handle', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final other = await openTemp(path: path, schema: '');
    final all = _kinds(db, _slowCount).map(Recorder.new).toList();
    final changes = Recorder(db.changes);
    await db.settled();
    expect(_latest(all), [0, 0, 0]);
    for (var count = 2; count <= 20; count += 2) {
      // The second finds the first's run under way.
      await db.execute(_insert, [1]);
      await other.execute(_insert, [2]);
      await Future.wait([db.settled(), db.settled()]);
      expect(_latest(all), [count, count, count]);
      expect(changes.values, hasLength(count));
    }
  });

  test('includes other processes', skip: withoutSqliteShell, () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final all = _kinds(db, _count).map(Recorder.new).toList();
    await db.settled();
    await sqliteShell(path, 'INSERT INTO t VALUES (1)');
    await db.settled();
    expect(_latest(all), [1, 1, 1]);
  });

  test('completes with no listener, and after a run with no news', () async {
    final db = await openTemp(schema: 'CREATE TABLE t AS SELECT 1 AS v');
    await db.settled();
    final all = _kinds(db, '$_slowCount AND v > 0').map(Recorder.new).toList();
    await db.settled();
    await db.execute('UPDATE t SET v = 2');
    await db.settled();
    expect(all.map((it) => it.values), List.filled(3, [1]));
  });

  test('waits for an error event, and for the recovery', () async {
    final db = await openTemp(schema: '');
    final all = _kinds(db, _count).map(Recorder.new).toList();
    final unbound = Recorder(db.stream(_count, [Object()]));
    await db.settled();
    await db.settled();
    expect([...all, unbound].map((it) => it.errors.length), [1, 1, 1, 1]);
    await db.execute('CREATE TABLE t(v)');
    await db.settled();
    expect(_latest(all), [0, 0, 0]);
  });

  test('leaves out a paused listener, until it resumes', () async {
    final db = await openTemp();
    final all = _kinds(db, _slowCount).map(Recorder.new).toList();
    await db.settled();
    for (final it in all) {
      it.subscription.pause();
    }
    await db.execute(_insert, [1]);
    await db.settled();
    expect(_latest(all), [0, 0, 0]);
    for (final it in all) {
      it.subscription.resume();
    }
    await db.settled();
    expect(_latest(all), [1, 1, 1]);
  });

  test('a pause, a cancel or a close ends the wait', () async {
    for (final end in <void Function(Database, StreamSubscription<void>)>[
      if (!isBrowser) (_, subscription) => subscription.pause(),
      (_, subscription) => subscription.cancel(),
      (db, _) => db.close(),
    ]) {
      for (final kind in [0, 2]) {
        final db = await openTemp();
        final endless = Recorder(_kinds(db, endlessQuery)[kind]);
        var isSettled = false;
        final settled = db.settled().then((_) => isSettled = true);
        // In a browser these would wait for the endless one.
        if (!isBrowser) await db.select(_slowCount);
        if (!isBrowser) await db.diagnostics();
        await nextEventLoopTurn();
        expect(isSettled, isFalse);
        end(db, endless.subscription);
        await settled;
        await db.close();
        await expectLater(db.settled(), throwsClosed);
      }
    }
  });

  test('waits for a listener that an event starts', () async {
    final db = await openTemp();
    final details = <Recorder<Object?>>[];
    Recorder(
      db.stream(_slowCount).asyncMap((_) async {
        details.addAll(_kinds(db, _slowCount).map(Recorder.new));
      }),
    );
    await db.settled();
    expect(_latest(details), [0, 0, 0]);
  });

  test("does not hang in a transaction's body", () async {
    final db = await openTemp();
    await db.execute('CREATE TEMP TABLE scratch(v)');
    final all = _kinds(db, _slowCount).map(Recorder.new).toList();
    await db.execute(_insert, [1]);
    final commit = await holdTransaction(db);
    await db.settled();
    await commit();
    await db.execute(_insert, [2]);
    late Recorder<ResultSet> scratch;
    final outside = Zone.current;
    await db.transaction((tx) async {
      scratch = outside.run(() => Recorder(db.stream('SELECT v FROM scratch')));
      await tx.execute(_insert, [3]);
      await db.settled();
      expect(_latest(all), [2, 2, 2]);
    });
    await db.settled();
    expect(_latest([...all, scratch]), [3, 3, 3, isEmpty]);
  });

  test('is refused in a watch, which it would wait for', () async {
    final db = await openTemp();
    await expectLater(
      db.watch((_) => db.settled()).first,
      throwsSaying<StateError>('watch'),
    );
  });

  test('steady writes do not starve it', () async {
    final db = await openTemp();
    final all = _kinds(db, _slowCount).map(Recorder.new).toList();
    keepDoing(() => db.execute(_insert, [1]), loops: 4);
    for (var i = 0; i < 10; i++) {
      final before = (await db.scalar(_count))! as int;
      await db.settled();
      expect(_latest(all), everyElement(greaterThanOrEqualTo(before)));
    }
  });

  test('reaches listeners whose zone has a stopped clock', () async {
    final db = await openTemp();
    final held = <void Function()>[];
    var isStopped = true;
    final stopped = ZoneSpecification(
      scheduleMicrotask: (_, parent, zone, task) =>
          isStopped ? held.add(task) : parent.scheduleMicrotask(zone, task),
    );
    final all = runZoned(
      zoneSpecification: stopped,
      () => _kinds(db, _count).map(Recorder.new).toList(),
    );
    await db.settled();
    await db.execute(_insert, [1]);
    await db.settled();
    isStopped = false;
    expect(_latest(all), [1, 1, 1]);
    held.forEach(scheduleMicrotask);
  });
}
