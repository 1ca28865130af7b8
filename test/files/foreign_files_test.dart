import 'dart:convert';
import 'dart:io';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'helpers.dart';

const String _text = 'Żółw 数据 🙂';

const String _script =
    '''
CREATE TABLE notes(id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT, data);
CREATE TABLE tags(note REFERENCES notes, tag, PRIMARY KEY (note, tag)) WITHOUT ROWID;
CREATE VIRTUAL TABLE search USING fts5(body, content = notes, content_rowid = id);
CREATE VIRTUAL TABLE words USING fts5(body);
CREATE VIRTUAL TABLE boxes USING rtree(id, x0, x1);
CREATE TRIGGER indexed AFTER INSERT ON notes BEGIN
  INSERT INTO search(rowid, body) VALUES (new.id, new.body);
  INSERT INTO words VALUES (new.body);
END;
INSERT INTO notes VALUES (1, '$_text kiwi', x'00ff'), (7, 'two
lines; -- it''s /* text', 0.1);
INSERT INTO tags VALUES (7, 'a');
INSERT INTO boxes VALUES (1, 0, 2);
ANALYZE;
''';

Future<List<Object?>> _contents(Database db) async => [
  for (final sql in [
    'SELECT * FROM notes',
    'SELECT * FROM tags, boxes, sqlite_sequence',
    "SELECT rowid, * FROM search('kiwi')",
    "SELECT rowid, * FROM words('lines')",
    'PRAGMA integrity_check',
  ])
    await db.select(sql),
];

Future<List<Object?>> _contentsAfter(String script) async =>
    await _contents(await openTemp(schema: script));

void main() {
  const bom = '\uFEFF';
  final savedAs = <String, String Function(String)>{
    'a BOM and CRLF': (s) => bom + s.replaceAll('\n', '\r\n'),
    'a BOM in the middle, from joined files': (s) =>
        s.replaceAll(';\nCREATE', ';\n${bom}CREATE'),
    'comments and blank lines': (s) =>
        "-- it's; a\n\n${s.replaceAll(';\n', "; /* ; ' */ -- ;\n\t\n")}-- end",
    'no last semicolon': (s) => s.substring(0, s.lastIndexOf(';')),
    'doubled semicolons': (s) => s.replaceAll('END;', 'END;;\n;'),
    'an unfinished last comment': (s) => '$s/* to do',
  };
  savedAs.forEach((name, save) {
    test('a script with $name equals the clean one', () async {
      expect(
        await _contentsAfter(save(_script)),
        await _contentsAfter(_script),
      );
    });
  });

  test("a script with a shell's command names the line", () async {
    final db = await openTemp();
    await expectLater(
      db.executeScript('SELECT 1;\r\n\r\n.mode csv\r\n'),
      throwsSaying<SqlException>('line 3'),
    );
  });

  group("the sqlite3 shell's", skip: withoutSqliteShell, () {
    test('.dump with FTS5 and R-Tree tables restores in every way', () async {
      final path = tempPath();
      await sqliteShell(path, _script);
      final dump = (await sqliteShell(path, '.dump')).join('\n');
      final expected = await _contentsAfter(_script);
      final (alone, nested) = (
        await openAt(tempPath()),
        await openAt(tempPath()),
      );
      await onReaders(alone, 'SELECT count(*) FROM sqlite_schema');
      await alone.executeScript(bom + dump.replaceAll('\n', '\r\n'));
      await nested.transaction((tx) => tx.executeScript(dump));
      final migrated = await closedAtEnd(
        Database.open(tempPath(), migrations: [Migration.sql(dump)]),
      );
      for (final db in [alone, nested, migrated]) {
        expect(await _contents(db), expected);
        final found = await db.follow("SELECT rowid FROM search('fig')");
        await db.execute("INSERT INTO notes(body) VALUES ('fig')");
        await found.reaches([8]);
      }
    });

    for (final settings in [
      ["encoding = 'UTF-16le'"],
      ["encoding = 'UTF-16be'", 'page_size = 1024', 'journal_mode = WAL'],
      ['page_size = 512', 'journal_mode = PERSIST'],
      ['page_size = 8192', 'auto_vacuum = FULL', 'journal_mode = TRUNCATE'],
      ['page_size = 65536', 'auto_vacuum = INCREMENTAL'],
    ]) {
      test(
        'file with ${settings.join(', ')} is read, copied and rekeyed',
        () async {
          final path = tempPath();
          final pragmas = settings.map((setting) => 'PRAGMA $setting;').join();
          await sqliteShell(
            path,
            '$pragmas $_script CREATE TABLE t(v); ${fill(20)}',
          );
          final expected = await _contentsAfter(_script);
          final bytes = File(path).readAsBytesSync();
          Future<void> check(Database db, Encryption? encryption) async {
            expect(await _contents(db), expected);
            expect(
              jsonDecode(
                utf8.decode(
                  await db.selectBytes(
                    'SELECT body FROM notes WHERE body = ?',
                    ['$_text kiwi'],
                  ),
                ),
              ),
              [
                {'body': '$_text kiwi'},
              ],
            );
            final copy = tempPath();
            await db.backup(copy);
            expect(await _contents(await openAt(copy, encryption)), expected);
          }

          final reader = await closedAtEnd(Database.open(path, readOnly: true));
          await check(reader, null);
          await reader.close();
          expect(File(path).readAsBytesSync(), bytes);
          final db = await openAt(path);
          for (final key in [chaChaKey, sqlCipherKey, null]) {
            await db.rekey(key);
            await check(db, key);
          }
          await db.close();
          expect(await sqliteShell(path, 'PRAGMA integrity_check'), ['ok']);

          final direct = await openAt(
            (File(tempPath())..writeAsBytesSync(bytes)).path,
          );
          await direct.rekey(sqlCipherKey);
          await check(direct, sqlCipherKey);
        },
      );
    }

    test('crash in a transaction is rolled back', () async {
      final path = tempPath();
      await sqliteShell(path, 'CREATE TABLE t(v); ${fill(20)}');
      await (await holdInShell(
        path,
        'PRAGMA cache_size = 5; BEGIN; DELETE FROM t; ${fill(500)}',
      )).kill();
      await expectLater(
        Database.open(path, readOnly: true),
        throwsSaying<SqlException>('without readOnly'),
      );
      await expectWholeFile(path);
      expect(await namesBeside(path), ['a.db']);
    });
  });
}
