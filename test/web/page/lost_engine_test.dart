import 'dart:async';
import 'dart:js_interop';

import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import '../../files/helpers.dart';
import '../../files/transfers.dart';
import '../../live/paged.dart';
import '../../support/support.dart';

@JS()
external void killWorker();

@JS()
external void trapIn(double calls);

@JS('document.dispatchEvent')
external void _dispatch(JSObject event);

@JS('Event')
extension type _Event._(JSObject _) implements JSObject {
  external factory _Event(String type);
}

/// Ends the engine, and waits until the next is there.
Future<void> _loseEngine() {
  killWorker();
  return fileExists('any');
}

final _throwsLost = throwsSaying<SqlException>('changed nothing');

void main() {
  test(
    'a read carries on with its values, and a write is not repeated',
    () async {
      final db = await openTemp();
      final parameters = [7];
      killWorker();
      final read = db.scalar('SELECT ?', parameters);
      final write = errorOf(db.execute('INSERT INTO t VALUES (1)'));
      parameters[0] = 8;
      expect(await read, 7);
      expect('${await write}', contains('outcome is unknown'));
      expect(await db.stored(), isEmpty);
    },
  );

  test(
    'no part of a transaction commits, even if it catches the error',
    () async {
      final db = await openTemp();
      final outcome = db.transaction((tx) async {
        await tx.execute('INSERT INTO t VALUES (1)');
        await _loseEngine();
        await expectLater(db.execute('INSERT INTO t VALUES (2)'), _throwsLost);
        await expectLater(
          tx.transaction((inner) => inner.execute('INSERT INTO t VALUES (3)')),
          _throwsLost,
        );
      });
      await expectLater(outcome, _throwsLost);
      await db.transaction((tx) => tx.execute('INSERT INTO t VALUES (4)'));
      expect(await db.stored(), [4]);
    },
  );

  test(
    'writes as a page freezes and resumes wait for the next engine',
    () async {
      final db = await openTemp();
      final (session, parameters) = (SqlSession(db), [1]);
      _dispatch(_Event('freeze'));
      final first = db.execute('INSERT INTO t VALUES (?)', parameters);
      parameters[0] = 9;
      _dispatch(_Event('resume'));
      await Future.wait([
        first,
        db.executeScript('INSERT INTO t VALUES (2)'),
        session.run('INSERT INTO t VALUES (?)', [3]),
      ]);
      expect(await db.stored(), [1, 2, 3]);
    },
  );

  test('but not behind one that may have committed', () async {
    final db = await openTemp();
    final underWay = errorOf(db.execute('INSERT INTO t VALUES (1)'));
    _dispatch(_Event('freeze'));
    final later = errorOf(db.execute('INSERT INTO t VALUES (2)'));
    _dispatch(_Event('resume'));
    expect('${await underWay}', contains('outcome is unknown'));
    expect('${await later}', contains('changed nothing'));
    expect(await db.stored(), isEmpty);
  });

  test('a pager keeps its place, and makes each move once', () async {
    final db = await openChat(100);
    final pager = db.chat();
    final screen = await show(pager);
    await pager.jumpTo([500]);
    await _loseEngine();
    await db.settled();
    expect(screen.events.values, hasLength(2));
    killWorker();
    await Future.wait([pager.loadAfter(), pager.loadBefore()]);
    expect(screen.ids, through(40, 69));
    final call = pager.loadAfter();
    await Future<void>.delayed(Duration.zero);
    killWorker();
    await call;
    await fileExists('any');
    await db.write('DELETE FROM message WHERE id = 55 OR id > 79');
    expect(screen.ids, [...through(50, 54), ...through(56, 79)]);
    expect(screen.ends, (true, false));
  });

  test('a batch is undone whole', () async {
    final db = await openTemp();
    final rows = Iterable.generate(200000, (n) {
      if (n == 100000) killWorker();
      return [n];
    });
    await expectLater(
      db.executeBatch('INSERT INTO t VALUES (?)', rows),
      _throwsLost,
    );
    expect(await db.stored(), isEmpty);
  });

  test('a snapshot and a cursor fail, and do not move on', () async {
    final db = await openFilled(tempPath(), null, 100);
    final cursor = StreamIterator(db.selectChunks('SELECT v FROM t', [], 1));
    await cursor.moveNext();
    await db.readTransaction((snapshot) async {
      await snapshot.stored();
      await _loseEngine();
      await expectLater(snapshot.stored(), _throwsLost);
    });
    await expectLater(() async {
      while (await cursor.moveNext()) {}
    }, _throwsLost);
    await expectWhole(db, 100);
  });

  test('transfers fail, and change nothing', () async {
    final (file, seeded) = (await fileOf(filled(2000)), tempPath());
    final db = await openFilled(tempPath(), null, 2000);
    Stream<List<int>> cut() => pausingHalfway(file, _loseEngine);
    await expectLater(db.restore(cut()), _throwsLost);
    await expectLater(Database.open(seeded, seed: cut), _throwsLost);
    expect(await namesBeside(seeded), isEmpty);
    final exported = db.export(encryption: null).asyncMap((_) => _loseEngine());
    await expectLater(exported.drain<void>(), _throwsLost);
    await expectWhole(db, 2000);
  });

  test('a session refuses statements until it ends its transaction', () async {
    final db = await openTemp();
    final session = SqlSession(db);
    for (final end in ['ROLLBACK', 'COMMIT']) {
      await session.run('BEGIN; INSERT INTO t VALUES (1)');
      await _loseEngine();
      await expectLater(session.run('INSERT INTO t VALUES (2)'), _throwsLost);
      expect(session.inTransaction, isTrue);
      await expectLater(
        session.run(end),
        end == 'COMMIT' ? _throwsLost : isNotNull,
      );
      expect(session.inTransaction, isFalse);
    }
    await session.run('INSERT INTO t VALUES (3)');
    expect(await db.stored(), [3]);
  });

  test('settings come back, and TEMP tables do not', () async {
    final db = await openTemp(schema: 'CREATE TEMP TABLE t(v)');
    final session = SqlSession(db);
    await db.execute('PRAGMA recursive_triggers = 1');
    await session.run('PRAGMA query_only = 1');
    await _loseEngine();
    expect(
      await db.transaction((tx) => tx.scalar('PRAGMA recursive_triggers')),
      1,
    );
    await expectLater(
      session.run('CREATE TABLE u(v)'),
      throwsSqlError(Code.readOnly),
    );
    await expectLater(db.stored(), throwsSaying<SqlException>('no such table'));
  });

  test(
    'so do those from a script, a transaction or a list of statements',
    () async {
      final db = await openTemp();
      final session = SqlSession(db);
      await db.executeScript("""
      INSERT INTO t VALUES ('; PRAGMA query_only = 1;'); -- ; PRAGMA query_only = 1
      /* ' */ PRAGMA case_sensitive_like = 1;
      PRAGMA foreign_keys = OFF""");
      await db.transaction((tx) async {
        await tx.execute('PRAGMA recursive_triggers = 1');
        await tx.execute('PRAGMA foreign_keys = OFF');
      });
      await session.run('BEGIN; PRAGMA foreign_keys = OFF; COMMIT');
      Future<List<Object?>> settings() => db.transaction(
        (tx) async => [
          await tx.scalar("SELECT 'a' LIKE 'A'"),
          for (final name in [
            'recursive_triggers',
            'foreign_keys',
            'query_only',
          ])
            await tx.scalar('PRAGMA $name'),
        ],
      );
      expect(await settings(), [0, 1, 1, 0]);
      await _loseEngine();
      expect(await settings(), [0, 1, 1, 0]);
      await db.executeScript(
        'PRAGMA cache_size = 99; PRAGMA foreign_keys = OFF;',
      );
      await _loseEngine();
      expect(await settings(), [0, 1, 0, 0]);
      await session.run('SELECT 1; PRAGMA foreign_keys = ON');
      await _loseEngine();
      expect((await session.run('PRAGMA foreign_keys')).rows.single.at(0), 1);
    },
  );

  test('a paused stream gets the latest rows, and settled waits', () async {
    final db = await openTemp();
    final (paused, live) = (
      await db.follow('SELECT v FROM t'),
      await db.follow('SELECT v FROM t'),
    );
    paused.subscription.pause();
    await db.execute('INSERT INTO t VALUES (1)');
    killWorker();
    await db.settled();
    expect(live.values.last, [1]);
    await db.execute('INSERT INTO t VALUES (2)');
    await live.reaches([1, 2]);
    paused.subscription.resume();
    expect(await paused.next(), [1, 2]);
  });

  test('settled waits for a watch whose run began as the engine went', () async {
    final db = await openTemp();
    final seen = Recorder(
      db.watch((snapshot) => snapshot.column('SELECT v FROM t')),
    );
    await db.settled();
    // The core asks for a run before it answers the write, so that run has yet to begin.
    await db.execute('INSERT INTO t VALUES (1)');
    killWorker();
    await db.settled();
    expect(seen.values.last, [1]);
    for (var value = 2; value <= 4; value++) {
      await db.execute('INSERT INTO t VALUES (?)', [value]);
      await db.settled();
      expect(seen.values.last, [for (var it = 1; it <= value; it++) it]);
    }
    expect(seen.errors, isEmpty);
  });

  test('a long list stays right, also when it is patched afterwards', () async {
    final db = await openTemp(
      schema:
          'CREATE TABLE t(id INTEGER PRIMARY KEY, v); '
          'INSERT INTO t SELECT n, n FROM (${countTo(5000)})',
    );
    const sql = 'SELECT v, id FROM t ORDER BY id';
    final lists = [
      Recorder(db.stream(sql).map(firstColumn)),
      Recorder(db.streamMapped(sql, [], firstCell)),
      Recorder(
        db.streamDiffs(sql, [], key: 'id').map((it) => firstColumn(it.rows)),
      ),
    ];
    for (var round = 1; round <= 9; round++) {
      await db.execute('UPDATE t SET v = -v WHERE id = ?', [round * 500]);
      if (round % 3 == 0) killWorker();
      final expected = await db.column(sql);
      for (final list in lists) {
        await list.reaches(expected);
      }
    }
  });

  test('the handle that changed the key carries on, and no other', () async {
    final path = tempPath();
    final (db, other) = (
      await openFilled(path, chaChaKey),
      await openAt(path, chaChaKey),
    );
    final stream = await other.follow('SELECT count(*) FROM t');
    await db.rekey(sqlCipherKey);
    await _loseEngine();
    await expectWhole(db);
    expect(await stream.nextError(), isA<DatabaseException>().saying('key'));
    await expectLater(
      other.stored(),
      throwsSaying<DatabaseClosedException>('key'),
    );
    await expectLater(
      other.stream('SELECT 1').first,
      throwsSaying<DatabaseClosedException>('key'),
    );
  });

  test(
    'a step outside a transaction does not go on without its lock',
    () async {
      final path = tempPath();
      var runs = 0;
      final steps = [
        Migration.sql('CREATE TABLE t(v)'),
        Migration.outsideTransaction((db) async {
          if (++runs == 1) await _loseEngine();
          await db.execute('INSERT INTO t VALUES (?)', [runs]);
        }),
      ];
      await expectLater(
        Database.open(path, migrations: steps),
        throwsSaying<MigrationException>('outcome is unknown'),
      );
      final db = await closedAtEnd(Database.open(path, migrations: steps));
      await _loseEngine();
      expect(await db.stored(), [2]);
    },
  );

  test('close ends, and lets go of the file', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    await db.follow('SELECT v FROM t');
    killWorker();
    await db.close();
    await Database.delete(path);
    expect(await namesBeside(path), isEmpty);
  });

  test('a database in memory is not touched', () async {
    final db = await openTemp(path: ':memory:');
    await openTemp();
    await db.transaction((tx) async {
      await tx.execute('INSERT INTO t VALUES (1)');
      await _loseEngine();
    });
    expect(await db.stored(), [1]);
  });

  test(
    'a trap anywhere in a rekey leaves the old file or the new',
    timeout: const Duration(minutes: 2),
    skip: isJavaScript ? null : 'once is enough, under dart2js',
    () async {
      final bystander = await filledFile();
      for (var calls = 1; ; calls += 3) {
        final path = tempPath();
        final db = await openFilled(path, null, 3);
        trapIn(calls.toDouble());
        final isDone = await db
            .rekey(chaChaKey)
            .then((_) => true, onError: (_) => false);
        trapIn(double.infinity);
        await db.close();
        await expectWholeFile(
          path,
          await showsMarker(path) ? null : chaChaKey,
          3,
        );
        if (!isDone) continue;
        expect(calls, greaterThan(10));
        return expectWholeFile(bystander);
      }
    },
  );
}
