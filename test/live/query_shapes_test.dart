import '../support/support.dart';
import 'following.dart';

const _tables = '''
  CREATE TABLE x(k, v);
  CREATE TABLE y(k, w);
  CREATE VIEW joined AS SELECT v, w FROM x JOIN y USING (k);
  CREATE VIEW of_view AS SELECT v AS renamed FROM joined;
  INSERT INTO x VALUES (1, 'a'), (2, 'b');
  INSERT INTO y VALUES (1, 'p')''';

/// Each changes which rows of `x` have a partner in `y`.
const _pairings = [
  "INSERT INTO y VALUES (2, 'q')",
  'UPDATE y SET k = 9 WHERE k = 1',
  "UPDATE x SET k = 9 WHERE v = 'a'",
  'DELETE FROM y',
];

void main() {
  test('the order of a skip-scan that only the bound values allow', () async {
    final db = await openTemp(
      schema:
          '''
      CREATE TABLE t(id INTEGER PRIMARY KEY, kind, body TEXT COLLATE NOCASE, v);
      CREATE INDEX by_kind ON t(kind, body);
      INSERT INTO t SELECT n, n % 2, iif(n < 3, 'a', 'b' || n), n FROM (${countTo(300)});
      ANALYZE''',
    );
    await expectFollows(
      db,
      'SELECT v FROM t WHERE body LIKE ?',
      ['UPDATE t SET kind = 2 WHERE id = 2'],
      parameters: ['a%'],
    );
  });

  // A filter on one side of a join says nothing exact about the other side.
  for (final (left, right, key, partner) in [
    ('TEXT COLLATE NOCASE', 'TEXT', "'a'", "'A'"),
    ('INTEGER', 'TEXT', '1', "'01'"),
  ]) {
    testFollows(
      'a join of $left with $right',
      'CREATE TABLE x(k $left); CREATE TABLE y(k $right); '
          'INSERT INTO x VALUES ($key)',
      'SELECT count(*) FROM x JOIN y ON x.k = y.k WHERE x.k = $key',
      ['INSERT INTO y VALUES ($partner)', 'DELETE FROM y'],
    );
  }

  for (final sql in [
    'SELECT v FROM x JOIN y ON x.k = y.k',
    'SELECT v FROM x JOIN y USING (k)',
    'SELECT v FROM x NATURAL JOIN y',
    'SELECT v FROM x, y WHERE x.k = y.k',
    'SELECT v FROM x CROSS JOIN y ON x.k = y.k',
    'SELECT v, w FROM x LEFT JOIN y USING (k)',
    'SELECT v FROM x LEFT JOIN y ON x.k = y.k WHERE y.k IS NULL',
    'SELECT v, w FROM y RIGHT JOIN x USING (k)',
    'SELECT v, w FROM x FULL JOIN y USING (k)',
    'SELECT y.v FROM x AS y JOIN y AS x USING (k)',
    'SELECT * FROM joined',
    'SELECT * FROM of_view',
    'SELECT count(*) FROM of_view',
    'SELECT v FROM x WHERE k IN (SELECT k FROM y)',
    'SELECT v FROM x WHERE NOT EXISTS (SELECT 1 FROM y WHERE y.k = x.k)',
    'SELECT (SELECT w FROM y WHERE y.k = x.k) FROM x',
    'SELECT v FROM (SELECT * FROM x NATURAL JOIN y)',
    'WITH c AS MATERIALIZED (SELECT k FROM y) SELECT v FROM x JOIN c USING (k)',
    'WITH x AS (SELECT k FROM y) SELECT v FROM main.x WHERE k IN x',
    'SELECT k FROM x INTERSECT SELECT k FROM y',
    'SELECT k FROM x EXCEPT SELECT k FROM y',
    'SELECT k FROM x UNION ALL SELECT k FROM y',
    'SELECT v, count(*) OVER () FROM x JOIN y USING (k)',
    'SELECT v FROM x GROUP BY v HAVING max(k) IN (SELECT k FROM y)',
    'SELECT v FROM x, json_each((SELECT json_group_array(k) FROM y)) j '
        'WHERE j.value = x.k',
    'select "V" from [X] join MAIN.`Y` using ("K")',
  ]) {
    testFollows(sql, _tables, sql, _pairings);
  }

  // Queries with a term that looks as if it bounded the rows, and does not.
  for (final (sql, write) in [
    ("SELECT v FROM x WHERE k = 1 OR v = 'z'", "INSERT INTO x VALUES (5, 'z')"),
    (
      "SELECT v FROM x WHERE k = 1 AND 0 OR v = 'z'",
      "UPDATE x SET v = 'z' WHERE k = 2",
    ),
    ('SELECT v FROM x WHERE NOT k = 1', 'DELETE FROM x WHERE k = 2'),
    ('SELECT v FROM x WHERE k IS NOT 1', 'DELETE FROM x WHERE k = 2'),
    ('SELECT v FROM x WHERE k NOT IN (1)', 'DELETE FROM x WHERE k = 2'),
    ('SELECT v FROM x WHERE k = 1 = 0', 'DELETE FROM x WHERE k = 2'),
    ('SELECT v FROM x WHERE k = 1 + 1', 'DELETE FROM x WHERE k = 2'),
    ('SELECT v FROM x WHERE k IS TRUE', 'DELETE FROM x WHERE k = 2'),
    ('SELECT v FROM x WHERE k IN (1, rowid)', 'DELETE FROM x WHERE k = 2'),
    (
      'SELECT v FROM x WHERE 0 BETWEEN 0 AND k = 1',
      'DELETE FROM x WHERE k = 2',
    ),
    (
      'SELECT v FROM x WHERE rowid NOT BETWEEN 0 AND 1',
      'DELETE FROM x WHERE k = 2',
    ),
    ('SELECT k - 1 AS j FROM x WHERE j = 1', 'DELETE FROM x WHERE k = 2'),
    (
      'SELECT count(*) FILTER (WHERE k = 1), count(*) FROM x',
      'DELETE FROM x WHERE k = 2',
    ),
    ('SELECT v, w FROM x LEFT JOIN y ON x.k = 1', 'DELETE FROM x WHERE k = 2'),
    ('SELECT b.v FROM x a, x b WHERE a.k = 1', 'DELETE FROM x WHERE k = 2'),
    (
      'SELECT (SELECT count(*) FROM x) FROM x WHERE k = 1',
      'DELETE FROM x WHERE k = 2',
    ),
    (
      'SELECT v FROM x WHERE k = 1 UNION SELECT v FROM x',
      'DELETE FROM x WHERE k = 2',
    ),
    ('SELECT v FROM x, y WHERE y.k = 1', 'DELETE FROM x WHERE k = 2'),
    (
      'SELECT * FROM (SELECT k - 1 AS k FROM x) x WHERE k = 1',
      'DELETE FROM x WHERE k = 2',
    ),
    (
      'SELECT * FROM (SELECT k FROM x LIMIT 1) WHERE k = 2',
      'DELETE FROM x WHERE k = 1',
    ),
    for (final inner in [
      'SELECT k, count(*) OVER () FROM x',
      'SELECT max(k) AS k, count(*) FROM x',
      'SELECT k, (SELECT min(x.v)) FROM x',
      "SELECT k, min(v) FROM x GROUP BY v > ''",
    ])
      ('SELECT * FROM ($inner) WHERE k = 2', 'DELETE FROM x WHERE k = 1'),
    (
      'SELECT (SELECT count(*) FROM x b WHERE b.k = a.k OR b.v = \'b\') '
          'FROM x a WHERE k = 1',
      'DELETE FROM x WHERE k = 2',
    ),
    ('SELECT v FROM x WHERE (k, v) < (2, \'c\')', 'DELETE FROM x WHERE k = 2'),
    (
      'SELECT count(*) FROM x, of_view WHERE x.k = 2',
      'DELETE FROM x WHERE k = 1',
    ),
  ]) {
    testFollows(sql, _tables, sql, [write]);
  }

  // Queries that read a column without showing it.
  for (final sql in [
    'SELECT v FROM x ORDER BY k',
    'SELECT count(*) FROM x GROUP BY k > 1',
    'SELECT rank() OVER (ORDER BY k), v FROM x',
    'SELECT v FROM x LIMIT (SELECT min(k) FROM x)',
  ]) {
    testFollows(sql, _tables, sql, ['UPDATE x SET k = 3 WHERE k = 1']);
  }

  testFollows(
    'a recursive CTE',
    _tables,
    'WITH RECURSIVE up(n) AS (SELECT 1 UNION SELECT k + 1 FROM x, up '
        'WHERE k = n) SELECT max(n) FROM up',
    ["INSERT INTO x VALUES (3, 'c')", 'DELETE FROM x WHERE k = 2'],
  );
}
