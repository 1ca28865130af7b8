import 'dart:async';
import 'dart:convert';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../live/patched.dart';
import '../support/support.dart';
import 'helpers.dart';
import 'transfers.dart';

const _files = """
  CREATE TABLE file(id INTEGER PRIMARY KEY, name TEXT, data BLOB, seen INT);
  INSERT INTO file VALUES (1, 'one', x'0102', 70000), (2, 'two', NULL, 2.5)""";

final Uint8List _big = noise(large);

extension on WriteContext {
  Future<void> put(Uint8List bytes, [int rowid = 1, String table = 'file']) =>
      writeBlob(table, 'data', rowid, chunked(bytes), length: bytes.length);
}

extension on ReadContext {
  Future<Uint8List> take([int rowid = 1, String table = 'file']) =>
      gather(readBlob(table, 'data', rowid));
}

/// Expects `writeBlob` to leave what an UPDATE leaves, in every table.
Future<void> _expectLikeUpdate(String schema) async {
  Future<Object> outcome(Future<void> Function(Database db) write) async {
    final db = await openTemp(path: ':memory:', schema: schema);
    final error = await write(
      db,
    ).then((_) => 'none', onError: (Object it) => (it as SqlException).message);
    expect(await db.column('PRAGMA integrity_check'), ['ok']);
    return [
      error,
      if (error == 'none')
        await db.column('SELECT changes() || total_changes()'),
      for (final table in await db.column(
        "SELECT name FROM sqlite_schema WHERE type = 'table'",
      ))
        base64.encode(await db.selectBytes('SELECT * FROM $table')).hashCode,
    ];
  }

  expect(
    await outcome((db) => db.put(_big)),
    await outcome(
      (db) => db.execute('UPDATE file SET data = ? WHERE _rowid_ = 1', [_big]),
    ),
  );
}

void _testValues() {
  for (final MapEntry(key: name, value: key) in formats.entries) {
    test('any length goes in and out, $name', () async {
      final db = await openAt(tempPath(), key);
      await db.executeScript(_files);
      for (final length in [
        0,
        1,
        65536,
        65537,
        262143,
        262144,
        524288,
        large,
        57,
      ]) {
        final bytes = Uint8List.sublistView(_big, 0, length);
        await db.put(bytes);
        expect(await db.take(), isBytes(bytes));
        expect(await db.selectFirst('SELECT * FROM file'), {
          'id': 1,
          'name': 'one',
          'data': isBytes(bytes),
          'seen': 70000,
        });
      }
      expect(await db.column('PRAGMA integrity_check'), ['ok']);
    });
  }

  test('a range is read', () async {
    final db = await openTemp(schema: _files);
    await db.put(_big, 2);
    for (final (start, end) in [
      (0, 0),
      (5, 6),
      (4000, 200000),
      (77, null),
      (large, null),
    ]) {
      final part = db.readBlob('FILE', 'Data', 2, start: start, end: end);
      expect(await gather(part), isBytes(_big.sublist(start, end)));
    }
  });

  test(
    'text, defaults and generated columns are read as SQL gives them',
    () async {
      for (final encoding in ['UTF-8', 'UTF-16le']) {
        final db = await closedAtEnd(
          Database.open(tempPath(), setup: ["PRAGMA encoding = '$encoding'"]),
        );
        await db.executeScript(
          """
        CREATE TABLE t(twice AS (v || v), v, loud AS (upper(v)) STORED);
        INSERT INTO t VALUES ('aż'); ALTER TABLE t ADD COLUMN late DEFAULT x'41'""",
        );
        expect(
          [
            for (final column in ['twice', 'v', 'loud', 'late'])
              utf8.decode(await gather(db.readBlob('t', column, 1))),
          ],
          ['ażaż', 'aż', 'Aż', 'A'],
        );
        // Without a generated column, SQLite gives a handle on the stored bytes.
        await db.executeScript(
          "CREATE TABLE file(data); INSERT INTO file VALUES ('aż'), (x'6162'); ALTER TABLE file ADD late DEFAULT x'41'",
        );
        expect(utf8.decode(await db.take()), 'aż');
        expect(utf8.decode(await db.take(2)), 'ab');
        expect(await gather(db.readBlob('file', 'late', 1)), [0x41]);
      }
    },
  );

  test('TEMP tables and attached files are found as SQL finds them', () async {
    final db = await openTemp(schema: _files);
    await db.execute('ATTACH ? AS other', [tempPath()]);
    for (final table in ['other.file', 'other.far', 'temp.near', '"a.b"']) {
      await db.executeScript(
        'CREATE TABLE $table(data); INSERT INTO $table VALUES (1)',
      );
    }
    final tables = ['other.file', 'far', 'near', 'a.b', 'file'];
    for (final (seed, table) in tables.indexed) {
      await db.put(noise(large, seed), 1, table);
    }
    for (final (seed, table) in tables.indexed) {
      expect(
        await db.take(1, table),
        isBytes(noise(large, seed)),
        reason: table,
      );
    }
    await db.readTransaction(
      (snapshot) => expectLater(
        snapshot.take(1, 'near'),
        throwsSaying<StateError>('TEMP'),
      ),
    );
  });
}

void _testSchemas() {
  const row = "INSERT INTO file(data) VALUES (x'01')";
  const log = 'CREATE TABLE file(data, n); CREATE TABLE log(v); $row';
  final hex = _big.map((it) => it.toRadixString(16).padLeft(2, '0')).join();
  final wide = [for (var i = 0; i < 122; i++) 'c$i DEFAULT $i'].join(', ');
  for (final MapEntry(key: name, value: schema) in {
    'a header that outgrows a byte':
        'CREATE TABLE file(data, $wide, a, b); $row',
    'a column added later':
        'CREATE TABLE file(v); INSERT INTO file VALUES (1); ALTER TABLE file ADD data; ALTER TABLE file ADD z DEFAULT 3',
    'large neighbours':
        "CREATE TABLE file(a, data, z); INSERT INTO file VALUES (zeroblob(99999), 1, printf('%.99999c', 'z'))",
    'auto_vacuum':
        'PRAGMA auto_vacuum = FULL; VACUUM; CREATE TABLE file(data, z DEFAULT 1); $row',
    'a column named rowid': 'CREATE TABLE file(data, rowid DEFAULT 9); $row',
    'a text column': 'CREATE TABLE file(data TEXT); $row',
    'a strict text column':
        "CREATE TABLE file(data TEXT) STRICT; INSERT INTO file VALUES ('')",
    'an integer key':
        'CREATE TABLE file(data INTEGER PRIMARY KEY); INSERT INTO file VALUES (1)',
    'an index': 'CREATE TABLE file(data UNIQUE); $row',
    'an index on an expression':
        'CREATE TABLE file(data); CREATE INDEX i ON file(length("DATA")); $row',
    'a partial index':
        'CREATE TABLE file(data, n); CREATE INDEX i ON file(n) WHERE length(data) > 99; $row',
    'other indexes':
        "CREATE TABLE file(data, n DEFAULT 'A' UNIQUE); CREATE INDEX i ON file(lower(n)); $row",
    'a CHECK that fails':
        'CREATE TABLE file(data CHECK (length(data) < 99)); $row',
    'a CHECK that holds':
        'CREATE TABLE file(data, CHECK (length(data) IN (1, $large))); $row',
    'a generated column':
        'CREATE TABLE file(data, size AS (length(data)) STORED); $row',
    'other generated columns':
        'CREATE TABLE file(a AS (n + 1), n DEFAULT 1, data, z AS (n + 2) STORED); $row',
    'a generated target':
        'CREATE TABLE file(n, data AS (n)); INSERT INTO file VALUES (1)',
    'a foreign key':
        "CREATE TABLE p(k PRIMARY KEY); INSERT INTO p VALUES (x'01'); CREATE TABLE file(data REFERENCES p); $row",
    'a trigger that reads it':
        '$log; CREATE TRIGGER a AFTER UPDATE ON file BEGIN INSERT INTO log VALUES (new.data); END',
    'a trigger that reads it through others':
        '$log; CREATE VIEW w AS SELECT * FROM file; CREATE TABLE z(v, n); '
        'CREATE TRIGGER a AFTER UPDATE ON file BEGIN INSERT INTO log VALUES (1); END; '
        'CREATE TRIGGER b AFTER INSERT ON log BEGIN INSERT INTO z SELECT * FROM w; END',
    for (final join in [
      'file JOIN copy USING (data)',
      'copy NATURAL JOIN file',
      'pairs',
    ])
      'a trigger that reads it in `$join`':
          '$log; CREATE TABLE copy(data); CREATE VIEW pairs AS SELECT n FROM file JOIN copy USING (data); '
          "INSERT INTO copy VALUES (x'$hex'); "
          'CREATE TRIGGER a AFTER UPDATE ON file BEGIN INSERT INTO log SELECT count(*) FROM $join; END',
    'a trigger that reads it as external content, under another name':
        '$log; CREATE VIEW w AS SELECT rowid AS id, data AS body FROM file; '
        'CREATE VIRTUAL TABLE f USING fts5(body, content = w, content_rowid = id); '
        'CREATE TRIGGER a AFTER UPDATE ON file BEGIN INSERT INTO log SELECT body FROM f; END',
    'a trigger that indexes it as external content, with no list of columns':
        '$log; CREATE VIRTUAL TABLE f USING fts4(content=file); '
        "CREATE TRIGGER a AFTER UPDATE ON file BEGIN INSERT INTO f(f) VALUES ('rebuild'); END",
    'a trigger that copies the table':
        '$log; CREATE TABLE z(data, n); CREATE TRIGGER a AFTER UPDATE ON file BEGIN INSERT INTO z SELECT * FROM file; END',
    'a trigger that reads it as external content':
        '$log; CREATE VIRTUAL TABLE f USING fts5(data, content = file); '
        'CREATE TRIGGER a AFTER UPDATE ON file BEGIN INSERT INTO log SELECT data FROM f; END',
    'a trigger that stamps the row':
        '$log; CREATE TRIGGER a AFTER UPDATE ON file BEGIN UPDATE file SET n = 5; INSERT INTO log VALUES (1); END',
    'a trigger that sets it':
        "$log; CREATE TRIGGER a AFTER UPDATE ON file BEGIN UPDATE file SET data = 'mine'; END",
    'a trigger that moves the row':
        '$log; CREATE TRIGGER a AFTER UPDATE ON file BEGIN UPDATE file SET rowid = 5; INSERT INTO log VALUES (1); END',
    'a trigger that skips it':
        '$log; CREATE TRIGGER a BEFORE UPDATE ON file BEGIN INSERT INTO log VALUES (1); SELECT raise(IGNORE); END',
    'a trigger that replaces the row':
        '$log; CREATE TRIGGER a AFTER UPDATE ON file BEGIN REPLACE INTO file VALUES (zeroblob(29), 1); '
        'UPDATE OR REPLACE file SET rowid = 1 WHERE rowid = 2 AND new.n IS NULL; END',
    'a trigger on that column':
        '$log; CREATE TRIGGER a AFTER UPDATE OF data ON file BEGIN INSERT INTO log VALUES (1); END',
    'a TEMP trigger':
        '$log; CREATE TEMP TRIGGER a AFTER UPDATE ON file BEGIN INSERT INTO log VALUES (1); END',
    'a TEMP trigger that reads it after another':
        '$log; CREATE TABLE z(v); CREATE TRIGGER a AFTER UPDATE ON file BEGIN INSERT INTO log VALUES (1); END; '
        'CREATE TEMP TRIGGER b AFTER INSERT ON log BEGIN INSERT INTO z SELECT data FROM file; END',
    'a trigger that looks for a row by IN':
        'CREATE TABLE file(data); CREATE TABLE log(v); $row; CREATE TABLE copy(v); '
        "INSERT INTO copy VALUES (x'$hex'); "
        'CREATE TRIGGER a AFTER UPDATE ON file BEGIN INSERT INTO log SELECT v IN file FROM copy; END',
    'a trigger that refuses':
        "$log; CREATE TRIGGER a AFTER UPDATE ON file BEGIN SELECT raise(ROLLBACK, 'no'); END",
  }.entries) {
    test('it is as an UPDATE with $name', () => _expectLikeUpdate(schema));
  }
}

void _testBadInput() {
  test('a bad place is named, and changes nothing', () async {
    final db = await openTemp(
      schema:
          '$_files; CREATE VIEW seen AS SELECT * FROM file; CREATE VIRTUAL TABLE f USING fts5(data); '
          'CREATE TABLE keyed(data PRIMARY KEY) WITHOUT ROWID; CREATE TABLE bare(v)',
    );
    for (final (table, rowid, refusal) in [
      ('absent', 1, throwsSaying<SqlException>('no such table: absent')),
      ('bare', 1, throwsSaying<SqlException>('no such column: bare.data')),
      ('file', -3, throwsSaying<ArgumentError>('no row with the rowid -3')),
      ('seen', 1, throwsSaying<ArgumentError>('is a view')),
      ('f', 1, throwsSaying<ArgumentError>('is a virtual table')),
      ('keyed', 1, throwsSaying<ArgumentError>('WITHOUT ROWID')),
      ('a\u0000', 1, throwsSaying<ArgumentError>('U+0000')),
    ]) {
      await expectLater(db.take(rowid, table), refusal);
      await expectLater(db.put(_big, rowid, table), refusal);
      await expectLater(db.put(Uint8List(1), rowid, table), refusal);
    }
    await expectLater(db.take(2), throwsSaying<StateError>('holds null'));
    await expectLater(
      db.readBlob('file', 'id', 1).first,
      throwsSaying<StateError>('holds a number'),
    );
    for (final (start, end) in [(3, null), (0, 3), (-1, null), (2, 1)]) {
      await expectLater(
        db.readBlob('file', 'data', 1, start: start, end: end).first,
        throwsArgumentError,
      );
    }
    expect(await db.take(), [1, 2]);
  });

  test('a bad stream changes nothing, and its transaction goes on', () async {
    final db = await openTemp(schema: _files);
    await db.transaction((tx) async {
      for (final bytes in [_big, noise(10)]) {
        Future<void> write(Stream<List<int>> stream, int length) =>
            tx.writeBlob('file', 'data', 1, stream, length: length);
        final length = bytes.length;
        await expectLater(
          write(chunked(bytes), length + 1),
          throwsSaying<ArgumentError>('fewer'),
        );
        await expectLater(
          write(chunked(bytes), length - 1),
          throwsSaying<ArgumentError>('more bytes'),
        );
        await expectLater(write(chunked(bytes), -1), throwsArgumentError);
        await expectLater(
          write(chunked(bytes), 1 << 31),
          throwsSaying<SqlException>('too big'),
        );
        await expectLater(
          write(failingHalfway(bytes), length),
          throwsA(isA<FormatException>()),
        );
      }
      await tx.execute('DELETE FROM file WHERE id = 2');
    });
    expect(await db.column('SELECT data FROM file'), [
      [1, 2],
    ]);
  });

  test('a full database changes nothing', () async {
    final db = await openTemp(schema: '$_files; PRAGMA max_page_count = 50');
    await expectLater(db.put(_big), throwsSqlError(Code.full));
    await db.transaction((tx) async {
      await tx.put(Uint8List(3), 2);
      await expectLater(tx.put(_big), throwsSqlError(Code.full));
    });
    expect(await db.column('SELECT data FROM file'), [
      [1, 2],
      [0, 0, 0],
    ]);
    expect(await db.column('PRAGMA integrity_check'), ['ok']);
  });

  test('a handle that is read-only or closed refuses', () async {
    final path = tempPath();
    await openTemp(path: path, schema: _files);
    final db = await closedAtEnd(Database.open(path, readOnly: true));
    for (final bytes in [_big, Uint8List(1)]) {
      await expectLater(db.put(bytes), throwsSqlError(Code.readOnly));
    }
    expect(await db.take(), [1, 2]);
    await db.close();
    await expectLater(db.put(_big), throwsClosed);
    await expectLater(db.take(), throwsClosed);
  });
}

void _testCompany() {
  test('a stream that stalls holds up no write, and a limit ends it', () async {
    final db = await openTemp(schema: _files);
    final (abort, cancelled) = (Completer<void>(), Completer<void>());
    final bytes = StreamController<List<int>>(onCancel: cancelled.complete)
      ..add(_big);
    final failed = errorOf(
      db
          .limited(abortTrigger: abort.future)
          .writeBlob('file', 'data', 1, bytes.stream, length: 2 * large),
    );
    await db.execute('DELETE FROM file WHERE id = 2');
    abort.complete();
    expect(await failed, isA<QueryCancelledException>());
    await cancelled.future;
    expect(await db.take(), [1, 2]);
  });

  test('the stream may use the database, and a close waits for it', () async {
    final path = tempPath();
    final db = await openTemp(path: path, schema: _files);
    final bytes = pausingHalfway(
      _big,
      () => db.execute('UPDATE file SET seen = 1'),
    );
    await db.writeBlob('file', 'data', 1, bytes, length: large);
    await db.transaction((tx) async {
      await tx.writeBlob(
        'file',
        'data',
        1,
        tx.readBlob('file', 'data', 1, start: 1),
        length: large - 1,
      );
      await db.writeBlob(
        'file',
        'data',
        2,
        db.readBlob('file', 'data', 1),
        length: large - 1,
      );
    });
    final written = db.put(_big);
    await db.close();
    await written;
    expect(await (await openAt(path)).column('SELECT data FROM file'), [
      isBytes(_big),
      isBytes(_big.sublist(1)),
    ]);
  });

  test('it ends with its transaction, awaited or not', () async {
    final db = await openTemp(schema: _files);
    await db.transaction((tx) async => tx.put(_big, 2).ignore());
    expect(await db.take(2), isBytes(_big));
    await db.transaction((tx) async {
      late Future<Object> failed;
      await errorOf(
        tx.transaction((inner) async {
          await inner.put(noise(large, 2), 2);
          failed = errorOf(inner.put(_big));
          throw const FormatException();
        }),
      );
      expect(await failed, isA<StateError>());
    });
    expect(await db.column('SELECT data FROM file'), [
      [1, 2],
      isBytes(_big),
    ]);
  });

  test('a listener reads one snapshot, at its pace', () async {
    final db = await openTemp(schema: _files);
    await db.put(_big);
    final chunks = StreamIterator(db.readBlob('file', 'data', 1));
    final read = BytesBuilder();
    for (var seed = 2; await chunks.moveNext(); seed++) {
      read.add(chunks.current);
      await db.put(noise(9, seed));
    }
    expect(read.takeBytes(), isBytes(_big));
    await db.put(_big);
    await db.readBlob('file', 'data', 1).first;
    await db.checkpoint();
  });

  test(
    "in a transaction, only a change of the blob's row ends a read",
    () async {
      final db = await openTemp(schema: _files);
      await db.put(_big);
      await db.transaction((tx) async {
        final read = BytesBuilder();
        await for (final chunk in tx.readBlob('file', 'data', 1)) {
          read.add(chunk);
          await tx.execute('INSERT INTO file(data) VALUES (zeroblob(3000))');
        }
        expect(read.takeBytes(), isBytes(_big));
        final rewriting = tx
            .readBlob('file', 'data', 1)
            .asyncMap((_) => tx.put(noise(large, 2)));
        await expectLater(
          rewriting.drain<void>(),
          throwsSaying<StateError>('row changed'),
        );
      });
    },
  );

  test('a cursor of the transaction outlasts it, under a trigger', () async {
    final db = await openTemp(
      schema:
          '$_files; CREATE TRIGGER a AFTER UPDATE OF data ON file BEGIN UPDATE file SET seen = 0; END',
    );
    await db.transaction((tx) async {
      const sql = 'SELECT 1 FROM file UNION ALL SELECT 2 FROM sqlite_schema';
      await for (final _ in tx.selectChunks(sql, [], 1)) {
        await tx.put(_big);
      }
      await tx.execute('UPDATE file SET seen = 5');
      await tx.execute('UPDATE file SET data = 1 WHERE id = 2');
    });
    expect(await db.column('SELECT seen FROM file'), [0, 0]);
  });

  test('it wakes what reads the column, and nothing else', () async {
    final db = await openTemp(schema: _files);
    await db.follow("SELECT seen FROM file WHERE name = 'one'");
    final changes = Recorder(db.changes);
    expect(await db.runsCausedBy(() => db.put(_big)), 0);
    expect(await changes.next(), {'file'});
    final other = noise(large, 2);
    final values = await db.follow(
      'SELECT substr(data, -2) FROM file WHERE id = 1',
    );
    final matches = await db.follow('SELECT id FROM file WHERE data = ?', [
      other,
    ]);
    final watched = Recorder(db.watch((snapshot) => snapshot.take()));
    await watched.reaches(isBytes(_big));
    await db.put(other);
    await values.reaches([other.sublist(large - 2)]);
    await matches.reaches([1]);
    await watched.reaches(isBytes(other));
    await matches.subscription.cancel();
    expect(await db.runsCausedBy(() => db.put(_big, 2)), 0);
  });

  test('streams follow the small columns of large rows', () async {
    final db = await openTemp(
      schema: '''
      CREATE TABLE a(id INTEGER PRIMARY KEY, big, k REAL, name, tail);
      CREATE TABLE b(big, id PRIMARY KEY, k REAL, name, tail) WITHOUT ROWID''',
    );
    for (final table in ['a', 'b']) {
      final streams = [
        for (final filter in [
          'k = 2',
          "name = 'x'",
          'tail = zeroblob(3)',
          "name = ''",
        ])
          await Checked.start(
            db,
            'SELECT id, k, name FROM $table WHERE $filter',
          ),
      ];
      for (final script in [
        "INSERT INTO $table(id, big, k, name, tail) VALUES (1, randomblob(50000), 2, 'x', zeroblob(3))",
        "INSERT INTO $table(id, big, k, name, tail) VALUES (2, randomblob(50000), 3, '', zeroblob(9000))",
        'UPDATE $table SET k = 5 - k',
        "UPDATE $table SET name = iif(name = '', 'x', '')",
        'DELETE FROM $table WHERE id = 1',
        'DELETE FROM $table WHERE id = 2',
      ]) {
        await db.executeScript(script);
        for (final stream in streams) {
          await stream.after('');
        }
      }
    }
  });
}

void main() {
  _testValues();
  _testSchemas();
  _testBadInput();
  _testCompany();
}
