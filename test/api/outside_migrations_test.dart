import 'dart:async';
import 'dart:io';
import 'dart:isolate';

import 'package:livelite/livelite.dart';

import '../files/helpers.dart';
import '../support/support.dart';

Future<Database> _open(String path, List<Migration> migrations) =>
    closedAtEnd(Database.open(path, migrations: migrations));

final Migration _create = Migration.sql('CREATE TABLE t(v)');

/// Copies the rows of the file [source], and calls [halfway] before it detaches that.
Migration _import(String source, [Future<void> Function()? halfway]) =>
    Migration.outsideTransaction((db) async {
      await db.execute('ATTACH ? AS old', [source]);
      await db.execute('INSERT INTO t SELECT * FROM old.t');
      await halfway?.call();
      await db.execute('DETACH old');
    });

Future<Object?> _countAfterImports(String path, String source) async {
  final steps = [
    _create,
    _import(source),
    Migration.sql(fill(1)),
    _import(source),
  ];
  final db = await Database.open(path, migrations: steps);
  return await db.scalar('SELECT count(*) FROM t').whenComplete(db.close);
}

Future<Object?> _countInIsolate(String path, String source) =>
    elsewhere(() => _countAfterImports(path, source));

Future<void> _hangInStep(Database db, SendPort host) async {
  final path =
      (await db.select('PRAGMA database_list')).first['file']! as String;
  final hanging = Migration.outsideTransaction((db) async {
    await db.execute("INSERT INTO t VALUES ('cut short')");
    host.send('running');
    await ReceivePort().first;
  });
  await Database.open(path, migrations: [_create, hanging]);
}

void main() {
  test('a step that needs no transaction names the way out', () async {
    final source = await filledFile();
    for (final script in [
      'VACUUM',
      'PRAGMA synchronous = OFF',
      "ATTACH '$source' AS old; CREATE TABLE t AS SELECT * FROM old.t; DETACH old",
    ]) {
      await expectLater(
        _open(tempPath(), [Migration.sql(script)]),
        throwsSaying<MigrationException>('Migration.outsideTransaction'),
      );
      await _open(tempPath(), [
        Migration.outsideTransaction((db) => db.executeScript(script)),
      ]);
    }
    await expectLater(
      _open(tempPath(), [Migration.sql('BEGIN; BEGIN')]),
      throwsA(
        isA<MigrationException>().having(
          (e) => e.message,
          'message',
          isNot(contains('outside')),
        ),
      ),
    );
  });

  test('VACUUM runs once, between other steps, and leaves no file', () async {
    var runs = 0;
    final steps = [
      Migration.sql('CREATE TABLE t(v); ${fill(500)}; DELETE FROM t'),
      Migration.outsideTransaction((db) async {
        runs++;
        expect(await db.scalar('PRAGMA foreign_keys'), 1);
        await db.execute('VACUUM');
      }),
      Migration.sql('INSERT INTO t VALUES (3)'),
    ];
    final file = tempPath();
    for (final path in [file, file, ':memory:']) {
      final db = await _open(path, steps);
      expect(await db.scalar('PRAGMA user_version'), 3);
      expect(await db.scalar('PRAGMA page_count'), 2);
      expect(await db.stored(), [3]);
      await db.close();
    }
    expect(runs, 2);
    expect(await namesBeside(file), ['a.db']);
  });

  test('a step that fails keeps its commits, and runs again', () async {
    final (path, source) = (tempPath(), await filledFile());
    final other = await _open(path, [_create]);
    final mine = Exception('from the step');
    await expectLater(
      _open(path, [_create, _import(source, () => throw mine)]),
      throwsA(
        isA<MigrationException>()
            .having((e) => e.version, 'version', 2)
            .having((e) => e.cause, 'cause', same(mine))
            .saying('runs again'),
      ),
    );
    expect(await other.scalar('PRAGMA user_version'), 1);
    await (await _open(path, [_create, _import(source)])).close();
    await expectWhole(other, 40);
    await other.close();
    expect(await namesBeside(path), ['a.db']);
  });

  test('a step whose isolate is killed is taken over', () async {
    final path = tempPath();
    final guest = await Guest.spawn(path, _hangInStep);
    await guest.messages.reaches('running');
    final opening = _open(path, [
      _create,
      Migration.outsideTransaction(
        (db) => db.execute("INSERT INTO t VALUES ('whole')"),
      ),
    ]);
    await guest.kill();
    expect(await (await opening).stored(), ['cut short', 'whole']);
  });

  test('isolates that open together run each step once', () async {
    final source = await filledFile();
    for (var round = 0; round < 5; round++) {
      final path = tempPath();
      final counts = await [
        for (var i = 0; i < 2; i++) ...[
          _countInIsolate(path, source),
          _countAfterImports(path, source),
        ],
      ].wait;
      expect(counts, everyElement(41));
      expect(await namesBeside(path), ['a.db']);
    }
  });

  test(
    "a step waits for another process's",
    skip: withoutSqliteShell,
    () async {
      final path = tempPath();
      final shell = await holdInShell(
        '$path-livelite-migration',
        'PRAGMA journal_mode = WAL; CREATE TABLE t(v); BEGIN IMMEDIATE',
      );
      var runs = 0;
      final steps = [Migration.outsideTransaction((_) async => runs++)];
      await expectLater(
        Database.open(path, migrations: steps, busyTimeout: Duration.zero),
        throwsA(
          isA<MigrationException>().having(
            (e) => e.cause,
            'cause',
            isSqlError(Code.busy),
          ),
        ),
      );
      expect(runs, 0);
      await shell.kill();
      await Database.delete(path);
      expect(File(path).parent.listSync(), isEmpty);
      await _open(path, steps);
      expect(runs, 1);
    },
  );

  test('a read-only handle does not start a step', () async {
    final path = await filledFile();
    var runs = 0;
    await expectLater(
      Database.open(
        path,
        readOnly: true,
        migrations: [Migration.outsideTransaction((_) async => runs++)],
      ),
      throwsSaying<MigrationException>('readOnly'),
    );
    expect(runs, 0);
  });
}
