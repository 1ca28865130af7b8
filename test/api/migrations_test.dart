import 'dart:io';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

Future<Database> _open(String path, List<Migration> migrations) =>
    closedAtEnd(Database.open(path, migrations: migrations));

/// Creates `t`, then inserts the number of each later step up to [version].
List<Migration> _stepsTo(int version) => [
  Migration.sql('CREATE TABLE t(v)'),
  for (var step = 2; step <= version; step++)
    Migration((tx) async {
      await nextEventLoopTurn();
      await tx.execute('INSERT INTO t VALUES (?)', [step]);
    }),
];

TypeMatcher<MigrationException> _failedAt(int version) =>
    isA<MigrationException>().having((e) => e.version, 'version', version);

Future<List<Object?>> _migrateInIsolate(String path) => elsewhere(() async {
  final db = await Database.open(path, migrations: _stepsTo(4));
  return db.stored().whenComplete(db.close);
});

final _family = Migration.sql('''
  CREATE TABLE parent(id INTEGER PRIMARY KEY);
  CREATE TABLE t(v REFERENCES parent ON DELETE CASCADE);
  INSERT INTO parent VALUES (1), (2);
  INSERT INTO t VALUES (1), (2)''');

void main() {
  test('each step runs once, in order, counted in user_version', () async {
    final path = tempPath();
    for (final version in [2, 2, 4]) {
      final db = await _open(path, _stepsTo(version));
      expect(await db.scalar('PRAGMA user_version'), version);
      expect(await db.stored(), [for (var v = 2; v <= version; v++) v]);
      await db.close();
    }
  });

  test('run in memory too', () async {
    expect(await (await _open(':memory:', _stepsTo(3))).stored(), [2, 3]);
  });

  test('a file that another library versioned carries on', () async {
    final path = tempPath();
    await sqliteShell(path, 'CREATE TABLE t(v); PRAGMA user_version = 2');
    expect(await (await _open(path, _stepsTo(3))).stored(), [3]);
  }, skip: withoutSqliteShell);

  test('rebuilding a parent table keeps its cascading children', () async {
    final db = await _open(tempPath(), [
      _family,
      Migration.sql('''
        CREATE TABLE rebuilt(id INTEGER PRIMARY KEY, name);
        INSERT INTO rebuilt SELECT id, 'x' FROM parent;
        DROP TABLE parent;
        ALTER TABLE rebuilt RENAME TO parent'''),
    ]);
    expect(await db.stored(), [1, 2]);
    await db.execute('DELETE FROM parent WHERE id = 1');
    expect(await db.stored(), [2], reason: 'Foreign keys are on again.');
  });

  test('a step that leaves an orphan fails, and keys stay on', () async {
    final path = tempPath();
    final db = await _open(path, [_family]);
    await expectLater(
      _open(path, [_family, Migration.sql('DELETE FROM parent')]),
      throwsA(_failedAt(2).saying(RegExp('foreign key', caseSensitive: false))),
    );
    await db.execute('DELETE FROM parent WHERE id = 1');
    expect(await db.stored(), [2]);
  });

  test('a step that throws is undone with its version', () async {
    final path = tempPath();
    final mine = Exception('from the step');
    const alter = 'ALTER TABLE t ADD COLUMN w';
    final failing = Migration((tx) async {
      await tx.execute(alter);
      throw mine;
    });
    await expectLater(
      _open(path, [..._stepsTo(2), failing, Migration.sql('DROP TABLE t')]),
      throwsA(_failedAt(3).having((e) => e.cause, 'cause', same(mine))),
    );
    expect(await fileLength('$path-wal'), isNull, reason: 'Nothing is held.');

    final plain = await _open(path, []);
    expect(await plain.scalar('PRAGMA user_version'), 2);
    expect(await plain.select('SELECT * FROM t'), [
      {'v': 2},
    ]);
    final mended = await _open(path, [..._stepsTo(2), Migration.sql(alter)]);
    expect(await mended.select('SELECT * FROM t'), [
      {'v': 2, 'w': null},
    ]);
  });

  test('a script that fails is undone, its own COMMIT included', () async {
    final path = tempPath();
    final script = Migration.sql('BEGIN; CREATE TABLE t(v); COMMIT;\noops');
    await expectLater(
      _open(path, [script]),
      throwsA(
        _failedAt(
          1,
        ).having((e) => e.cause, 'cause', isA<SqlException>()).saying('line 2'),
      ),
    );
    expect(await (await _open(path, _stepsTo(2))).stored(), [2]);
  });

  for (final journal in ['WAL', 'DELETE']) {
    test(
      'a newer file in $journal mode is refused and untouched',
      () async {
        final file = File(tempPath());
        await sqliteShell(
          file.path,
          'PRAGMA journal_mode = $journal; CREATE TABLE t(v); '
          'PRAGMA user_version = 5',
        );
        final before = file.readAsBytesSync();
        await expectLater(_open(file.path, _stepsTo(3)), throwsA(_failedAt(5)));
        expect(file.readAsBytesSync(), before);
        expect(file.parent.listSync(), hasLength(1));
      },
      skip: withoutSqliteShell,
    );
  }

  test('handles and isolates that open together run each step once', () async {
    for (var round = 0; round < 5; round++) {
      final path = tempPath();
      final seen = await Future.wait([
        for (var i = 0; i < 3; i++) _migrateInIsolate(path),
        for (var i = 0; i < 2; i++)
          _open(path, _stepsTo(4)).then((db) => db.stored()),
      ]);
      expect(seen, List.filled(5, [2, 3, 4]));
    }
  });

  test("a later opener's steps wake the first one's streams", () async {
    final path = tempPath();
    final values = await (await _open(
      path,
      _stepsTo(1),
    )).follow('SELECT v FROM t');
    await _open(path, _stepsTo(3));
    await values.passesThrough([
      isEmpty,
      [2],
      [2, 3],
    ]);
  });

  test('a read-only open accepts a current file, not an old one', () async {
    final path = tempPath();
    await (await _open(path, _stepsTo(2))).close();
    Future<Database> openAt(int version) => closedAtEnd(
      Database.open(path, readOnly: true, migrations: _stepsTo(version)),
    );
    await expectLater(openAt(3), throwsA(isA<MigrationException>()));
    expect(await (await openAt(2)).stored(), [2]);
  });
}
