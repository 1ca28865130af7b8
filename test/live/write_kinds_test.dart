import '../support/support.dart';
import 'following.dart';

void main() {
  const filled = 'CREATE TABLE t(v); INSERT INTO t VALUES (1), (2)';
  testFollows('a bare DELETE', filled, 'SELECT v FROM t', ['DELETE FROM t']);
  testFollows('a change of type alone', filled, 'SELECT v FROM t', [
    if (!isJavaScript) 'UPDATE t SET v = v + 0.0',
    "UPDATE t SET v = 'a'",
    "UPDATE t SET v = x'61'",
    'UPDATE t SET v = NULL',
  ]);
  testFollows('a change of rowid alone', filled, 'SELECT v FROM t', [
    'UPDATE t SET rowid = 9 WHERE v = 1',
  ]);
  testFollows(
    'a change of case in a NOCASE column',
    "CREATE TABLE t(v COLLATE NOCASE); INSERT INTO t VALUES ('a')",
    'SELECT v FROM t',
    ["UPDATE t SET v = 'A'"],
  );
  testFollows(
    'a table named in another case',
    'CREATE TABLE Box(v)',
    'SELECT count(*) FROM BOX',
    ['INSERT INTO box VALUES (1)', 'DELETE FROM bOX'],
  );
  testFollows(
    'names that need quotes',
    'CREATE TABLE "Ż a.b"("x""y")',
    'SELECT * FROM "Ż A.B" WHERE "x""y" = 1',
    ['INSERT INTO "Ż a.b" VALUES (1)'],
  );
  testFollows(
    'a table that triggers fill, through a view',
    '''
      CREATE TABLE t(v); CREATE TABLE log(v); CREATE VIEW w AS SELECT v FROM t;
      CREATE TRIGGER a INSTEAD OF INSERT ON w BEGIN INSERT INTO t VALUES (new.v); END;
      CREATE TRIGGER b AFTER INSERT ON t BEGIN INSERT INTO log VALUES (new.v); END;
      CREATE TRIGGER c BEFORE DELETE ON t BEGIN DELETE FROM log; END''',
    'SELECT v FROM log WHERE v = 1',
    ['INSERT INTO t VALUES (1)', 'INSERT INTO w VALUES (1)', 'DELETE FROM t'],
  );
  for (final action in ['CASCADE', 'SET NULL', 'SET DEFAULT']) {
    testFollows(
      'a foreign key with $action',
      '''
        CREATE TABLE p(id PRIMARY KEY);
        CREATE TABLE t(v DEFAULT 0 REFERENCES p ON DELETE $action ON UPDATE $action);
        INSERT INTO p VALUES (0), (1), (2); INSERT INTO t VALUES (1), (2)''',
      'SELECT v FROM t',
      ['UPDATE p SET id = 3 WHERE id = 1', 'DELETE FROM p WHERE id = 2'],
    );
  }
  testFollows(
    'WITHOUT ROWID, with the key last',
    'CREATE TABLE t(v, a, b, PRIMARY KEY (b, a)) WITHOUT ROWID',
    'SELECT v FROM t WHERE a = 1',
    [
      'INSERT INTO t VALUES (7, 1, 2)',
      'UPDATE t SET v = 8',
      'UPDATE t SET a = 3',
      'UPDATE t SET a = 1',
      'DELETE FROM t',
    ],
  );
  for (final kind in ['VIRTUAL', 'STORED']) {
    for (final sql in [
      'SELECT b FROM t',
      'SELECT c FROM t',
      'SELECT z FROM t WHERE b = 2',
      'SELECT a FROM t WHERE z = 7',
    ]) {
      testFollows(
        '$kind generated columns: $sql',
        'CREATE TABLE t(b AS (a * 2) $kind, a, c AS (b + 1) $kind, z)',
        sql,
        [
          'INSERT INTO t VALUES (1, 7)',
          'UPDATE t SET a = 2',
          'UPDATE t SET a = 1',
        ],
      );
    }
  }
  testFollows(
    'rows that REPLACE or an upsert displaces',
    '''
      CREATE TABLE t(k UNIQUE, owner);
      INSERT INTO t VALUES (1, 1), (2, 1), (3, 1), (4, 1), (9, 2)''',
    'SELECT k FROM t WHERE owner = 1',
    [
      'REPLACE INTO t VALUES (1, 2)',
      'UPDATE OR REPLACE t SET k = 2 WHERE k = 9',
      'INSERT INTO t VALUES (3, 2) ON CONFLICT DO UPDATE SET owner = 2',
      'REPLACE INTO t(rowid, k, owner) VALUES (4, 40, 2)',
    ],
  );
  testFollows(
    'a row from before its column was added',
    '$filled; ALTER TABLE t ADD COLUMN w DEFAULT 7',
    'SELECT v FROM t WHERE w = 7',
    ['UPDATE t SET w = NULL WHERE v = 1', 'DELETE FROM t WHERE v = 2'],
  );
  testFollows(
    'a copy of a whole table',
    '$filled; CREATE TABLE u(v)',
    'SELECT v FROM u WHERE v = 2',
    ['INSERT INTO u SELECT * FROM t'],
  );
  testFollows(
    'the last of 200 columns',
    'CREATE TABLE t(${List.generate(200, (i) => 'c$i').join(', ')})',
    'SELECT c199 FROM t WHERE c130 IS NULL',
    [
      'INSERT INTO t(c0) VALUES (1)',
      'UPDATE t SET c199 = 1',
      'UPDATE t SET c130 = 1',
    ],
  );
  testFollows(
    'one row in a huge commit',
    filled,
    'SELECT v FROM t WHERE v = 29999',
    ['INSERT INTO t ${countTo(30000)}', 'UPDATE t SET v = -v'],
  );
  testFollows(
    'an order that comes from an index on an unread column',
    '''
      CREATE TABLE t(a, b, wide); CREATE INDEX i ON t(a, b);
      INSERT INTO t VALUES (1, 1, 'x'), (1, 2, 'y')''',
    'SELECT wide FROM t WHERE a = 1 LIMIT 1',
    ['UPDATE t SET b = 3 WHERE b = 1'],
  );

  const fts = 'CREATE VIRTUAL TABLE f USING fts5(v)';
  testFollows('FTS5', fts, "SELECT v FROM f WHERE f MATCH 'kiwi'", [
    "INSERT INTO f VALUES ('a kiwi')",
    "UPDATE f SET v = 'a plum'",
    "INSERT INTO f VALUES ('kiwi')",
    'DELETE FROM f',
  ]);
  testFollows(
    'FTS5 with external content',
    'CREATE TABLE t(v); CREATE VIRTUAL TABLE f USING fts5(v, content = t); '
        "INSERT INTO t VALUES ('kiwi')",
    "SELECT v FROM f('kiwi')",
    [
      "INSERT INTO f(f) VALUES ('rebuild')",
      "UPDATE t SET v = 'kiwi, changed behind the index'",
      "INSERT INTO f(f) VALUES ('delete-all')",
    ],
  );
  testFollows(
    'FTS5 without content',
    "CREATE VIRTUAL TABLE f USING fts5(v, content = '')",
    "SELECT rowid FROM f('kiwi')",
    ["INSERT INTO f VALUES ('kiwi')"],
  );
  testFollows(
    'an FTS5 vocabulary',
    '$fts; CREATE VIRTUAL TABLE words USING fts5vocab(f, row)',
    'SELECT term FROM words',
    ["INSERT INTO f VALUES ('kiwi')"],
  );
  testFollows(
    'an R-Tree',
    'CREATE VIRTUAL TABLE r USING rtree(id, low, high)',
    'SELECT id FROM r WHERE low <= 5 AND high >= 5',
    ['INSERT INTO r VALUES (1, 0, 9)', 'UPDATE r SET high = 4'],
  );
  testFollows(
    'sqlite_sequence',
    'CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT)',
    'SELECT seq FROM sqlite_sequence',
    [
      'INSERT INTO t DEFAULT VALUES',
      'INSERT INTO t DEFAULT VALUES',
      'UPDATE sqlite_sequence SET seq = 50',
    ],
  );
  testFollows(
    'sqlite_stat1',
    '$filled; ANALYZE; INSERT INTO t VALUES (3)',
    'SELECT stat FROM sqlite_stat1',
    ['ANALYZE'],
  );
  testFollows(
    'a TEMP table joined to a lasting one',
    '$filled; CREATE TEMP TABLE u(v)',
    'SELECT v FROM t JOIN u USING (v)',
    [
      'INSERT INTO u VALUES (1), (2)',
      'DELETE FROM t WHERE v = 1',
      'DELETE FROM u',
    ],
  );

  test('an attached table with the name of a main one', () async {
    final db = await openTemp();
    await db.execute('ATTACH ? AS other', [tempPath()]);
    await db.execute('CREATE TABLE other.t(pad, v)');
    await expectFollows(db, 'SELECT v FROM other.t WHERE v = 1', [
      'INSERT INTO other.t VALUES (0, 1)',
      'UPDATE other.t SET v = 2',
    ]);
  });

  test('eight streams opened at once on an empty FTS5 table', () async {
    final db = await openTemp(schema: fts);
    final streams = await Future.wait([
      for (var i = 0; i < 8; i++)
        db.follow("SELECT v, $i FROM f WHERE f MATCH 'kiwi'"),
    ]);
    await db.execute("INSERT INTO f VALUES ('kiwi')");
    await Future.wait(streams.map((stream) => stream.reaches(['kiwi'])));
  });

  test('what a failed statement or script still commits', () async {
    final db = await openTemp(schema: 'CREATE TABLE t(v UNIQUE)');
    final values = await db.follow('SELECT v FROM t');
    await errorOf(db.execute('INSERT OR FAIL INTO t VALUES (1), (1)'));
    await values.reaches([1]);
    await errorOf(db.executeScript('INSERT INTO t VALUES (2); BEGIN; oops'));
    await values.reaches([1, 2]);
  });

  test('a write made before a savepoint that is rolled back', () async {
    final db = await openTemp();
    await expectFollows(
      db,
      'SELECT v FROM t WHERE v = 1',
      ['INSERT INTO t VALUES (1)', 'DELETE FROM t'],
      apply: (write) => db.transaction((tx) async {
        await tx.execute(write);
        await errorOf(
          tx.transaction((inner) => inner.executeScript('DROP TABLE t; oops')),
        );
      }),
    );
  });

  test('300 streams on 300 tables, written by one transaction', () async {
    final tables = List.generate(300, (i) => 't$i');
    final db = await openTemp(schema: '');
    Future<void> forEachTable(String Function(String) sql) =>
        db.transaction((tx) => tx.executeScript(tables.map(sql).join(';')));
    await forEachTable((table) => 'CREATE TABLE $table(v)');
    final streams = await Future.wait([
      for (final table in tables) db.follow('SELECT v FROM $table'),
    ]);
    await forEachTable((table) => 'INSERT INTO $table VALUES (1)');
    await Future.wait(streams.map((stream) => stream.reaches([1])));
  });
}
