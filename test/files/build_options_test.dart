/// The options of `native/sqlite-sys/build.rs`, and the PRAGMAs that each
/// connection starts with. Those not tested here are tested elsewhere:
///
/// * threads, the pre-update hook and foreign keys: throughout;
/// * FTS3, FTS4, FTS5, R-Tree, maths, REGEXP and column metadata: `files/extensions`;
/// * ciphers, their temporary files and wiping: `files/encryption`, `files/format`, `files/rekey`;
/// * the most parameters: `session/dialects`;
/// * `synchronous` and `fdatasync`: `native/tests/power_loss`;
/// * `journal_size_limit`: `lifetime/wal`; `temp_store`: `size/spilling`.
library;

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'helpers.dart';

const _megabyte = 1 << 20;

void main() {
  test('an expression may be 10,000 deep', () async {
    skipInBrowser('a worker has the stack for only 1,000');
    final db = await openTemp();
    await db.execute('INSERT INTO t(v) VALUES (7)');
    String query(String more, int count) =>
        'SELECT v FROM t WHERE v${more * count}';
    for (final sql in [query(' OR v = 1', 1200), query(' AND v > 0', 9990)]) {
      expect(await db.scalar(sql), 7);
      expect(firstColumn(await db.stream(sql).first), [7]);
    }
    await expectLater(
      db.select(query(' AND v > 0', 10000)),
      throwsSaying<SqlException>('maximum depth 10000'),
    );
  });

  test('a cache fills to 8 MB and no further', () async {
    final db = await openFilled(tempPath(), null, 40000);
    expect(await memoryOnceOver(7 * _megabyte, db), lessThan(9 * _megabyte));
  });

  test(
    "a file's header does not size the cache",
    skip: withoutSqliteShell,
    () async {
      final path = tempPath();
      await sqliteShell(
        path,
        'PRAGMA default_cache_size = 10; CREATE TABLE t(v)',
      );
      expect(await (await openAt(path)).scalar('PRAGMA cache_size'), -8192);
    },
  );

  test("a subquery's scratch table grows from no pages to thousands", () async {
    final db = await openFilled(tempPath(), null, 20000);
    expect(await db.scalar('SELECT count(DISTINCT v) FROM t'), 20000);
  });

  test('cache=shared does not let a write lock readers out', () async {
    final attach = "ATTACH 'file:${await filledFile()}?cache=shared' AS other";
    final db = await closedAtEnd(Database.open(tempPath(), setup: [attach]));
    await holdTransaction(db, 'DELETE FROM other.t');
    expect(await db.scalar('SELECT count(*) FROM other.t'), 20);
  });

  test('dbstat accounts for every page, also as a stream', () async {
    final db = await openFilled(tempPath());
    final pages = await db.follow('SELECT count(*) FROM dbstat');
    await db.execute(fill(20000));
    await pages.reaches([await db.scalar('PRAGMA page_count')]);
  });

  test('FTS4 takes parentheses in a query', () async {
    final db = await openTemp(
      schema:
          "CREATE VIRTUAL TABLE t USING fts4(v); INSERT INTO t VALUES ('a c'), ('b c'), ('a')",
    );
    expect(await db.column("SELECT v FROM t WHERE t MATCH '(a OR b) AND c'"), [
      'a c',
      'b c',
    ]);
  });

  test('local times are right on several threads at once', () async {
    final db = await openTemp();
    final wrong = [
      for (final year in [1980, 2000, 2010, 2030])
        db.scalar(
          'SELECT count(*) FROM (${countTo(20000)}) WHERE '
          "strftime('%Y', '$year-06-01', n || ' seconds', 'localtime') <> '$year'",
        ),
    ];
    expect(await Future.wait(wrong), [0, 0, 0, 0]);
  });

  test(
    "a checkpoint asks for Apple's full sync, and so does a durable commit",
    () async {
      for (final durability in Durability.values) {
        final db = await closedAtEnd(
          Database.open(tempPath(), durability: durability),
        );
        expect(await db.scalar('PRAGMA checkpoint_fullfsync'), 1);
        expect(
          await db.scalar('PRAGMA fullfsync'),
          durability == Durability.full ? 1 : 0,
        );
      }
    },
  );
}
