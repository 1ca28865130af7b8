import 'dart:io';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'helpers.dart';

void main() {
  test('each conflicting option is named, and harms nobody', () async {
    final path = tempPath();
    final first = await openFilled(path, chaChaKey);
    for (final (option, open) in <(String, Future<Database> Function())>[
      ('encryption', () => Database.open(path)),
      ('encryption', () => Database.open(path, readOnly: true)),
      ('encryption', () => Database.open(path, encryption: sqlCipherKey)),
      (
        'encryption',
        () => Database.open(path, encryption: Encryption.passphrase('a')),
      ),
      (
        'durability',
        () => Database.open(
          path,
          encryption: chaChaKey,
          durability: Durability.full,
        ),
      ),
      (
        'setup',
        () => Database.open(
          path,
          encryption: chaChaKey,
          setup: ['PRAGMA cache_size = 1'],
        ),
      ),
      (
        'extensions',
        () => Database.open(
          path,
          encryption: chaChaKey,
          extensions: [SqliteExtension.file('a')],
        ),
      ),
    ]) {
      await expectLater(open(), throwsSaying<DatabaseException>('`$option`'));
    }
    await expectWhole(first);
    await first.close();
    expect(await namesBeside(path), ['a.db']);
  });

  test('a later opener may repeat the setup, or leave it out', () async {
    final path = tempPath();
    for (final setup in [
      ['PRAGMA cache_size = 77'],
      ['PRAGMA cache_size = 77'],
      <String>[],
    ]) {
      final db = await closedAtEnd(Database.open(path, setup: setup));
      expect(await db.scalar('PRAGMA cache_size'), 77);
    }
  });

  test('of racing openers with two keys, one key wins', () async {
    final path = tempPath();
    final keys = [for (var i = 0; i < 4; i++) ...ciphers.values];
    final winners = await [
      for (final key in keys)
        openAt(
          path,
          key,
        ).then<Encryption?>((_) => key).onError<SqlException>((_, _) => null),
    ].wait;
    expect(
      winners.nonNulls,
      allOf([hasLength(4), everyElement(same(winners.nonNulls.first))]),
    );
  });

  formats.forEach((name, encryption) {
    test('a read-only opener of a $name file follows a later writer', () async {
      final path = await filledFile(encryption);
      final reader = await closedAtEnd(
        Database.open(path, readOnly: true, encryption: encryption),
      );
      final counts = await reader.follow('SELECT count(*) FROM t');
      final writer = await closedAtEnd(
        Database.open(
          path,
          encryption: encryption,
          durability: Durability.full,
          migrations: [Migration.sql(fill(1))],
        ),
      );
      await counts.reaches([21]);
      expect(await writer.scalar('PRAGMA synchronous'), 2);
      await expectLater(reader.execute(fill(1)), throwsSqlError(Code.readOnly));
      await writer.close();
      await expectWhole(reader, 21);
      await reader.close();
      expect(await namesBeside(path), ['a.db']);
    });
  });

  test(
    'a writer moves a file to WAL under a read-only opener',
    skip: withoutSqliteShell,
    () async {
      final path = tempPath();
      await sqliteShell(path, 'CREATE TABLE t(v); ${fill(20)}');
      final reader = await closedAtEnd(Database.open(path, readOnly: true));
      expect(
        await onReaders(reader, 'PRAGMA journal_mode'),
        everyElement('delete'),
      );
      await (await openAt(path)).execute(fill(1));
      expect(
        await onReaders(reader, 'SELECT count(*) FROM t'),
        everyElement(21),
      );
    },
  );

  test(
    'a symbolic and a hard link lead to the same writer',
    skip: withoutLinux,
    () async {
      final (path, soft, hard) = (tempPath(), tempPath(), tempPath());
      Link(soft).createSync(path);
      final counts = await (await openFilled(
        soft,
      )).follow('SELECT count(*) FROM t');
      Process.runSync('ln', [path, hard]);
      for (final name in [path, hard]) {
        await (await openAt(name)).execute(fill(1));
      }
      await counts.reaches([22]);
    },
  );

  for (final name in [
    'Żółw 数据 #1%?',
    'file:a?mode=memory',
    ':memory:',
    ' a\n"b\\ ',
    'a' * 200,
  ]) {
    test(
      'the file name ${describe(name.length > 99 ? 'a…' : name)} works for every call',
      skip: withoutLinux,
      () async {
        final (path, copy) = (tempPath(name), tempPath(name));
        final db = await openFilled(path);
        await db.rekey(chaChaKey);
        await db.backup(copy);
        await db.close();
        for (final file in [path, copy]) {
          await expectWholeFile(file, chaChaKey);
          expect(File(file).parent.listSync().map((entry) => entry.path), [
            file,
          ]);
          await Database.delete(file);
          expect(File(file).parent.listSync(), isEmpty);
        }
      },
    );
  }

  test(
    'a path that cannot name a database says why',
    skip: withoutLinux,
    () async {
      final file = File(tempPath())..writeAsStringSync('x');
      final loop = Link(tempPath())..createSync('a.db');
      final deep = Directory(tempPath('${'a' * 200}/' * 6))
        ..createSync(recursive: true);
      for (final (path, reason) in [
        (file.path, 'not a database'),
        ('${file.path}/a.db', 'Not a directory'),
        (loop.path, 'symbolic links'),
        (tempPath('a' * 300), 'too long'),
        ('${deep.path}a.db', 'too long'),
        ('${tempPath('absent')}/', 'folder'),
      ]) {
        await expectLater(openAt(path), throwsSaying<SqlException>(reason));
      }
      await expectLater(openAt('a\u0000b'), throwsArgumentError);
      expect(file.readAsStringSync(), 'x');
    },
  );
}
