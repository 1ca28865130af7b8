import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _malformed = 'full-text query is malformed';
const _search = 'SELECT * FROM f WHERE f MATCH ?';

Future<Database> _open(String module) => openTemp(
  schema:
      "CREATE VIRTUAL TABLE f USING $module; INSERT INTO f VALUES ('an e-mail')",
);

void main() {
  for (final (module, query) in [
    for (final query in [
      'e-mail', 'hunter:x', '{hunter}: x', '"hun""ter":x', 'hunter AND', //
      'a NOT NOT hunter',
      '"hunter',
      'hunter@x',
      '',
      '*hunter',
      'NEAR(a b, hunter)',
      '${'(' * 200}hunter', 'hunter${' NOT a' * 300}',
    ])
      ('fts5(v)', query),
    for (final query in ['v:hunter', '"hunter a"', 'NEAR(hunter a)'])
      ('fts5(v, detail=none)', query),
    for (final module in ['fts3(v)', 'fts4(v)'])
      for (final query in ['"hunter', '(hunter', 'hunter${' NOT a' * 300}'])
        (module, query),
  ]) {
    test(
      '$module calls `${query.padRight(20).substring(0, 20).trim()}` malformed',
      () async {
        final db = await _open(module);
        const delete = 'DELETE FROM f WHERE f MATCH ?';
        for (final call in <Future<Object?> Function()>[
          () => db.select(_search, [query]),
          () => db.select('SELECT * FROM f WHERE f MATCH trim(?)', [query]),
          () => db.selectChunks(_search, [query]).first,
          () => db.stream(_search, [query]).first,
          () => db.execute(delete, [query]),
          () => db.executeBatch(delete, [
            [query],
          ]),
        ]) {
          final error = await errorOf(call());
          expect(
            error,
            isSqlError(Code.error).saying(_malformed).saying('MATCH'),
          );
          expect('$error', isNot(contains(RegExp('hun|mail|no such column'))));
        }
      },
    );
  }

  test('the advice works', () async {
    final db = await _open('fts5(v)');
    await expectLater(
      db.select(_search, ['e-mail']),
      throwsSaying<SqlException>('double quotes'),
    );
    expect(await db.column(_search, ['"e-mail"']), ['an e-mail']);
  });

  test('a query that changes on its way is hidden too', () async {
    final db = await _open('fts5(v)');
    final error = await errorOf(
      db.select('SELECT * FROM f(lower(?))', ['E-MAIL']),
    );
    expect('$error', allOf([contains(_malformed), isNot(contains('mail'))]));
  });

  test("a query in the SQL keeps SQLite's words", () async {
    final db = await _open('fts5(v)');
    const sql = "SELECT * FROM f('e-mail')";
    final refused = throwsA(
      isSqlError(Code.error).saying('$_malformed: no such column: mail'),
    );
    await expectLater(db.select(sql), refused);
    await expectLater(db.executeScript(sql), refused);
  });

  test('a column that has been dropped is not blamed on a query', () async {
    final db = await openTemp(schema: 'CREATE TABLE t(v, mail)');
    const sql = 'SELECT mail FROM t WHERE v = ?';
    await db.execute(sql, ['e-mail']);
    await db.execute('ALTER TABLE t DROP mail');
    await expectLater(
      db.execute(sql, ['e-mail']),
      throwsA(
        isA<SqlException>().having(
          (e) => e.message,
          'message',
          'no such column: mail',
        ),
      ),
    );
  });
}
