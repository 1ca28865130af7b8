import 'dart:io';

import 'package:livelite/livelite.dart';

import '../files/helpers.dart';
import '../live/patched.dart';
import '../support/support.dart';

const String _androidFile = '../shared/data/field/localized.db';

void main() {
  test('UNICODE sorts by letters, then accents, then case', () async {
    for (final encoding in ['UTF-8', 'UTF-16le', 'UTF-16be']) {
      final db = await closedAtEnd(
        Database.open(tempPath(), setup: ["PRAGMA encoding = '$encoding'"]),
      );
      await db.executeScript(
        '''
        CREATE TABLE t(v COLLATE UNICODE UNIQUE);
        INSERT INTO t VALUES ('Zoe'), ('Émile'), ('мир'), ('emile'), ('Emile'), ('adam'), ('éa')''',
      );
      expect(
        await onEveryConnection(db, 'SELECT group_concat(v ORDER BY v) FROM t'),
        everyElement('adam,éa,emile,Emile,Émile,Zoe,мир'),
      );
      await expectLater(
        db.execute('INSERT INTO t VALUES (?)', ['E\u0301mile']),
        throwsSqlError(Code.constraint),
      );
      expect(await db.scalar("SELECT fold('ÉMILE Мир')"), 'emile мир');
    }
  });

  test('LOCALIZED ignores case and accents', () async {
    final db = await openTemp();
    await db.executeScript('''
      REINDEX LOCALIZED; REINDEX UNICODE;
      INSERT INTO t VALUES ('Émile'), ('emile'), ('Emil'), ('EMILE')''');
    const sql = "SELECT count(*) FROM t WHERE v = 'emile' COLLATE localized";
    expect(await onEveryConnection(db, sql), everyElement(3));
  });

  test('an index stays whole over NUL and bytes that are not UTF-8', () async {
    final db = await openTemp(
      schema: '''
        CREATE TABLE t(v);
        CREATE INDEX a ON t(v COLLATE UNICODE);
        CREATE INDEX b ON t(v COLLATE LOCALIZED);
        CREATE INDEX c ON t(fold(v));
        WITH part(p) AS (VALUES (''), ('a'), ('É'), (x'00'), (x'80'), (x'c3'), (x'e4b8'), (x'eda080'), (x'cc81'))
        INSERT INTO t SELECT a.p || b.p || c.p || d.p FROM part a, part b, part c, part d''',
    );
    expect(await db.scalar('PRAGMA integrity_check'), 'ok');
    await db.execute('DELETE FROM t WHERE rowid % 2');
    expect(await db.scalar('PRAGMA integrity_check'), 'ok');
  });

  test(
    "Android's file can be written, sorted and vacuumed",
    skip: !isBrowser && File(projectPath(_androidFile)).existsSync()
        ? null
        : 'it needs $_androidFile',
    () async {
      final path = tempPath();
      File(
        path,
      ).writeAsBytesSync(File(projectPath(_androidFile)).readAsBytesSync());
      final db = await openAt(path);
      await db.executeScript("INSERT INTO city(name) VALUES ('Århus'); VACUUM");
      await db.rekey(chaChaKey);
      expect(await db.column('SELECT name FROM city ORDER BY name'), [
        'Århus',
        'Arles',
        'bern',
        'Cork',
      ]);
      await expectLater(
        db.execute("INSERT INTO city(name) VALUES ('BÉRN')"),
        throwsSqlError(Code.constraint),
      );
      expect(await db.scalar('PRAGMA integrity_check'), 'ok');
      expect(await db.column('SELECT * FROM android_metadata'), ['en_US']);
    },
  );

  test('a stream hears of a row that matches only by its collation', () async {
    final db = await openTemp(
      schema: 'CREATE TABLE t(v COLLATE LOCALIZED, f AS (fold(v)))',
    );
    final streams = [
      for (final term in [
        "v = 'emile'",
        "v IN ('EMILE', 'x')",
        "v BETWEEN 'e' AND 'f'",
        "v < 'f' COLLATE UNICODE",
        "v = 'E\u0301mile' COLLATE UNICODE",
        "f = 'emile'",
        "fold(v) = fold('EMILE')",
      ])
        await db.follow('SELECT v FROM t WHERE $term'),
    ];
    await db.execute("INSERT INTO t VALUES ('Émile')");
    for (final stream in streams) {
      await stream.reaches(['Émile']);
    }
  });

  test('a list that is sorted by them, or by fold, is patched', () async {
    final db = await openTemp(
      schema: '''
        CREATE TABLE t(id INTEGER PRIMARY KEY, v COLLATE LOCALIZED);
        INSERT INTO t SELECT n, substr('eÉzÅEя北', n % 7 + 1, 1) || (n % 90) FROM (${countTo(5000)})''',
    );
    for (final order in ['v', 'v COLLATE UNICODE DESC', 'fold(v), id']) {
      final sql = 'SELECT * FROM t ORDER BY $order';
      expect((await db.explainStream(sql)).whyNotPatched, isNull);
      final list = await Checked.start(db, sql);
      await list.expectPatched("INSERT INTO t(v) VALUES ('é5')");
      for (final value in ["'Z1'", "'e' || x'00' || '7'", "'a' || x'ff'"]) {
        await list.after('UPDATE t SET v = $value WHERE id = 77');
      }
      await list.expectPatched("INSERT INTO t(v) VALUES ('Я8')");
      await list.results.subscription.cancel();
    }
  });

  test('200,000 rows sort as their index does', () async {
    final db = await openTemp(
      schema: '''
        CREATE TABLE t(v COLLATE LOCALIZED);
        INSERT INTO t SELECT char(192 + n % 190, 1040 + n % 61) || n FROM (${countTo(200000)})''',
    );
    const sql =
        'SELECT group_concat(rowid) FROM (SELECT rowid FROM t ORDER BY v)';
    final sorted = await db.scalar(sql);
    await db.execute('CREATE INDEX i ON t(v)');
    expect(await db.scalar(sql) == sorted, isTrue);
    expect(await db.column("SELECT v FROM t WHERE v = 'aб1'"), ['ÁБ1']);
  });
}
