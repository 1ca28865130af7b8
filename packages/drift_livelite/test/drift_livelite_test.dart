import 'dart:async';
import 'dart:io';
import 'dart:isolate';
import 'dart:math';

import 'package:drift/drift.dart';
import 'package:drift/extensions/native.dart';
import 'package:drift/isolate.dart';
import 'package:drift/native.dart';
import 'package:drift_livelite/drift_livelite.dart';
import 'package:livelite/livelite.dart';
import 'package:test/test.dart';

import 'notes.dart';

late String _path;

NoteDb _open([QueryExecutor? executor, int version = 1]) {
  final db = NoteDb(
    executor ?? liveliteConnectionAt(_path),
    schemaVersion: version,
  );
  addTearDown(db.close);
  return db;
}

/// Gives the next event at each call.
Future<T> Function() _follow<T>(Stream<T> stream) {
  final buffer = StreamController<Future<T>>();
  final events = StreamIterator(buffer.stream);
  final subscription = stream.listen(
    (event) => buffer.add(Future.value(event)),
    onError: (Object error) => buffer.add(Future<T>.error(error)..ignore()),
  );
  addTearDown(subscription.cancel);
  return () => events.moveNext().then((_) => events.current);
}

Future<void> _putElsewhere(String path) => Isolate.run(() async {
  final db = NoteDb(liveliteConnectionAt(path));
  await db.put(9, 'elsewhere');
  await db.close();
});

// ignore: experimental_member_use
Future<int> _countAndPut(NoteDb db) => db.computeWithDatabase(
  connect: NoteDb.new,
  computation: (db) async {
    final count = (await db.bodies.get()).length;
    await db.put(1, 'computed');
    return count;
  },
);

/// Counts selects, and may change them.
final class _Selects extends QueryInterceptor {
  _Selects([this.filter = '']);

  final String filter;
  int count = 0;

  @override
  Future<List<Map<String, Object?>>> runSelect(
    QueryExecutor executor,
    String statement,
    List<Object?> args,
  ) {
    count++;
    return executor.runSelect(
      statement.replaceAll('ORDER', '$filter ORDER'),
      args,
    );
  }
}

void main() {
  driftRuntimeOptions.dontWarnAboutMultipleDatabases = true;
  setUp(() {
    final folder = Directory.systemTemp.createTempSync('drift_');
    _path = '${folder.path}/made/app.db';
    addTearDown(() => folder.deleteSync(recursive: true));
  });
  group('statements', _statements);
  group('watches', _watches);
}

void _statements() {
  test(
    'a file of the usual back end migrates, and opens there again',
    () async {
      final old = _open(NativeDatabase(File(_path)));
      await old.put(1, 'old');
      await old.close();
      final db = _open(null, 2);
      expect(await db.bodies.get(), ['old', 'from 1']);
      await db.close();
      expect(await _open(NativeDatabase(File(_path)), 2).bodies.get(), [
        'old',
        'from 1',
      ]);
    },
  );

  test('200,000 rows go in as a batch, and a watch follows them', () async {
    const count = 200000;
    final db = _open();
    await db.batch(
      (it) => it.insertAll(db.notes, [
        for (var n = 1; n <= count; n++) note(n, '$n'),
      ]),
    );
    final next = _follow(db.bodies.watch());
    expect(await next(), hasLength(count));
    await db.put(count, 'changed');
    expect((await next()).skip(count - 2), ['${count - 1}', 'changed']);
  });

  test('a batch and a nested transaction each fail as a whole', () async {
    final db = _open();
    Future<void> clash() =>
        db.batch((it) => it.insertAll(db.notes, [note(2, 'a'), note(2, 'b')]));
    final refused = throwsA(
      isA<SqlException>().having((e) => e.extendedCode, 'code', 1555),
    );
    await expectLater(clash(), refused);
    await db.transaction(() async {
      await db.put(1, 'kept');
      await expectLater(db.transaction(clash), refused);
    });
    expect(await db.bodies.get(), ['kept']);
  });

  test(
    'calls that are not awaited keep their order, watches included',
    () async {
      final db = _open();
      final seen = <Future<List<String>>>[];
      for (var n = 0; n < 200; n++) {
        await db.put(1, 'before');
        unawaited(db.put(1, '$n'));
        seen.add(n.isEven ? db.bodies.get() : db.bodies.watch().first);
        await seen.last;
      }
      expect(await Future.wait(seen), [
        for (var n = 0; n < 200; n++) ['$n'],
      ]);
    },
  );

  test('a column that the file lacks is an error, and no string', () async {
    final db = _open();
    await db.put(1, 'keep');
    await db.customStatement('ALTER TABLE note RENAME body TO text');
    await expectLater(
      (db.delete(db.notes)..where((it) => it.body.isNotValue('keep'))).go(),
      throwsA(
        isA<SqlException>().having(
          (e) => e.message,
          'message',
          contains('no such column'),
        ),
      ),
    );
    expect(await db.notes.count().getSingle(), 1);
  });

  test('values, rows and functions are as in drift', () async {
    final db = _open();
    await db.put(1, 'Häuser\n');
    await db.customStatement('CREATE TABLE v AS SELECT ? a, ? b, ? c', [
      BigInt.two,
      double.nan,
      [1, 2],
    ]);
    final row = (await db.customSelect('SELECT * FROM v').getSingle()).data;
    expect(row..['d'] = 4, {
      'a': 2,
      'b': null,
      'c': [1, 2],
      'd': 4,
    });
    final twice = await db.customSelect('SELECT 1 a, 2 a').getSingle();
    expect(twice.data, {'a': 2});
    final body = db.notes.body;
    for (final (test, count) in [
      (body.containsCase('Ä'), 1),
      (body.regexp('r.'), 0),
      (body.regexp('HÄUSER.', caseSensitive: false, dotAll: true), 1),
    ]) {
      expect(
        await (db.select(db.notes)..where((_) => test)).get(),
        hasLength(count),
      );
    }
  });

  test(
    'a given database has foreign keys off for drift alone, and is closed',
    () async {
      final raw = await Database.open(':memory:');
      final db = _open(liveliteConnection(raw));
      expect(
        (await db.customSelect('PRAGMA foreign_keys').getSingle()).data.values,
        [0],
      );
      expect((await raw.select('PRAGMA foreign_keys')).single.values, [1]);
      await db.close();
      await expectLater(
        raw.select('SELECT 1'),
        throwsA(isA<DatabaseClosedException>()),
      );
      await expectLater(db.bodies.get(), throwsStateError);
    },
  );

  test('a file that cannot be opened fails statements and watches', () async {
    final keyed = _open(
      liveliteConnectionAt(_path, encryption: Encryption.key(Uint8List(32))),
    );
    await keyed.put(1, 'secret');
    await keyed.close();
    final db = _open();
    await expectLater(db.bodies.get(), throwsA(isA<SqlException>()));
    await expectLater(db.bodies.watch().first, throwsA(isA<SqlException>()));
  });
}

void _watches() {
  test('of 200, an update runs one again', () async {
    final (raw, selects) = (await Database.open(':memory:'), _Selects());
    final db = _open(liveliteConnection(raw).interceptWith(selects));
    await db.batch(
      (it) =>
          it.insertAll(db.notes, [for (var n = 0; n < 200; n++) note(n, 'a')]),
    );
    final watches = [
      for (var n = 0; n < 200; n++) _follow(db.byId(n).watchSingle()),
    ];
    await Future.wait(watches.map((next) => next()));
    var runs = 0;
    raw.traces.listen((it) => runs += it.sql.startsWith('SELECT') ? 1 : 0);
    final writes = [
      () => db.put(0, 'b'),
      () => db.customUpdate(
        "UPDATE note SET body = 'b' WHERE id = 1",
        updates: {db.notes},
      ),
      () => db.transaction(() => db.put(2, 'b')),
      () => db.batch((it) => it.replace(db.notes, note(3, 'b'))),
      () => db
          .into(db.notes)
          .insertReturning(note(4, 'b'), mode: InsertMode.replace),
    ];
    for (final (id, write) in writes.indexed) {
      await write();
      expect(await watches[id](), (id: id, body: 'b'));
    }
    await raw.settled();
    expect(runs, writes.length);
    // One is the RETURNING.
    expect(selects.count, 200 + writes.length + 1);
  });

  test(
    'see triggers, custom statements and other isolates, as do notices',
    () async {
      final db = _open();
      await db.customStatement(
        '''
      CREATE TABLE inbox(body);
      CREATE TRIGGER copy AFTER INSERT ON inbox BEGIN INSERT INTO note(body) VALUES (new.body); END''',
      );
      final next = _follow(db.bodies.watch());
      final notice = _follow(
        db.tableUpdates(TableUpdateQuery.onTable(db.notes)),
      );
      expect(await next(), isEmpty);
      await db.put(1, 'own');
      expect(await next(), ['own']);
      expect(await notice(), {
        const TableUpdate('note', kind: UpdateKind.insert),
      });
      for (final (body, write) in [
        (
          'custom',
          () => db.customStatement("INSERT INTO note VALUES (2, 'custom')"),
        ),
        (
          'trigger',
          () => db.customInsert("INSERT INTO inbox VALUES ('trigger')"),
        ),
        ('elsewhere', () => _putElsewhere(_path)),
      ]) {
        await write();
        expect((await next()).last, body);
        expect(await notice(), {const TableUpdate('note')});
      }
      // No notice has come twice.
      await db.delete(db.notes).go();
      expect(await notice(), {
        const TableUpdate('note', kind: UpdateKind.delete),
      });
    },
  );

  test('are narrowed through a delayed connection too', () async {
    final selects = _Selects();
    final db = _open(
      DatabaseConnection.delayed(
        Future(() => liveliteConnectionAt(_path).interceptWith(selects)),
      ),
    );
    final next = _follow(db.byId(1).watchSingleOrNull());
    expect(await next(), null);
    await db.put(2, 'other');
    await db.customStatement("INSERT INTO note VALUES (1, 'custom')");
    expect(await next(), (id: 1, body: 'custom'));
    expect(selects.count, 2);
  });

  test("are drift's own behind a LazyDatabase", () async {
    final db = _open(LazyDatabase(() => liveliteConnectionAt(_path)));
    final next = _follow(db.bodies.watch());
    expect(await next(), isEmpty);
    await db.put(1, 'a');
    expect(await next(), ['a']);
  });

  test('see computeWithDatabase, which takes large results', () async {
    final db = _open();
    await db.batch(
      (it) => it.insertAll(db.notes, [
        for (var n = 1; n <= 20000; n++) note(n, '$n'),
      ]),
    );
    final next = _follow(db.byId(1).watchSingle());
    await next();
    expect(await _countAndPut(db), 20000);
    expect(await next(), (id: 1, body: 'computed'));
  });

  test('follow TEMP tables, and survive a rollback', () async {
    final db = _open();
    await db.customStatement('CREATE TEMP TABLE draft(v)');
    final next = _follow(db.customSelect('SELECT v FROM draft').watch());
    expect(await next(), isEmpty);
    await expectLater(
      db.transaction(() async {
        await db.customStatement('INSERT INTO draft VALUES (1)');
        throw const FormatException();
      }),
      throwsFormatException,
    );
    await db.customStatement('INSERT INTO draft VALUES (2)');
    expect((await next()).single.data, {'v': 2});
  });

  test('markTablesUpdated runs them again', () async {
    final db = _open();
    final next = _follow(
      db.customSelect('SELECT random() r', readsFrom: {db.notes}).watchSingle(),
    );
    final first = await next();
    db.markTablesUpdated([db.notes]);
    expect((await next()).data, isNot(first.data));
  });

  test('a new listener has the latest write', () async {
    final db = _open();
    final stream = db.bodies.watch();
    _follow(stream);
    for (var n = 0; n < 200; n++) {
      await db.put(1, '$n');
      expect(await stream.first, ['$n']);
    }
  });

  test(
    'one inside a transaction sees its writes, and one outside does not',
    () async {
      final db = _open();
      final outside = _follow(db.bodies.watch());
      expect(await outside(), isEmpty);
      await db.transaction(() async {
        final inside = _follow(db.bodies.watch());
        expect(await inside(), isEmpty);
        await db.put(1, 'draft');
        expect(await inside(), ['draft']);
        await db.put(1, 'final');
      });
      expect(await outside(), ['final']);
    },
  );

  test('follow the SQL that an interceptor passes on', () async {
    final db = _open(
      liveliteConnectionAt(_path).interceptWith(_Selects('WHERE id > 1')),
    );
    final next = _follow(db.bodies.watch());
    expect(await next(), isEmpty);
    await db.put(1, 'hidden');
    await db.put(2, 'shown');
    expect(await next(), ['shown']);
  });

  test('a paused one gets the latest state, and a close ends it', () async {
    final db = _open();
    final events = StreamIterator(db.bodies.watch());
    await events.moveNext();
    final next = _follow(db.bodies.watch());
    await next();
    for (final body in ['a', 'b', 'c']) {
      await db.put(1, body);
      expect(await next(), [body]);
    }
    await events.moveNext();
    expect(events.current, ['c']);
    await db.close();
    expect(await events.moveNext(), false);
  });

  for (var seed = 0; seed < 10; seed++) {
    test('catch up after random calls, seed $seed', () => _randomCalls(seed));
  }

  test('one that fails recovers', () async {
    final db = _open();
    final next = _follow(db.customSelect('SELECT * FROM late').watch());
    await expectLater(next(), throwsA(isA<SqlException>()));
    await db.customStatement('CREATE TABLE late AS SELECT 1 v');
    expect((await next()).single.data, {'v': 1});
  });
}

/// Mixes writes, few of them awaited, with listeners that come, pause and go.
Future<void> _randomCalls(int seed) async {
  final (db, random) = (_open(), Random(seed));
  final latest = <StreamSubscription<void>, (Selectable<Object>, String)>{};
  final calls = <Future<void>>[];
  var emitted = Completer<void>();
  for (var step = 0; step < 600; step++) {
    final id = random.nextInt(5);
    Future<void> put() => db.put(id, '$step');
    final listener = latest.keys.elementAtOrNull(random.nextInt(8));
    switch (random.nextInt(10)) {
      case 0:
        calls.add(put());
      case 1:
        calls.add(db.customStatement('DELETE FROM note WHERE id = $id'));
      case 2:
        calls.add(db.transaction(() => db.transaction(put)));
      case 3:
        final undone = db.transaction(() => put().then((_) => throw 'undo'));
        calls.add(expectLater(undone, throwsA('undo')));
      case 4 || 5:
        final Selectable<Object> query = id == 0 ? db.bodies : db.byId(id);
        final events = query.watch().listen(null);
        latest[events] = (query, 'no event');
        events.onData((rows) {
          latest[events] = (query, '$rows');
          emitted.complete();
          emitted = Completer<void>();
        });
      case 6 when listener != null:
        latest.remove(listener);
        calls.add(listener.cancel());
      case 7 when listener != null:
        listener.isPaused ? listener.resume() : listener.pause();
      case 8:
        db.markTablesUpdated([db.notes]);
      default:
        await calls.lastOrNull;
    }
  }
  await Future.wait(calls);
  for (final listener in latest.keys.toList()) {
    if (listener.isPaused) listener.resume();
    final rows = '${await latest[listener]!.$1.get()}';
    while (latest[listener]!.$2 != rows) {
      await emitted.future;
    }
  }
  expect(latest, isNotEmpty);
}
