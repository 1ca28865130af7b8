import 'package:livelite/livelite.dart';

import '../files/helpers.dart';
import '../live/patched.dart';
import '../support/support.dart';

const _rows = "INSERT INTO t VALUES ('zebra'), ('Äpple'), ('bok')";
const _indexed = 'CREATE TABLE t(v COLLATE LOCALIZED UNIQUE); $_rows';
const _sorted = 'SELECT group_concat(v) FROM (SELECT v FROM t ORDER BY v)';
const _swedish = 'bok,zebra,Äpple', _german = 'Äpple,bok,zebra';

Future<Database> _open(
  String path,
  String? locale, {
  bool readOnly = false,
  List<String> setup = const [],
}) => closedAtEnd(
  Database.open(
    path,
    locale: locale,
    readOnly: readOnly,
    setup: setup,
    busyTimeout: const Duration(milliseconds: 200),
  ),
);

/// A closed file, as Android would leave it in [locale].
Future<String> _file(String locale, [String schema = _indexed]) async {
  final path = tempPath();
  final db = await _open(path, locale);
  await db.executeScript('''
    CREATE TABLE android_metadata(locale TEXT);
    INSERT INTO android_metadata VALUES ('$locale'); $schema''');
  await db.close();
  return path;
}

Future<void> _expectOpens(
  String path,
  String? locale,
  String order,
  String stored,
) async {
  final db = await _open(path, locale);
  expect(await onEveryConnection(db, _sorted), everyElement(order));
  expect(await db.column('PRAGMA integrity_check'), ['ok']);
  expect(await db.column('SELECT * FROM android_metadata'), [stored]);
  await db.close();
}

void main() {
  test(
    'it orders LOCALIZED alone, and adds no table without an index',
    () async {
      final path = tempPath();
      final db = await _open(path, 'sv-SE');
      await db.executeScript('CREATE TABLE t(v COLLATE LOCALIZED); $_rows');
      await db.rekey(chaChaKey);
      expect(await onEveryConnection(db, _sorted), everyElement(_swedish));
      expect(await db.scalar("SELECT 'ä' < 'b' COLLATE UNICODE"), 1);
      expect(await db.column('SELECT name FROM sqlite_schema'), ['t']);
    },
  );

  test("without one, the file's counts, or else the root's", () async {
    await _expectOpens(await _file('sv_SE'), null, _swedish, 'sv_SE');
    final path = await _file('en');
    final db = await _open(path, null);
    await db.execute("UPDATE android_metadata SET locale = 'no such'");
    await db.close();
    await _expectOpens(path, null, _german, 'no such');
  });

  for (final (locale, sorted) in [
    (null, '가,一,亜,北,安'),
    ('zh', '安,北,亜,一,가'),
    ('zh-TW', '一,北,安,亜,가'),
    ('zh-u-co-zhuyin', '北,安,一,亜,가'),
    ('ja', '亜,安,一,北,가'),
    ('ko', '가,北,安,一,亜'),
  ]) {
    test('$locale has its own order of Chinese characters', () async {
      final db = await _open(':memory:', locale);
      await db.executeScript('''
        CREATE TABLE t(v COLLATE LOCALIZED);
        INSERT INTO t VALUES ('北'), ('가'), ('安'), ('一'), ('亜')''');
      expect(await db.scalar(_sorted), sorted);
    });
  }

  test('an unknown one is refused before the file is made', () async {
    final path = tempPath();
    for (final locale in ['xx', 'Swedish', 'sv SE']) {
      await expectLater(
        Database.open(path, locale: locale),
        throwsSaying<ArgumentError>('Unknown locale "$locale"'),
      );
    }
    expect(await fileLength(path), isNull);
  });

  /// Android's order stands in as BINARY, which is not ours either.
  Future<String> fromAndroid(String collation, [String more = '']) =>
      _file('de', '''
    CREATE TABLE t(v COLLATE BINARY UNIQUE); $_rows; $more;
    PRAGMA writable_schema = ON;
    UPDATE sqlite_schema SET sql = replace(sql, 'BINARY', '$collation')''');

  for (final collation in ['UNICODE', 'LOCALIZED']) {
    test("Android's $collation indexes are rebuilt, once", () async {
      for (final locale in [null, 'de', 'fr']) {
        final path = await fromAndroid(collation);
        final db = await _open(path, locale);
        expect(await db.scalar(_sorted), _german);
        expect(await db.column('PRAGMA integrity_check'), ['ok']);
        await db.close();
        final before = await readFile(path);
        await (await _open(path, locale)).close();
        expect(await readFile(path), before);
      }
    });
  }

  test("Android's file opens though two of its keys are equal here", () async {
    final path = await fromAndroid('LOCALIZED', "INSERT INTO t VALUES ('BOK')");
    final db = await _open(path, null);
    expect(await db.column('SELECT v FROM t NOT INDEXED'), hasLength(4));
    await db.execute('CREATE TABLE u(v)');
  });

  test('a change rebuilds every index that depends on it', () async {
    for (final schema in [
      _indexed,
      'CREATE TABLE t(v COLLATE LOCALIZED PRIMARY KEY) WITHOUT ROWID; CREATE INDEX i ON t(length(v)); $_rows',
      "CREATE TABLE t(v COLLATE \"localized\"); CREATE INDEX i ON t(v COLLATE BINARY) WHERE v < 'c'; $_rows",
      "CREATE TABLE t(v COLLATE LOCALIZED); CREATE INDEX i ON t(v < 'c'); $_rows",
    ]) {
      final path = await _file('de', schema);
      await _expectOpens(path, 'sv-SE', _swedish, 'sv_SE');
      await _expectOpens(path, null, _swedish, 'sv_SE');
      await _expectOpens(path, 'sv-FI', _swedish, 'sv_FI');
      await _expectOpens(path, 'de', _german, 'de');
    }
  });

  test(
    'a change that makes two keys equal fails, and changes nothing',
    () async {
      final path = await _file(
        'sv',
        '''
      $_indexed; CREATE TABLE u(v COLLATE LOCALIZED UNIQUE); INSERT INTO u VALUES ('får'), ('far')''',
      );
      await expectLater(
        _open(path, 'de'),
        throwsSaying<SqlException>(RegExp('locale de.*UNIQUE.*u.v')),
      );
      await _expectOpens(path, null, _swedish, 'sv');
    },
  );

  test('a read-only handle follows the file, and cannot change it', () async {
    final path = await _file('sv');
    await expectLater(
      _open(path, 'de', readOnly: true),
      throwsSaying<SqlException>(RegExp('locale sv.*readOnly')),
    );
    for (final locale in [null, 'sv-FI']) {
      final db = await _open(path, locale, readOnly: true);
      expect(await db.scalar(_sorted), _swedish);
      await db.close();
    }
  });

  test('a second handle must have the same order, or name none', () async {
    final path = await _file('sv');
    await _open(path, null, readOnly: true);
    await expectLater(
      _open(path, 'de'),
      throwsSaying<SqlException>('different `locale`'),
    );
    for (final locale in [null, 'sv-FI']) {
      final db = await _open(path, locale);
      expect(await onEveryConnection(db, _sorted), everyElement(_swedish));
    }
  });

  test(
    'a change waits until no other process has the file open',
    skip: withoutSqliteShell,
    () async {
      final path = await _file('de');
      final shell = await holdInShell(path);
      await expectLater(
        _open(path, 'sv'),
        throwsSaying<SqlException>('another process'),
      );
      await _expectOpens(path, 'en', _german, 'en');
      final opening = closedAtEnd(Database.open(path, locale: 'sv'));
      await shell.quit();
      expect(await (await opening).scalar(_sorted), _swedish);
      expect(await sqliteShell(path, 'SELECT * FROM android_metadata'), ['sv']);
    },
  );

  test('a file that `setup` attaches must have the same order', () async {
    final other = await _file('sv', '$_indexed; CREATE TABLE plain(v)');
    final setup = ["ATTACH '$other' AS other"];
    await expectLater(
      _open(tempPath(), 'de', setup: setup),
      throwsSaying<SqlException>(RegExp('other .*locale sv.*locale de')),
    );
    final same = await _open(tempPath(), 'sv', setup: setup);
    expect(await onEveryConnection(same, _sorted), everyElement(_swedish));

    final unchosen = await _open(tempPath(), null, setup: setup);
    await unchosen.execute('INSERT INTO plain VALUES (1)');
    await expectLater(
      unchosen.execute("INSERT INTO t VALUES ('öl')"),
      throwsSaying<SqlException>('no such collation'),
    );
  });

  test('a patched list follows it', () async {
    final db = await _open(tempPath(), 'sv');
    await db.executeScript(
      '''
      CREATE TABLE t(v COLLATE LOCALIZED);
      INSERT INTO t SELECT substr('azäoÖ', n % 5 + 1, 1) || n FROM (${countTo(5000)})''',
    );
    final list = await Checked.start(db, 'SELECT v FROM t ORDER BY v');
    await list.expectPatched("INSERT INTO t VALUES ('å')");
  });

  test('it is stored with the first index, however that is made', () async {
    const table = 'CREATE TABLE t(v COLLATE LOCALIZED); $_rows';
    const index = 'CREATE INDEX i ON t(v)';
    for (final make in <Future<void> Function(Database)>[
      (db) => db.executeScript(_indexed),
      (db) => db.executeScript('BEGIN; $table; $index; COMMIT'),
      (db) => db.executeScript(table).then((_) => db.execute(index)),
      (db) => db.transaction((tx) => tx.executeScript('$table; $index')),
      // As in a dump, of Android's file and of ours.
      (db) => db.executeScript('''
        CREATE TABLE android_metadata (locale TEXT);
        INSERT INTO android_metadata VALUES('en_US'); $_indexed'''),
      (db) => db.executeScript(
        'BEGIN; $_indexed; CREATE TABLE android_metadata (locale TEXT); COMMIT',
      ),
    ]) {
      final path = tempPath();
      final db = await _open(path, 'sv');
      await make(db);
      expect(await db.scalar('SELECT last_insert_rowid()'), 3);
      await db.close();
      await _expectOpens(path, null, _swedish, 'sv');
    }
    final (path, migrations) = (tempPath(), [Migration.sql(_indexed)]);
    await (await Database.open(
      path,
      locale: 'sv',
      migrations: migrations,
    )).close();
    await _expectOpens(path, null, _swedish, 'sv');
  });

  test('it is stored with that index or not at all', () async {
    final db = await _open(tempPath(), 'sv');
    await db.executeScript(
      'CREATE TABLE t(v COLLATE LOCALIZED); $_rows; $_rows',
    );
    Future<void> expectFailure(
      WriteContext db,
      String sql,
      String cause,
    ) async {
      final before = await db.column('SELECT name FROM sqlite_schema');
      await expectLater(db.execute(sql), throwsSaying<SqlException>(cause));
      expect(await db.column('SELECT name FROM sqlite_schema'), before);
    }

    await expectFailure(db, 'CREATE UNIQUE INDEX i ON t(v)', 'UNIQUE');
    await db.execute('CREATE TABLE android_metadata(other)');
    await expectFailure(db, 'CREATE INDEX i ON t(v)', 'android_metadata');
    await db.transaction(
      (tx) => expectFailure(tx, 'CREATE INDEX i ON t(v)', 'android_metadata'),
    );
  });

  test(
    'so it is in an attached file, which must have the same order',
    () async {
      final path = tempPath();
      final db = await _open(tempPath(), 'sv');
      await db.executeScript(
        '''
      ATTACH '$path' AS other; CREATE TABLE other.t(v COLLATE LOCALIZED UNIQUE); $_rows; DETACH other''',
      );
      expect(await db.column('SELECT name FROM sqlite_schema'), isEmpty);
      await _expectOpens(path, null, _swedish, 'sv');

      final german = await _open(tempPath(), 'de');
      Future<void> attach(WriteContext db) =>
          db.execute('ATTACH ? AS other', [path]);
      for (final attempt in [
        () => attach(german),
        () => german.transaction(attach),
      ]) {
        await expectLater(attempt(), throwsSaying<SqlException>('locale sv'));
        await expectLater(
          german.execute("INSERT INTO t VALUES ('öl')"),
          throwsSaying<SqlException>('no such table'),
        );
      }

      final unchosen = await _open(tempPath(), null);
      await unchosen.execute('ATTACH ? AS other', [path]);
      await expectLater(
        unchosen.execute("INSERT INTO t VALUES ('öl')"),
        throwsSaying<SqlException>('no such collation'),
      );
      await unchosen.executeScript('DETACH other; $_indexed');
      await _expectOpens(path, null, _swedish, 'sv');
    },
  );
}
