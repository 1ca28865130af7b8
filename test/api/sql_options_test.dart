import 'package:livelite/livelite.dart';

import '../files/helpers.dart';
import '../support/support.dart';

const String _family = '''
  CREATE TABLE parent(id INTEGER PRIMARY KEY);
  CREATE TABLE t(v REFERENCES parent ON DELETE CASCADE);
  INSERT INTO parent VALUES (1); INSERT INTO t VALUES (1)''';

const String _oldSchema = '''
  CREATE TABLE t(v CHECK (v <> "bad"), w DEFAULT "none", x AS (v || "!"));
  CREATE INDEX chosen ON t(v) WHERE w = "none";
  CREATE TABLE other(a, b);
  CREATE VIEW labelled AS SELECT "label" FROM t;
  INSERT INTO t(v) VALUES ('a')''';

final Throws _throwsNoColumn = throwsSaying<SqlException>('no such column');

Future<Database> _open(
  String path, {
  bool? keys,
  bool? quotes,
  bool readOnly = false,
  List<String> setup = const [],
  List<Migration> migrations = const [],
}) => closedAtEnd(
  Database.open(
    path,
    foreignKeys: keys,
    doubleQuotedStrings: quotes,
    readOnly: readOnly,
    setup: setup,
    migrations: migrations,
  ),
);

Future<void> _expectStrict(Database db) async {
  const typo = 'SELECT "nmae" FROM t';
  await expectLater(db.transaction((tx) => tx.select(typo)), _throwsNoColumn);
  await expectLater(
    db.readTransaction((it) => it.select(typo)),
    _throwsNoColumn,
  );
  await expectLater(db.stream(typo).first, _throwsNoColumn);
  await expectLater(db.execute('CREATE INDEX i ON t("nmae")'), _throwsNoColumn);
  await expectLater(
    db.executeScript('''DELETE FROM t WHERE "kidn" <> 'keep' '''),
    _throwsNoColumn,
  );
}

void main() {
  for (final choice in [null, true]) {
    test('with $choice, keys are enforced and "text" is a string', () async {
      final db = await _open(tempPath(), keys: choice, quotes: choice);
      await db.executeScript(_family);
      await expectLater(
        db.execute('INSERT INTO t VALUES (2)'),
        throwsSqlError(Code.constraint),
      );
      expect(
        await onEveryConnection(db, 'SELECT "text"'),
        everyElement('text'),
      );
    });
  }

  test('both stay off through migrations, scripts and a rekey', () async {
    for (final path in [tempPath(), ':memory:']) {
      final db = await _open(
        path,
        keys: false,
        quotes: false,
        migrations: [Migration.sql(_family)],
      );
      await db.executeScript('PRAGMA foreign_keys = ON');
      for (final key in [chaChaKey, null]) {
        expect(
          await onEveryConnection(db, 'SELECT * FROM pragma_foreign_keys'),
          everyElement(0),
        );
        await db.execute('DELETE FROM parent');
        await _expectStrict(db);
        expect(await db.column('SELECT "v" FROM "t"'), [1]);
        await db.rekey(key);
      }
    }
  });

  test('without foreign keys, a step may leave orphans', () async {
    final steps = [Migration.sql(_family), Migration.sql('DELETE FROM parent')];
    final db = await _open(tempPath(), keys: false, migrations: steps);
    expect(await db.stored(), [1]);
    await db.execute('PRAGMA foreign_keys = ON');
    await expectLater(
      db.execute('INSERT INTO t VALUES (2)'),
      throwsSqlError(Code.constraint),
    );
  });

  test('a misspelt name fails in a step and in setup', () async {
    const typo = 'SELECT "nmae"';
    await expectLater(
      _open(tempPath(), quotes: false, migrations: [Migration.sql(typo)]),
      throwsSaying<MigrationException>('no such column'),
    );
    await expectLater(
      _open(tempPath(), quotes: false, setup: [typo]),
      _throwsNoColumn,
    );
  });

  for (final readOnly in [false, true]) {
    test('later openers follow a first with readOnly: $readOnly', () async {
      final path = await filledFile();
      final first = await _open(
        path,
        keys: false,
        quotes: false,
        readOnly: readOnly,
      );
      for (final choice in [null, false]) {
        final db = await _open(path, keys: choice, quotes: choice);
        expect(await db.scalar('PRAGMA foreign_keys'), 0);
        await _expectStrict(db);
        await db.close();
      }
      await first.close();
      final db = await _open(path);
      expect(
        await db.scalar('PRAGMA foreign_keys'),
        1,
        reason: 'The file keeps no choice.',
      );
      expect(await db.scalar('SELECT "text"'), 'text');
    });
  }

  test('a later opener that asks for the opposite is refused', () async {
    for (final (first, later) in [
      (null, false),
      (true, false),
      (false, true),
    ]) {
      final path = tempPath();
      await _open(path, keys: first, quotes: first);
      await expectLater(
        _open(path, keys: later),
        throwsSaying<SqlException>('`foreignKeys`'),
      );
      await expectLater(
        _open(path, quotes: later),
        throwsSaying<SqlException>('`doubleQuotedStrings`'),
      );
      await _open(path, keys: !later, quotes: !later);
    }
  });

  test('a PRAGMA in setup counts as the choice of foreign keys', () async {
    final path = tempPath();
    for (final keys in [true, false]) {
      await expectLater(
        _open(path, keys: keys, setup: ['PRAGMA foreign_keys = ${!keys}']),
        throwsSaying<ArgumentError>('`foreignKeys`'),
      );
    }
    await _open(path, setup: ['PRAGMA foreign_keys = OFF']);
    await _open(path, keys: false);
    await expectLater(
      _open(path, keys: true),
      throwsSaying<SqlException>('`foreignKeys`'),
    );
  });

  test('a schema with double-quoted strings can be used and changed', () async {
    final path = tempPath();
    await (await openTemp(path: path, schema: _oldSchema)).close();
    final db = await _open(path, quotes: false);
    for (final sql in [
      'VACUUM',
      "VACUUM INTO '$path.copy'",
      'REINDEX',
      'ALTER TABLE other RENAME TO renamed',
      'ALTER TABLE renamed ADD c',
    ]) {
      await db.execute(sql);
      await _expectStrict(db);
    }
    await expectLater(
      db.execute('ALTER TABLE absent RENAME TO b'),
      throwsSqlError(Code.error),
    );
    await db.rekey(chaChaKey);
    await _expectStrict(db);
    await expectLater(db.select('SELECT * FROM labelled'), _throwsNoColumn);
    await db.executeScript(
      'ALTER TABLE renamed DROP b; ALTER TABLE renamed RENAME a TO d',
    );
    await expectLater(
      db.execute("INSERT INTO t(v) VALUES ('bad')"),
      throwsSqlError(Code.constraint),
    );
    expect(await db.select('SELECT * FROM t'), [
      {'v': 'a', 'w': 'none', 'x': 'a!'},
    ]);
    await expectWhole(db, 1);
  });

  test('the built-in virtual tables need no double-quoted strings', () async {
    final db = await _open(tempPath(), quotes: false);
    await db.executeScript(
      '''
      CREATE VIRTUAL TABLE a USING fts5(v, tokenize = "porter"); INSERT INTO a VALUES ('cats');
      CREATE VIRTUAL TABLE b USING fts4(v); INSERT INTO b VALUES ('cat');
      CREATE VIRTUAL TABLE c USING rtree(id, low, high); INSERT INTO c VALUES (1, 0, 2)''',
    );
    const sql =
        "SELECT count(*) FROM a('cat'), b, c WHERE b MATCH 'cat' AND low < 1";
    expect(await db.scalar(sql), 1);
  });
}
