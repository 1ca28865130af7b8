import 'package:livelite/livelite.dart';

import '../support/support.dart';

typedef _Call = Future<Object?> Function(Database db, String sql);

final _reads = <String, _Call>{
  'select': (db, sql) => db.select(sql),
  'selectFirst': (db, sql) => db.selectFirst(sql),
  'selectBytes': (db, sql) => db.selectBytes(sql),
  'selectMapped': (db, sql) => db.selectMapped(sql, [], firstCell),
  'selectChunks': (db, sql) => db.selectChunks(sql).toList(),
  'stream': (db, sql) => db.stream(sql).first,
  'select in a transaction': (db, sql) =>
      db.transaction((tx) => tx.select(sql)),
  'select in a snapshot': (db, sql) => db.readTransaction((s) => s.select(sql)),
};

final _writes = <String, _Call>{
  'execute': (db, sql) => db.execute(sql),
  'executeBatch': (db, sql) => db.executeBatch(sql, [<Object?>[]]),
  'execute in a transaction': (db, sql) =>
      db.transaction((t) => t.execute(sql)),
};

void main() {
  for (final MapEntry(key: name, value: call) in {
    ..._reads,
    ..._writes,
  }.entries) {
    final statement = _reads.containsKey(name)
        ? "SELECT ';'"
        : "INSERT INTO t VALUES (';')";

    test('$name takes one statement, with any harmless ending', () async {
      final db = await openTemp();
      for (final ending in [';', ' ;; \n', '; -- a; b', '; /* c; */', '--']) {
        expect(await call(db, '/* ; */ $statement$ending'), isNotNull);
      }
    });

    test('$name refuses a second statement before anything runs', () async {
      final db = await openTemp();
      for (final second in ['SELECT 2', '-- c\nDROP TABLE t', 'nonsense']) {
        await expectLater(
          call(db, '$statement; $second'),
          throwsSaying<ArgumentError>('executeScript'),
        );
      }
      expect(await db.stored(), isEmpty);
    });

    test('$name refuses empty SQL', () async {
      final db = await openTemp();
      for (final sql in ['', ' \n', ';', '-- nothing']) {
        await expectLater(call(db, sql), throwsArgumentError, reason: sql);
      }
    });
  }

  for (final MapEntry(key: name, value: read) in _reads.entries) {
    test('$name refuses a statement that writes', () async {
      final db = await openTemp();
      for (final sql in [
        'INSERT INTO t VALUES (1)',
        'INSERT INTO t VALUES (1) RETURNING v',
        'WITH c AS (SELECT 1) INSERT INTO t SELECT * FROM c',
        '/* SELECT */ delete from t',
        'DROP TABLE t',
        'CREATE TEMP TABLE u(v)',
        'VACUUM',
        'PRAGMA user_version = 3',
        'PRAGMA foreign_keys = OFF',
        "ATTACH ':memory:' AS other",
      ]) {
        await expectLater(
          read(db, sql),
          throwsSaying<ArgumentError>('execute'),
          reason: sql,
        );
      }
      await expectLater(read(db, 'BEGIN'), throwsArgumentError);
      expect(await db.stored(), isEmpty);
      expect(await db.scalar('PRAGMA user_version'), 0);
      expect(await db.scalar('PRAGMA foreign_keys'), 1);
    });
  }

  for (final MapEntry(key: name, value: write) in _writes.entries) {
    test('$name refuses BEGIN and its kin', () async {
      final db = await openTemp();
      for (final sql in [
        'BEGIN',
        'begin immediate transaction',
        '/* c */ COMMIT;',
        'END',
        'ROLLBACK',
        'SAVEPOINT s',
        'RELEASE s',
        'ROLLBACK TO s',
      ]) {
        await expectLater(
          write(db, sql),
          throwsSaying<ArgumentError>('transaction'),
          reason: sql,
        );
      }
    });
  }

  test('a refused pair of statements has no effect on settings', () async {
    final db = await openTemp();
    for (final sql in [
      'PRAGMA foreign_keys = OFF; SELECT 1',
      'SELECT 1; PRAGMA foreign_keys = OFF',
    ]) {
      await expectLater(db.execute(sql), throwsArgumentError);
      expect(await db.transaction((tx) => tx.scalar('PRAGMA foreign_keys')), 1);
    }
  });

  test('SQL is not cut short at a NUL', () async {
    final db = await openTemp();
    await db.execute('INSERT INTO t VALUES (1)');
    await expectLater(
      db.execute('DELETE FROM t\u0000 WHERE v = 2'),
      throwsA(anyOf([isA<ArgumentError>(), isA<SqlException>()])),
    );
    expect(await db.stored(), [1]);
  });

  test('a trigger with a body is one statement', () async {
    final db = await openTemp();
    await db.execute('''
      CREATE TRIGGER twice AFTER INSERT ON t BEGIN
        UPDATE t SET v = v * 2; UPDATE t SET v = CASE WHEN v THEN v + 1 END;
      END;''');
    await db.execute('INSERT INTO t VALUES (1)');
    expect(await db.stored(), [3]);
  });

  test('select takes a PRAGMA that only reads, and EXPLAIN', () async {
    final db = await openTemp();
    expect((await db.selectFirst('PRAGMA table_info(t)'))!['name'], 'v');
    expect(await db.column("SELECT name FROM pragma_table_info('t')"), ['v']);
    expect(await db.scalar('PRAGMA integrity_check'), 'ok');
    expect(await db.select('EXPLAIN QUERY PLAN SELECT * FROM t'), isNotEmpty);
  });

  test('the journal mode and the key cannot be set by PRAGMA', () async {
    final db = await openTemp();
    for (final setting in [
      'journal_mode = DELETE',
      'main.journal_mode(off)',
      "key = 'x'",
      "rekey = 'x'",
    ]) {
      await expectLater(db.execute('PRAGMA $setting'), throwsArgumentError);
    }
    await db.execute('PRAGMA journal_mode = WAL');
    expect(await db.scalar('PRAGMA journal_mode'), 'wal');
  });

  test('reads see a TEMP table, also one that hides another', () async {
    final db = await openTemp();
    expect(await db.stored(), isEmpty);
    await db.execute('CREATE TEMP TABLE t(v)');
    await db.execute('INSERT INTO t VALUES (1)');
    expect(await db.stored(), [1]);
    expect(await db.selectChunks('SELECT v FROM t').single, [
      {'v': 1},
    ]);
    await db.execute('DROP TABLE temp.t');
    expect(await db.stored(), isEmpty);
  });

  for (final inMemory in [false, true]) {
    test('reads see an attached ${inMemory ? 'memory' : 'file'}', () async {
      final db = await openTemp();
      await db.execute('ATTACH ? AS x', [
        if (inMemory) ':memory:' else tempPath(),
      ]);
      await db.execute('CREATE TABLE x.u(v)');
      await db.execute('INSERT INTO u VALUES (1)');
      final reads = List.generate(8, (_) => db.scalar('SELECT v FROM u'));
      expect(await Future.wait(reads), everyElement(1));
      await db.execute('DETACH x');
      await expectLater(
        db.select('SELECT v FROM u'),
        throwsSqlError(Code.error),
      );
    });
  }

  test('foreign keys are on', () async {
    final db = await openTemp(
      schema: 'CREATE TABLE p(id PRIMARY KEY); CREATE TABLE t(v REFERENCES p)',
    );
    await expectLater(
      db.execute('INSERT INTO t VALUES (1)'),
      throwsSqlError(Code.constraint),
    );
  });
}
