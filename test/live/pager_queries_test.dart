import 'package:livelite/livelite.dart';

import '../oracle/outcome.dart';
import '../support/support.dart';
import 'paged.dart';

final _schema =
    '''
  CREATE TABLE payee(id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, code TEXT UNIQUE);
  CREATE TABLE entry(id INTEGER PRIMARY KEY, payee INTEGER, day TEXT NOT NULL, amount REAL, odd);
  CREATE INDEX by_day ON entry(day, amount DESC);
  CREATE INDEX by_payee ON entry(payee);
  CREATE INDEX by_code ON payee(code COLLATE NOCASE);
  CREATE VIEW register AS SELECT e.*, p.name FROM entry e LEFT JOIN payee p ON p.id = e.payee;
  CREATE TABLE tag(name TEXT COLLATE NOCASE, weight);
  CREATE VIEW mixed AS SELECT id, id % 12 AS v FROM entry UNION ALL SELECT -id, code FROM payee;
  CREATE VIEW typed AS SELECT -id AS id, code AS v FROM payee UNION ALL SELECT id, payee FROM entry;
  CREATE VIRTUAL TABLE note USING fts5(body);
  ${counting(1, 14)} INSERT INTO payee
    SELECT i, json_extract('["ada", "Ada", "Émile", "emil", "Zoë", null, "bo"]', '\$[' || (i % 7) || ']'), i FROM n;
  ${counting(1, 40)} INSERT INTO entry SELECT i, nullif(i * 7 % 16, 0), '2024-01-0' || (i % 4), nullif(i % 5, 2) * 0.1,
    CASE i % 7 WHEN 0 THEN NULL WHEN 1 THEN i % 3 WHEN 2 THEN i % 3 * 1.0 WHEN 3 THEN '' || (i % 3)
      WHEN 4 THEN zeroblob(i % 3) WHEN 5 THEN CAST(x'61ff' AS TEXT) || (i % 2) ELSE -9e999 END FROM n;
  ${counting(0, 15)} INSERT INTO tag SELECT char(97 + i / 2 - i % 2 * 32), i % 3 / 2 FROM n;
  INSERT INTO note(rowid, body) SELECT id, 'tea ' || substr('milk tea tea and more', 1, id % 6 * 4) FROM entry''';

/// Where the key has to break ties, the terms after `…|` say how it does.
const _queries = [
  'SELECT * FROM entry ORDER BY id DESC',
  'SELECT id FROM entry ORDER BY day…|, id',
  'SELECT id FROM entry ORDER BY day, amount DESC…|, id',
  'SELECT id FROM entry ORDER BY day DESC, amount…|, id DESC',
  'SELECT id FROM entry ORDER BY amount DESC…|, id DESC',
  'SELECT id FROM entry ORDER BY payee NULLS LAST, id DESC',
  'SELECT id FROM entry ORDER BY payee DESC NULLS FIRST, amount NULLS LAST, id',
  'SELECT id, odd FROM entry ORDER BY odd, id',
  'SELECT id FROM entry ORDER BY odd DESC, id; -- The end.',
  'SELECT id FROM entry ORDER BY id % 3 DESC, -id /* open',
  'SELECT id, amount * 2 AS twice, day FROM entry ORDER BY twice DESC, 3, (1)',
  'SELECT id, -amount AS amount FROM entry ORDER BY amount, id',
  'SELECT id, -amount AS amount, payee AS p FROM entry ORDER BY amount + 0, -p, id',
  'SELECT id, id AS other, id FROM entry ORDER BY id, day',
  'SELECT * FROM register ORDER BY name, day DESC, id',
  'SELECT id, name FROM register ORDER BY name COLLATE BINARY DESC, id',
  'SELECT id, name FROM register ORDER BY 2 COLLATE UNICODE, id',
  "SELECT id FROM register ORDER BY name || '' , id",
  "SELECT id FROM register ORDER BY (name COLLATE UNICODE) || '', id",
  'SELECT id FROM register ORDER BY +name, id',
  'SELECT e.id, p.code FROM entry e JOIN payee p ON p.id = e.payee ORDER BY p.code, e.id',
  'SELECT e.id FROM entry e LEFT JOIN payee p ON p.id = e.payee ORDER BY p.id DESC, e.id',
  'SELECT * FROM entry NATURAL LEFT JOIN payee ORDER BY name, id',
  'SELECT e.id FROM payee p RIGHT JOIN entry e ON p.id = e.payee ORDER BY p.id DESC, e.id',
  'SELECT id FROM entry e ORDER BY (SELECT name FROM payee WHERE id = e.payee), id',
  'SELECT name AS id FROM tag ORDER BY weight…|, name, name COLLATE BINARY',
  'SELECT name AS id FROM tag ORDER BY name DESC…|, name COLLATE BINARY DESC',
  'SELECT code AS id FROM payee ORDER BY code COLLATE NOCASE',
  'SELECT payee AS id, count(*) FROM entry WHERE payee GROUP BY payee ORDER BY payee DESC',
  'SELECT payee AS id FROM entry WHERE payee GROUP BY 1 HAVING count(*) > 1 ORDER BY max(amount) DESC, id',
  'SELECT DISTINCT payee AS id FROM entry WHERE payee ORDER BY payee % 3, payee',
  'SELECT id, day FROM entry UNION ALL SELECT -id, code FROM payee ORDER BY day DESC, 1',
  'SELECT id, payee FROM entry UNION SELECT -id, id % 3 AS k FROM payee ORDER BY k, id',
  'SELECT id FROM entry EXCEPT SELECT id * 2 FROM payee ORDER BY entry.id DESC',
  'SELECT id, name FROM payee UNION ALL SELECT -id, day FROM entry ORDER BY name, id',
  "SELECT id, name || '' FROM payee UNION ALL SELECT -id, name FROM payee ORDER BY 2, 1",
  "SELECT id, name || '' FROM payee UNION SELECT -id, name FROM payee ORDER BY 2 DESC, 1",
  "SELECT id, name || '' FROM payee UNION SELECT -id, name FROM payee ORDER BY 2, 1 COLLATE BINARY",
  "SELECT id + 20 AS id, name || '', 0 FROM payee UNION ALL SELECT * FROM payee ORDER BY 2, 1",
  "SELECT id, name || '' FROM payee UNION ALL SELECT 0, 'b' UNION ALL SELECT -id, name COLLATE UNICODE FROM payee ORDER BY 2, 1",
  'SELECT id, payee FROM entry UNION ALL SELECT -id, code FROM payee ORDER BY 2, 1',
  'SELECT id, code FROM payee UNION ALL SELECT -id, payee FROM entry ORDER BY 2 DESC, 1',
  'SELECT id, code FROM payee UNION SELECT -id, payee FROM entry ORDER BY 2, 1',
  'SELECT id, amount FROM entry UNION ALL SELECT -id, 0 FROM payee ORDER BY id',
  'SELECT id, amount FROM entry UNION SELECT -id, id % 2 FROM payee ORDER BY 2, 1',
  'SELECT id FROM mixed ORDER BY v, id',
  'SELECT id FROM typed ORDER BY v, id',
  'WITH big AS (SELECT * FROM entry ORDER BY amount DESC, id LIMIT 20) SELECT id FROM big ORDER BY day, id',
  'WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 20) SELECT * FROM n ORDER BY id DESC',
  'SELECT id, sum(amount) OVER (ORDER BY day, id) AS balance FROM entry ORDER BY day DESC, id DESC',
  'SELECT id FROM entry WINDOW w AS (PARTITION BY day ORDER BY id) ORDER BY row_number() OVER w, id',
  "SELECT rowid AS id, * FROM note('tea') ORDER BY rowid DESC",
  "SELECT rowid AS id, highlight(note, 0, '[', ']') FROM note WHERE note MATCH 'tea' ORDER BY rank…|, rowid",
  "SELECT rowid AS id, bm25(note) AS score FROM note('tea') ORDER BY -score, id",
  "SELECT e.*, snippet(note, 0, '', '', '', 2) FROM note JOIN entry e ON e.id = note.rowid WHERE note MATCH 'milk' ORDER BY note.rowid DESC",
  "SELECT value AS id FROM json_each('[5, 3, 8, 1, 9, 2, 7]') ORDER BY key DESC",
];

void main() {
  test('every kind of query is paged in its order, both ways', () async {
    final db = await openTemp(schema: _schema);
    final faults = <String>[];
    for (final query in _queries) {
      final [sql, ...ties] = query.split('…|');
      final full = await db.select('$sql${ties.join()}');
      try {
        await _expectScrolls(
          db.pager(sql, [], key: 'id', pageSize: 3, maxRows: 7),
          full,
        );
      } on TestFailure catch (failure) {
        faults.add('$sql\n$failure');
      }
    }
    if (faults.isNotEmpty) fail(faults.join('\n\n'));
  });

  test('parameters of every style keep their places', () async {
    final db = await openTemp(schema: _schema);
    final ids = InList(through(3, 30));
    for (final (filter, order, parameters) in <(String, String, Object)>[
      ('id > ? AND id IN (?)', 'id % ?', [5, ids, 4]),
      ('id IN (?3) AND id > ?1', 'id % ?1', [5, null, ids]),
      (r'id > $2', r'id % $1', [3, 9]),
      ('id > :least AND id IN (@ids)', 'id % :least', {'ids': ids, 'least': 6}),
    ]) {
      final sql = 'SELECT id FROM entry WHERE $filter ORDER BY $order, id';
      await _expectScrolls(
        db.pager(sql, parameters, key: 'id', pageSize: 3, maxRows: 7),
        await db.select(sql, parameters),
      );
    }
  });

  test('a stored view may have strings in double quotes', () async {
    final path = tempPath();
    final old = await Database.open(path, doubleQuotedStrings: true);
    await old.executeScript(
      '''CREATE VIEW v AS ${counting(1, 9)} SELECT "i" AS id, "it's" FROM n''',
    );
    await old.close();
    final db = await openTemp(path: path, schema: '');
    const sql = 'SELECT * FROM v ORDER BY id';
    await _expectScrolls(
      db.pager(sql, [], key: 'id', pageSize: 2),
      await db.select(sql),
    );
  });

  test('thousands of ties are neither skipped nor repeated', () async {
    final db = await openChat(0);
    await db.execute(addMessages(1, 5000, 'i % 2'));
    const sql = 'SELECT id FROM message WHERE chat = 1 ORDER BY sent DESC';
    await _expectScrolls(
      db.pager(sql, [], key: 'id', pageSize: 200),
      await db.select('$sql, id DESC'),
    );
  });

  test('integers keep all 64 bits, also under dart2js', () async {
    final db = await openTemp(
      schema:
          'CREATE TABLE t(v); ${counting(0, 9)} INSERT INTO t SELECT 9223372036854775798 + i FROM n',
    );
    final pager = db.pager(
      'SELECT v FROM t ORDER BY v',
      [],
      key: 'v',
      pageSize: 2,
    );
    final (screen, least) = (
      await show(pager),
      BigInt.parse('9223372036854775798'),
    );
    await pager.jumpTo([least + BigInt.from(5)]);
    await pager.loadBefore();
    expect(
      screen.page.rows.map((row) => (row.get<BigInt>('v') - least).toInt()),
      [3, 4, 5, 6],
    );
  });

  test(
    'a jump takes several values, with their directions and collations',
    () async {
      final db = await openTemp(schema: _schema);
      const sql =
          'SELECT id, name, day FROM register ORDER BY name NULLS LAST, day DESC, id';
      final (pager, full) = (
        db.pager(sql, [], key: 'id', pageSize: 1),
        await db.select(sql),
      );
      final screen = await show(pager);
      for (final row in full) {
        final name = (row['name'] as String?)?.replaceAll('a', 'A');
        await pager.jumpTo([name, row['day'], row['id']]);
        expect(screen.ids, [row['id']]);
      }
      await pager.jumpTo([null]);
      expect(screen.ids, [full.firstWhere((row) => row['name'] == null)['id']]);
    },
  );
}

/// Scrolls to the end and back, and compares each window with [full].
Future<void> _expectScrolls(Pager pager, ResultSet full) async {
  final screen = await show(pager);
  final (ids, size) = (
    [for (final row in full) row['id']],
    screen.page.rows.length,
  );
  expect(full.length, greaterThan(size * 2));
  void expectRun({int? start, int? end}) {
    expect(screen.events.errors, isEmpty);
    final rows = screen.page.rows;
    final from = start ?? end! - rows.length;
    expect(rows.columns, full.columns);
    final expected = full.skip(from).take(rows.length).toList();
    expect(
      firstDifference(expected, rows),
      null,
      reason: '$rows is not from $from of $ids',
    );
    expect(screen.ends, (from > 0, from + rows.length < full.length));
  }

  for (var end = size; end < full.length + size; end += size) {
    expectRun(end: end.clamp(0, full.length));
    await pager.loadAfter();
  }
  await pager.jumpToEnd();
  for (var start = full.length - size; start > -size; start -= size) {
    expectRun(start: start.clamp(0, full.length));
    await pager.loadBefore();
  }
  await screen.events.subscription.cancel();
}
