import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _drop = 'DROP TABLE f';
const _icu = 'fts4(b, tokenize=icu)';
const _tables =
    "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1";

/// A file as another build would leave it, with a table `f` that uses [module].
/// [like] is the module that makes its shadow tables.
Future<String> _fileWith(
  String module, {
  String like = 'fts4(b)',
  String also = '',
}) async {
  final path = tempPath();
  final db = await openTemp(
    path: path,
    schema:
        '''
    CREATE TABLE f_own(b); $also;
    CREATE VIRTUAL TABLE f USING $like;
    PRAGMA writable_schema = ON;
    UPDATE sqlite_schema SET sql = 'CREATE VIRTUAL TABLE f USING $module' WHERE name = 'f' ''',
  );
  await db.close();
  return path;
}

Future<Database> _open(String path) => openTemp(path: path, schema: '');

Future<void> _expectUnusable(WriteContext db) async {
  final refused = throwsSaying<SqlException>('unknown tokenizer: icu');
  await expectLater(db.select('SELECT * FROM f'), refused);
  await expectLater(db.execute("INSERT INTO f VALUES ('a')"), refused);
  await expectLater(db.execute('ALTER TABLE f RENAME TO g'), refused);
  await expectLater(db.execute('CREATE VIRTUAL TABLE g USING $_icu'), refused);
  expect(await db.column(_tables), hasLength(7));
}

void main() {
  for (final (module, like) in [
    ('fts3(b, tokenize icu en_US)', 'fts3(b)'),
    (_icu, 'fts4(b)'),
    ('FTS4(b, tokenize=unicode61 "newer=1")', 'fts4(b)'),
    ('fts5(b, tokenize=icu)', 'fts5(b)'),
    ('fts5(b, tokenize="trigram newer 1")', 'fts5(b)'),
    ('geopoly()', 'rtree(id, a, b)'),
    ('absent(b)', 'fts3tokenize'),
  ]) {
    test('$module is dropped with its shadow tables', () async {
      final db = await _open(await _fileWith(module, like: like));
      await db.execute(_drop);
      expect(await db.column(_tables), ['f_own']);
      expect(await db.scalar('PRAGMA integrity_check'), 'ok');
      expect(await db.scalar('PRAGMA writable_schema'), 0);
    });
  }

  for (final (name, drop) in <(String, Future<void> Function(Database))>[
    (
      'in a script',
      (db) =>
          db.executeScript('BEGIN; drop table if exists "main".[F]; COMMIT'),
    ),
    ('in a transaction', (db) => db.transaction((tx) => tx.execute(_drop))),
    (
      'when limited',
      (db) => db.limited(timeout: const Duration(hours: 1)).execute(_drop),
    ),
  ]) {
    test('it is dropped $name, and listeners hear of it', () async {
      final db = await _open(await _fileWith(_icu));
      final (tables, changes) = (
        await db.follow(_tables),
        Recorder(db.changes),
      );
      await drop(db);
      await tables.reaches(['f_own']);
      expect(await changes.next(), {'f'});
    });
  }

  test('a migration can replace it', () async {
    final step = Migration.sql(
      "$_drop; CREATE VIRTUAL TABLE f USING fts4(b); INSERT INTO f VALUES ('a')",
    );
    final db = await closedAtEnd(
      Database.open(await _fileWith(_icu), migrations: [step]),
    );
    expect(await db.column("SELECT b FROM f WHERE f MATCH 'a'"), ['a']);
  });

  test(
    'it is dropped from an attached file, and writable_schema stays',
    () async {
      final db = await openTemp();
      await db.execute('ATTACH ? AS other', [await _fileWith(_icu)]);
      await db.execute('PRAGMA writable_schema = ON');
      await db.execute(_drop);
      expect(await db.column('SELECT name FROM other.sqlite_schema'), [
        'f_own',
      ]);
      expect(await db.scalar('PRAGMA writable_schema'), 1);
    },
  );

  test("external content is the app's, whatever its name", () async {
    final path = await _fileWith(
      'fts4(b, content=f_content, tokenize=icu)',
      like: 'fts4(b, content=f_content)',
      also: 'CREATE TABLE f_content(b)',
    );
    final db = await _open(path);
    await db.execute(_drop);
    expect(await db.column(_tables), ['f_content', 'f_own']);
  });

  test('other full-text tables keep what they had buffered', () async {
    final db = await _open(
      await _fileWith(_icu, also: 'CREATE VIRTUAL TABLE g USING fts5(b)'),
    );
    await db.transaction((tx) async {
      await tx.execute("INSERT INTO g VALUES ('a')");
      await tx.execute(_drop);
      await tx.execute("INSERT INTO g VALUES ('a')");
    });
    await db.execute("INSERT INTO g(g) VALUES ('integrity-check')");
    expect(await db.column("SELECT b FROM g('a')"), ['a', 'a']);
  });

  test('a drop that fails or is rolled back leaves it as it was', () async {
    final db = await _open(await _fileWith(_icu));
    await _expectUnusable(db);
    await expectLater(
      db.execute('$_drop oops'),
      throwsSaying<SqlException>('syntax'),
    );
    await _expectUnusable(db);
    await db.executeScript('BEGIN; $_drop; ROLLBACK');
    await _expectUnusable(db);
    await db.transaction((tx) async {
      await expectLater(tx.execute(_drop, [1]), throwsArgumentError);
      await _expectUnusable(tx);
    });
    await _expectUnusable(db);
  });
}
