import 'dart:io';
import 'dart:isolate';
import 'dart:typed_data';

import 'package:sqflite_common_ffi/sqflite_ffi.dart';
import 'package:sqflite_livelite/sqflite_livelite.dart';
import 'package:test/test.dart';

const _schema = 'CREATE TABLE t(id INTEGER PRIMARY KEY, v UNIQUE)';

late Directory _folder;
String _path([String name = 'app.db']) => '${_folder.path}/$name';

Future<Database> _open({String? path, DatabaseFactory? factory}) async {
  final db = await (factory ?? databaseFactoryLivelite).openDatabase(
    path ?? _path(),
    options: OpenDatabaseOptions(
      version: 1,
      onCreate: (db, _) => db.execute(_schema),
    ),
  );
  addTearDown(db.close);
  return db;
}

Future<List<Object?>> _values(DatabaseExecutor db) async => [
  for (final row in await db.query('t', orderBy: 'id')) row['v'],
];

Matcher _fails(bool Function(DatabaseException) test) =>
    throwsA(isA<DatabaseException>().having(test, 'kind', true));

Future<void> _insertElsewhere(String path) => Isolate.run(() async {
  final db = await databaseFactoryLivelite.openDatabase(path);
  await db.insert('t', {'v': 'elsewhere'});
  await db.close();
});

Future<int> _countElsewhere(List<Map<String, Object?>> rows) => Isolate.run(
  () => rows.where((row) => row['v'] == 'row ${row['id']}').length,
);

void main() {
  setUp(() {
    final folder = _folder = Directory.systemTemp.createTempSync('sqflite_');
    addTearDown(() => folder.deleteSync(recursive: true));
  });

  test(
    'upgrades a file of the usual back end, which then opens it again',
    () async {
      final old = await _open(factory: databaseFactoryFfiNoIsolate);
      await old.insert('t', {
        'v': Uint8List.fromList([1, 2]),
      });
      await old.close();
      final db = await databaseFactoryLivelite.openDatabase(
        _path(),
        options: OpenDatabaseOptions(
          version: 2,
          onUpgrade: (db, from, to) => db.insert('t', {'v': '$from to $to'}),
        ),
      );
      await db.close();
      final again = await databaseFactoryFfiNoIsolate.openDatabase(_path());
      addTearDown(again.close);
      expect(await _values(again), [
        [1, 2],
        '1 to 2',
      ]);
      expect(await again.getVersion(), 2);
    },
  );

  test('looks for files where the factory that it replaces has them', () async {
    final ffi = createDatabaseFactoryFfi(noIsolate: true);
    expect(
      await createDatabaseFactoryLivelite().getDatabasesPath(),
      await ffi.getDatabasesPath(),
    );
    await ffi.setDatabasesPath(_path('made/on/demand'));
    databaseFactoryOrNull = ffi;
    addTearDown(() => databaseFactoryOrNull = null);
    await _open(path: 'app.db', factory: createDatabaseFactoryLivelite());
    expect(File(_path('made/on/demand/app.db')).existsSync(), true);
  });

  test(
    'takes 200,000 rows in a batch, and gives them to a query and a cursor',
    () async {
      const count = 200000;
      final db = await _open();
      final batch = db.batch();
      for (var n = 1; n <= count; n++) {
        batch.insert('t', {'v': 'row $n'});
      }
      expect((await batch.commit()).last, count);
      expect(await _countElsewhere(await db.query('t')), count);
      final cursor = await db.queryCursor('t', bufferSize: 1000);
      var sum = 0;
      while (await cursor.moveNext()) {
        if (sum == 0) await db.delete('t');
        sum += cursor.current['id']! as int;
      }
      expect(sum, count * (count + 1) ~/ 2);
    },
  );

  test(
    'a cursor sees its transaction, and takes a statement that writes',
    () async {
      final db = await _open();
      Future<List<Object?>> read(DatabaseExecutor db, String sql) async {
        final cursor = await db.rawQueryCursor(sql, null, bufferSize: 1);
        return [for (; await cursor.moveNext();) cursor.current['v']];
      }

      expect(await read(db, 'INSERT INTO t(v) VALUES (1), (2) RETURNING v'), [
        1,
        2,
      ]);
      await db.transaction((txn) async {
        await txn.insert('t', {'v': 3});
        expect(await read(txn, 'SELECT v FROM t'), [1, 2, 3]);
      });
      await expectLater(
        read(db, 'SELECT v FROM u'),
        _fails((e) => e.isNoSuchTableError('u')),
      );
    },
  );

  test('a batch stops at an error, which names the SQL and no value', () async {
    final db = await _open();
    final batch = db.batch()
      ..rawInsert('INSERT INTO t(v) VALUES (?)', ['secret'])
      ..rawInsert('INSERT INTO t(v) SELECT ?', ['secret'])
      ..insert('t', {'v': 'later'});
    await expectLater(
      batch.apply(),
      _fails(
        (e) =>
            e.getResultCode() == 2067 &&
            '$e'.contains('SELECT ?') &&
            !'$e'.contains('secret'),
      ),
    );
    expect(await _values(db), ['secret']);
    final error = isA<DatabaseException>();
    expect(await batch.commit(continueOnError: true), [error, error, 2]);
  });

  test('continueOnError commits nothing after a rollback', () async {
    final db = await _open();
    final batch = db.batch()
      ..insert('t', {'v': 1})
      ..insert('t', {'v': 1}, conflictAlgorithm: ConflictAlgorithm.rollback)
      ..insert('t', {'v': 2});
    await expectLater(
      batch.commit(continueOnError: true),
      _fails((e) => e.isUniqueConstraintError()),
    );
    expect(await _values(db), isEmpty);
  });

  test(
    'foreign keys start off, and a commit that one fails rolls back',
    () async {
      final db = await _open();
      await db.execute(
        'CREATE TABLE child(parent REFERENCES t DEFERRABLE INITIALLY DEFERRED)',
      );
      await db.insert('child', {'parent': 1});
      await db.execute('PRAGMA foreign_keys = ON');
      await expectLater(
        db.transaction((txn) => txn.insert('child', {'parent': 2})),
        _fails((e) => e.getResultCode() == 787),
      );
      expect(await db.query('child'), [
        {'parent': 1},
      ]);
    },
  );

  test("a transaction that cannot begin leaves the app's own usable", () async {
    final db = await _open();
    await db.execute('BEGIN');
    await db.insert('t', {'v': 1});
    await expectLater(
      db.transaction(_values),
      _fails((e) => '$e'.contains('within a transaction')),
    );
    await db.execute('COMMIT');
    expect(await db.transaction(_values), [1]);
  });

  test('results have the types that sqflite gives', () async {
    final db = await _open();
    await db.insert('t', {'v': double.nan});
    final rows = await db.query('t');
    expect(rows, [
      {'id': 1, 'v': null},
    ]);
    expect(rows.firstWhere((row) => row['id'] == 2, orElse: () => {}), isEmpty);
    expect(
      await db.insert('t', {
        'id': 1,
      }, conflictAlgorithm: ConflictAlgorithm.ignore),
      0,
    );
  });

  test('another isolate waits for a transaction', () async {
    final db = await _open();
    late Future<void> elsewhere;
    await db.transaction((txn) async {
      elsewhere = _insertElsewhere(_path());
      await txn.insert('t', {'v': 'here'});
    });
    await elsewhere;
    expect(await _values(db), ['here', 'elsewhere']);
  });

  test('a key is needed to open the file', () async {
    final factory = createDatabaseFactoryLivelite(
      encryption: Encryption.key(Uint8List(32)),
    );
    await (await _open(factory: factory)).close();
    await expectLater(_open(), _fails((e) => e.isOpenFailedError()));
    expect(await _values(await _open(factory: factory)), isEmpty);
  });

  for (final key in [null, Encryption.key(Uint8List(32))]) {
    group(key == null ? 'bytes' : 'bytes under a key', () => _bytes(key));
  }
}

void _bytes(Encryption? key) {
  final factory = createDatabaseFactoryLivelite(encryption: key);

  Future<Uint8List> bytesWith(String value, DatabaseFactory factory) async {
    final db = await _open(path: _path('$value.db'), factory: factory);
    await db.insert('t', {'v': value});
    return factory.readDatabaseBytes(db.path);
  }

  test('of an open database make a new one, and replace an open one', () async {
    final (own, path) = (await bytesWith('own', factory), _path('new/app.db'));
    expect(String.fromCharCodes(own, 0, 6) == 'SQLite', key == null);
    await factory.writeDatabaseBytes(path, own);
    final db = await _open(path: path, factory: factory);
    expect(await _values(db), ['own']);
    final plain = await bytesWith('plain', databaseFactoryLivelite);
    await factory.writeDatabaseBytes(path, plain);
    expect(await _values(db), ['plain']);
    await factory.writeDatabaseBytes(path, own);
    expect(await _values(db), ['own']);
  });

  test('replace a file that no longer opens', () async {
    File(_path()).writeAsStringSync('torn' * 2000);
    await factory.writeDatabaseBytes(_path(), await bytesWith('a', factory));
    expect(await _values(await _open(factory: factory)), ['a']);
  });

  test('that are no sound database change nothing', () async {
    final bytes = await bytesWith('other', factory);
    final db = await _open(factory: factory);
    await db.insert('t', {'v': 'kept'});
    await db.close();
    for (final bad in [Uint8List(0), Uint8List(9000), bytes.sublist(0, 5000)]) {
      for (final path in [_path(), _path('missing.db')]) {
        await expectLater(
          factory.writeDatabaseBytes(path, bad),
          _fails((e) => {11, 26}.contains(e.getResultCode())),
        );
      }
    }
    expect(await _values(await _open(factory: factory)), ['kept']);
    await expectLater(
      factory.readDatabaseBytes(_path('missing.db')),
      _fails((e) => e.getResultCode() == 14),
    );
    expect(await factory.databaseExists(_path('missing.db')), false);
  });
}
