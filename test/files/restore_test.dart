import 'dart:async';
import 'dart:io';
import 'dart:isolate';

import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import '../live/patched.dart';
import '../support/support.dart';
import 'helpers.dart';
import 'transfers.dart';

const _count = 'SELECT count(*) FROM t';

final _migrations = [
  Migration.sql(filled(20)),
  Migration.sql('ALTER TABLE t ADD COLUMN seen DEFAULT 5'),
  Migration.outsideTransaction((db) => db.execute('VACUUM')),
];

Future<Database> _openMigrated(String path, [List<Migration>? migrations]) =>
    closedAtEnd(Database.open(path, migrations: migrations ?? _migrations));

Future<void> _followCount(Database db, SendPort host) async {
  db.stream(_count).listen((rows) => host.send(rows.first.at(0)));
}

void _testFormats() {
  for (final MapEntry(key: name, value: own) in everyFormat.entries) {
    test('a $name database takes every format, and keeps its key', () async {
      final path = tempPath();
      final db = await openFilled(path, own);
      var rows = 20;
      for (final key in everyFormat.values) {
        final file = await fileOf(filled(++rows), encryption: key);
        await db.restore(chunked(file), encryption: key);
        expect(await onEveryConnection(db, _count), everyElement(rows));
      }
      await db.close();
      expect(await showsMarker(path), own == null);
      expect(await namesBeside(path), ['a.db']);
      await expectWholeFile(path, own, rows);
    });
  }

  for (final (name, key) in [('plain', null), ('encrypted', chaChaKey)]) {
    test('any page size fits any other, $name', () async {
      for (final (own, given) in [(4096, 512), (1024, 65536), (8192, 4096)]) {
        final db = await closedAtEnd(
          Database.open(
            tempPath(),
            encryption: key,
            setup: ['PRAGMA page_size = $own'],
          ),
        );
        final setup = [
          'PRAGMA page_size = $given',
          'PRAGMA auto_vacuum = FULL',
        ];
        final file = await fileOf(filled(300), encryption: key, setup: setup);
        await db.restore(chunked(file), encryption: key);
        expect(await db.scalar('PRAGMA page_size'), own);
        expect(await db.scalar('PRAGMA journal_mode'), 'wal');
        await db.execute('DELETE FROM t WHERE rowid > 100');
        await expectWhole(db, 100);
      }
    });

    // Apple's SQLite reserves 12 bytes of each page.
    test('any number of reserved bytes fits any other, $name', () async {
      final db = await openFilled(tempPath(), key);
      for (final reserved in [12, 0, 200, 32]) {
        final empty = await fileOf('PRAGMA user_version = 0');
        empty[20] = reserved;
        // Where the cells of the first page begin.
        empty.buffer.asByteData().setUint16(105, 4096 - reserved);
        final path = await saved(empty);
        await (await openTemp(path: path, schema: filled(300))).close();
        final file = await readFile(path);
        expect(file[20], reserved);
        await db.restore(chunked(file));
        await db.execute(fill(50));
        expect(await onEveryConnection(db, _count), everyElement(350));
        await expectWhole(db, 350);
      }
    });

    test('a bad file changes nothing, $name', () async {
      final temporaryFiles = watchTemporaryFiles();
      final path = tempPath();
      final db = await openFilled(path, key);
      final counts = await db.follow(_count);
      final sound = await fileOf(filled(400), encryption: key);
      final cases = spoilt(sound, isPlain: key == null);
      for (final MapEntry(key: name, value: (file, words)) in cases.entries) {
        final error = await errorOf(db.restore(chunked(file), encryption: key));
        expect(error, isA<SqlException>().saying(words), reason: name);
        expect('$error', isNot(contains('livelite-memory')));
      }
      await expectLater(
        db.restore(chunked(sound), encryption: sqlCipherKey),
        throwsSaying<SqlException>('key or cipher is wrong'),
      );
      await expectLater(
        db.restore(failingHalfway(sound), encryption: key),
        throwsSaying<FormatException>('the download broke'),
      );
      await db.settled();
      expect(counts.values, [
        [20],
      ]);
      await expectWhole(db);
      expect(await namesBeside(path), namesWhileOpen);
      expect(temporaryFiles(), isEmpty);
    });

    test('it mends a damaged database, $name', () async {
      final sound = await fileOf(filled(100), encryption: key);
      final path = await saved([...sound]..fillRange(20000, 60000, 7));
      final db = await openAt(path, key);
      await expectLater(db.stored(), throwsSqlError(Code.corrupt));
      await db.restore(chunked(sound), encryption: key);
      await expectWhole(db, 100);
    });
  }

  test('an encrypted file needs its key', () async {
    final db = await openFilled(tempPath(), chaChaKey);
    for (final key in [chaChaKey, ...saltedKeys.values]) {
      await expectLater(
        db.restore(chunked(await fileOf(filled(1), encryption: key))),
        throwsSaying<SqlException>('needs its key in `encryption`'),
      );
    }
  });

  test('another text encoding is refused', () async {
    final db = await openFilled(tempPath());
    final file = await fileOf(
      filled(1),
      setup: ["PRAGMA encoding = 'UTF-16le'"],
    );
    await expectLater(
      db.restore(chunked(file)),
      throwsSaying<SqlException>('UTF-16le'),
    );
    await expectWhole(db);
  });

  test('a broken CHECK or a missing tokenizer is no damage', () async {
    final db = await openFilled(':memory:');
    final file = await fileOf("""
      ${filled(3)}; CREATE TABLE c(v CHECK (v > 0));
      PRAGMA ignore_check_constraints = ON; INSERT INTO c VALUES (0);
      CREATE VIRTUAL TABLE f USING fts4(v, tokenize=porter);
      CREATE VIRTUAL TABLE g USING fts5(v, tokenize=porter);
      INSERT INTO f VALUES ('a'); INSERT INTO g VALUES ('a');
      PRAGMA writable_schema = ON;
      UPDATE sqlite_schema SET sql = replace(sql, 'porter', 'absent')""");
    await db.restore(chunked(file));
    await db.executeScript('DROP TABLE f; DROP TABLE g');
    expect(await db.column('SELECT v FROM c'), [0]);
  });

  test("indexes come to the database's locale", () async {
    const schema = """
      CREATE TABLE android_metadata(locale TEXT); INSERT INTO android_metadata VALUES ('sv');
      CREATE TABLE t(v); CREATE INDEX by_name ON t(v COLLATE LOCALIZED);
      INSERT INTO t VALUES ('zon'), ('äng'), ('bok')""";
    const sorted = 'SELECT v FROM t ORDER BY v COLLATE LOCALIZED';
    final file = await fileOf(schema, locale: 'sv');
    for (final (locale, key) in [(null, null), ('de', sqlCipherKey)]) {
      final path = tempPath();
      final db = await closedAtEnd(
        Database.open(path, locale: locale, encryption: key),
      );
      await db.restore(chunked(file));
      expect(await db.column(sorted), ['äng', 'bok', 'zon']);
      await db.close();
      await expectWholeFile(path, key, 3);
    }
  });

  test('plain data is never on the disk', skip: withoutLinux, () async {
    final temporaryFiles = watchTemporaryFiles();
    final path = tempPath();
    var looks = 0;
    Future<void> look([Object? _]) async {
      expect(
        await Future.wait(temporaryFiles().map(showsMarker)),
        allOf([isNotEmpty, everyElement(false)]),
      );
      expect(await namesBeside(path), namesWhileOpen);
      looks++;
    }

    await (await openAt(path, chaChaKey)).execute('PRAGMA user_version = 1');
    final db = await closedAtEnd(
      Database.open(path, encryption: chaChaKey, migrations: [Migration(look)]),
    );
    await db.restore(pausingHalfway(await fileOf(filled(1500)), look));
    expect((looks, await showsMarker('$path-wal')), (2, false));
  });
}

void _testMigrations() {
  test('an older file is migrated before anyone sees it', () async {
    final db = await _openMigrated(tempPath());
    final seen = await db.follow('SELECT sum(seen) FROM t');
    await db.restore(
      chunked(await fileOf('${filled(3)}; PRAGMA user_version = 1')),
    );
    await seen.reaches([15]);
    expect(seen.values, [
      [100],
      [15],
    ]);
    expect(await db.scalar('PRAGMA user_version'), 3);
  });

  test('a newer file, or one that fails a step, changes nothing', () async {
    final db = await _openMigrated(tempPath());
    await expectLater(
      db.restore(
        chunked(await fileOf('${filled(3)}; PRAGMA user_version = 4')),
      ),
      throwsSaying<MigrationException>('given file is at version 4'),
    );
    await expectLater(
      db.restore(
        chunked(await fileOf('CREATE TABLE other(v); PRAGMA user_version = 1')),
      ),
      throwsSaying<MigrationException>('Migration 2 failed on the given file'),
    );
    await expectWhole(db);
  });

  test("another app's file changes nothing", () async {
    final db = await openFilled(tempPath());
    await db.execute('PRAGMA application_id = 7');
    Future<void> restore(int id) async => db.restore(
      chunked(await fileOf('${filled(3)}; PRAGMA application_id = $id')),
    );
    await expectLater(restore(99), throwsSaying<SqlException>('is 99, not 7'));
    await expectWhole(db);
    await restore(7);
    await restore(0);
  });

  test('the database serves, and can get a new key, meanwhile', () async {
    final path = tempPath();
    final other = await openFilled(path);
    await other.execute('PRAGMA user_version = 1');
    final db = await _openMigrated(path, [
      Migration((_) async {
        await other.execute('DELETE FROM t');
        await other.rekey(Encryption.sqlCipher3(passphrase));
      }),
    ]);
    await db.restore(chunked(await fileOf(filled(30))));
    await (db.close(), other.close()).wait;
    await expectWholeFile(path, Encryption.sqlCipher3(passphrase), 30);
  });
}

void _testOthers() {
  test('streams, watches and changes carry on', () async {
    final db = await openItems(20000);
    final file = await gather(db.export(encryption: null));
    final items = await Checked.start(db, sortedItems);
    await items.expectPatched('UPDATE item SET v = v + 1 WHERE id = 7');
    await items.after('DELETE FROM item WHERE id > 100');
    final watched = Recorder(
      db.watch((it) => it.scalar('SELECT count(*) FROM item')),
    );
    final changes = Recorder(db.changes);
    await watched.reaches(100);
    await db.restore(chunked(file));
    expect(await changes.next(), {'item'});
    await watched.reaches(20000);
    await db.settled();
    expect(items.results.values.last, hasLength(20000));
    await items.expectPatched('UPDATE item SET v = v + 1 WHERE id = 7');
    expect(await changes.next(), {'item'});
  });

  test('full-text tables, TEMP tables and attachments carry on', () async {
    const schema = 'CREATE VIRTUAL TABLE f USING fts5(v); INSERT INTO f VALUES';
    const found = "SELECT v FROM f WHERE f MATCH 'cat'";
    final db = await openTemp(
      schema: "$schema ('old cat'); CREATE TEMP TABLE mine AS SELECT 1",
    );
    await db.execute('ATTACH ? AS other', [await filledFile()]);
    expect(await onEveryConnection(db, found), everyElement('old cat'));
    await db.restore(
      chunked(await fileOf("CREATE TABLE pad(v); $schema ('new cat')")),
    );
    expect(await onEveryConnection(db, found), everyElement('new cat'));
    await db.execute("INSERT INTO f VALUES ('dog')");
    await expectWhole(db);
    expect(await db.scalar('SELECT * FROM mine'), 1);
  });

  test("another isolate's stream carries on", () async {
    final path = tempPath();
    final db = await openFilled(path);
    final guest = await Guest.spawn(path, _followCount);
    await guest.messages.reaches(20);
    await db.restore(chunked(await fileOf(filled(3))));
    await guest.messages.reaches(3);
  });

  test('another process carries on', skip: withoutSqliteShell, () async {
    final path = tempPath();
    final db = await openFilled(path);
    final shell = await holdInShell(path, 'BEGIN');
    await db.restore(
      chunked(await fileOf('CREATE TABLE pad(v); ${filled(3)}')),
    );
    shell.process.stdin.writeln('$_count; COMMIT; $_count; ${fill(1)};');
    await shell.quit();
    expect(shell.lines.values, ['ready', '20', '3']);
    await expectWhole(db, 4);
  });

  test(
    "another process's transaction is waited for",
    skip: withoutSqliteShell,
    () async {
      final path = await filledFile();
      final db = await closedAtEnd(
        Database.open(
          path,
          durability: Durability.normal,
          busyTimeout: const Duration(milliseconds: 20),
        ),
      );
      final file = await fileOf(filled(3));
      final shell = await holdInShell(path, 'BEGIN IMMEDIATE');
      await expectLater(db.restore(chunked(file)), throwsSqlError(Code.busy));
      await shell.quit();
      await expectWhole(db);
      expect(await db.transaction((tx) => tx.scalar('PRAGMA synchronous')), 1);
    },
  );

  test('snapshots and cursors keep the old state', () async {
    final db = await openFilled(tempPath(), null, 300);
    final rows = StreamIterator(db.selectChunks('SELECT v FROM t', [], 100));
    await rows.moveNext();
    await db.readTransaction((snapshot) async {
      await db.restore(chunked(await fileOf(filled(3))));
      await expectWhole(snapshot, 300);
      await expectWhole(db, 3);
    });
    expect(
      [await rows.moveNext(), await rows.moveNext(), await rows.moveNext()],
      [true, true, false],
    );
  });

  test('it waits for transactions, and is refused in one', () async {
    final db = await openFilled(tempPath());
    final file = await fileOf(filled(3));
    await db.transaction(
      (_) => expectLater(
        db.restore(chunked(file)),
        throwsSaying<StateError>('restore has to wait'),
      ),
    );
    final session = SqlSession(db);
    await session.run('BEGIN IMMEDIATE');
    final restored = db.restore(chunked(file));
    await gather(db.export(encryption: null));
    expect((await session.run('DELETE FROM t')).affectedRows, 20);
    await session.run('COMMIT');
    await restored;
    expect((await session.run(_count)).rows.first.at(0), 3);
  });

  test('it takes its own export, and a close waits for it', () async {
    final path = tempPath();
    final db = await openFilled(path, chaChaKey, 500);
    await db.restore(db.export(encryption: null));
    await expectWhole(db, 500);
    final restored = db.restore(chunked(await fileOf(filled(3))));
    await db.close();
    await restored;
    await expectLater(db.restore(const Stream.empty()), throwsClosed);
    await expectWholeFile(path, chaChaKey, 3);
  });

  test('a read-only handle refuses before it reads', () async {
    final db = await closedAtEnd(
      Database.open(await filledFile(), readOnly: true),
    );
    await expectLater(
      db.restore(StreamController<List<int>>().stream),
      throwsSqlError(Code.readOnly),
    );
  });

  test('PRAGMA query_only refuses it', () async {
    final db = await openFilled(tempPath());
    await db.execute('PRAGMA query_only = ON');
    await expectLater(
      db.restore(chunked(await fileOf(filled(3)))),
      throwsSaying<SqlException>('query_only'),
    );
    await expectWhole(db);
  });

  test('a file that has been moved refuses', skip: withoutLinux, () async {
    final path = tempPath();
    final db = await openFilled(path);
    final file = await fileOf(filled(3));
    File(path).renameSync('$path.moved');
    await expectLater(
      db.restore(chunked(file)),
      throwsSaying<SqlException>('moved'),
    );
  });

  test('the WAL is emptied into the file afterwards', () async {
    final path = tempPath();
    final db = await openFilled(path);
    final file = await fileOf(filled(5000));
    expect(await fileLength(path), lessThan(file.length));
    await db.restore(chunked(file));
    // A checkpoint writes the pages in order, so the last gives the file its length.
    while ((await fileLength(path))! < file.length) {
      await db.refresh();
    }
    final copy = tempPath();
    await copyFile(path, copy);
    await expectWhole(await openAt(copy, null), 5000);
  });
}

void main() {
  _testFormats();
  _testMigrations();
  _testOthers();
}
