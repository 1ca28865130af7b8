import 'dart:io';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

extension on Recorder<QueryTrace> {
  /// The next trace of [sql].
  Future<QueryTrace> of(String sql) async {
    while (true) {
      final trace = await next();
      if (trace.sql == sql) return trace;
    }
  }
}

const _insert = 'INSERT INTO t VALUES (?)';

void main() {
  test('each call gives its SQL, its rows and an id of its own', () async {
    final db = await openTemp();
    final traces = Recorder(db.traces);
    for (final (sql, call, rows)
        in <(String, Future<void> Function(String), int)>[
          ('INSERT INTO t VALUES (1), (2)', db.execute, 2),
          (
            _insert,
            (sql) => db.executeBatch(sql, [
              [3],
              [4],
              [5],
            ]),
            3,
          ),
          ('SELECT v FROM t', db.select, 5),
          ('SELECT v FROM t LIMIT 4', db.selectBytes, 4),
          ('SELECT v FROM t LIMIT 3', (sql) => db.stream(sql).first, 3),
          (
            'DELETE FROM t',
            (sql) => db.transaction((tx) => tx.execute(sql)),
            5,
          ),
        ]) {
      await call(sql);
      final trace = await traces.of(sql);
      expect((trace.rows, trace.causedBy), (rows, null), reason: sql);
    }
    final ids = traces.values.map((trace) => trace.id);
    expect(ids.toSet(), hasLength(ids.length));
  });

  test('time in the queue is told from time running', () async {
    final db = await openTemp();
    final traces = Recorder(db.traces);
    final commit = await holdTransaction(db);
    final whole = Stopwatch()..start();
    final write = db.execute(_insert, [1]);
    final slow = 'SELECT count(*) FROM (${countTo(300000)})';
    await db.select(slow);
    await commit();
    await write;
    final (read, queued) = (await traces.of(slow), await traces.of(_insert));
    expect(read.running.inMicroseconds, greaterThan(0));
    expect(
      queued.queued.inMicroseconds,
      greaterThan(read.running.inMicroseconds ~/ 2),
    );
    expect(queued.queued + queued.running <= whole.elapsed, isTrue);
  });

  test('a re-run names the statement that changed its row', () async {
    final db = await openTemp();
    const query = 'SELECT v FROM t WHERE v = 7';
    const culprit = 'INSERT INTO t VALUES (7)';
    Future<void> amongOthers(WriteContext context) => Future.wait([
      context.execute(_insert, [1]),
      context.execute(culprit),
      context.execute(_insert, [2]),
    ]);
    await db.follow(query);
    for (final write in <Future<void> Function()>[
      () => db.execute(culprit),
      () => amongOthers(db),
      () => db.transaction(amongOthers),
    ]) {
      final (writes, runs) = (Recorder(db.traces), Recorder(db.traces));
      await write();
      expect((await runs.of(query)).causedBy, (await writes.of(culprit)).id);
    }
  });

  test('a re-run names a write of another handle, traced or not', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final other = await openTemp(path: path, schema: '');
    const query = 'SELECT count(*) FROM t';
    final counts = await db.follow(query);
    final causes = <int?>{};
    var count = 0;
    for (final (rows, write) in <(int, Future<void> Function())>[
      (1, () => executeInIsolate(path, 'INSERT INTO t VALUES (1)')),
      (1, () => other.executeScript('INSERT INTO t VALUES (1)')),
      (1, () => other.transaction((tx) => tx.execute(_insert, [1]))),
      (
        1,
        () => other.executeBatch(_insert, [
          <Object?>[1],
        ]),
      ),
      // Enough to run as one statement.
      (
        64,
        () => Future.wait([
          for (var v = 0; v < 64; v++) other.execute(_insert, [v]),
        ]),
      ),
    ]) {
      final runs = Recorder(db.traces);
      await write();
      await counts.reaches([count += rows]);
      expect(runs.values.map((run) => run.sql).toSet(), {query});
      causes.add(runs.values.first.causedBy);
    }
    expect(causes.nonNulls, hasLength(5));

    final (writes, runs) = (Recorder(other.traces), Recorder(db.traces));
    await other.execute(_insert, [1]);
    final id = (await writes.of(_insert)).id;
    await counts.reaches([count + 1]);
    expect(runs.values.last.causedBy, id);
  });

  test('a failure gives the error of its call, without bound values', () async {
    final db = await openTemp();
    await db.execute(_insert, [1]);
    final traces = Recorder(db.traces);
    const secret = ['hunter2'];
    const badPath = "json_extract('{}', ?)";
    for (final (sql, call) in <(String, Future<void> Function(String))>[
      ('SELECT $badPath', (sql) => db.select(sql, secret)),
      ('SELECT $badPath, 1', (sql) => db.selectChunks(sql, secret).drain()),
      ('SELECT $badPath, 2', (sql) => db.stream(sql, secret).first),
      ('UPDATE t SET v = $badPath', (sql) => db.execute(sql, secret)),
      ('DELETE FROM t WHERE $badPath', (sql) => db.executeBatch(sql, [secret])),
      ('SELECT ?, ?', (sql) => db.select(sql, secret)),
      ('SELEC 1', db.select),
      ('SELECT * FROM missing', (sql) => db.selectChunks(sql).drain()),
    ]) {
      final thrown = await call(
        sql,
      ).then<Object?>((_) => null, onError: (Object e) => e);
      final trace = await traces.of(sql);
      expect(thrown, isNotNull, reason: sql);
      expect(trace.error.runtimeType, thrown.runtimeType, reason: sql);
      expect('${trace.error}'.split('\n').first, '$thrown'.split('\n').first);
      expect('$trace', allOf([contains('failed'), isNot(contains('hunter2'))]));
    }
    await expectLater(
      db.executeScript('DROP TABLE u'),
      throwsSqlError(Code.error),
    );
    expect((await traces.of('DROP TABLE u')).error, isSqlError(Code.error));
    await db.select('SELECT 1');
    expect((await traces.of('SELECT 1')).error, isNull);
  });

  test('no bound value appears', () async {
    final db = await openTemp();
    final traces = Recorder(db.traces);
    await db.execute(_insert, ['hunter2']);
    await traces.of(_insert);
    expect('${traces.values}', isNot(contains('hunter2')));
  });

  test('are mirrored on the timeline, without bound values', () async {
    skipInBrowser(noProcesses);
    final timeline = File(tempPath('timeline.json'));
    final [dart, ...program] = dartCommand('test/api/tracing_process.dart', []);
    final child = await Child.start(dart, [
      '--timeline_streams=Dart',
      '--timeline_recorder=file:${timeline.path}',
      ...program,
    ]);
    await child.output();
    expect(
      timeline.readAsStringSync(),
      allOf([contains('SELECT ? AS traced'), isNot(contains('hunter2'))]),
    );
  });

  test('cover only this handle, and only while it is listened to', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final other = await openTemp(path: path, schema: '');
    await db.select('SELECT 1');
    final traces = Recorder(db.traces.map((trace) => trace.sql));
    await other.execute(_insert, [1]);
    await db.select('SELECT 2');
    await traces.passesThrough(['SELECT 2']);
  });

  test('a commit group that is run again repeats no trace', () async {
    final db = await openTemp(schema: 'CREATE TABLE t(v UNIQUE)');
    final traces = Recorder(db.traces);
    final statements = [
      for (var v = 1; v <= 5; v++) 'INSERT INTO t VALUES ($v)',
      'INSERT OR FAIL INTO t VALUES (6), (1)',
      'INSERT INTO t VALUES (7)',
    ];
    await Future.wait([
      for (final sql in statements)
        db.execute(sql).then((_) {}, onError: (_) {}),
    ]);
    expect(await db.stored(), [1, 2, 3, 4, 5, 6, 7]);
    expect(
      traces.values.map((trace) => trace.sql).where(statements.contains),
      statements,
    );
  });
}
