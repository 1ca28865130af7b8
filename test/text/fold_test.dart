import 'package:livelite/livelite.dart';

import '../support/support.dart';

void main() {
  test('drops case and accents, and keeps letters', () async {
    final db = await openTemp();
    for (final (text, folded) in [
      ('Мир', 'мир'),
      ('ILIK ılık İstanbul', 'ilik ilik istanbul'),
      ('Straße STRAẞE', 'strasse strasse'),
      ('Łódź', 'lodz'),
      ('Ærø Œuvre Þór Đà Nẵng', 'aero oeuvre thor da nang'),
      ('E\u0301 co\u00adop', 'e coop'),
      ('ΟΔΌΣ οδός', 'οδοσ οδοσ'),
      ('Ёж МОЙ мои', 'еж мой мои'),
      ('ＡＢＣ１ ﬁ ｶﾞ', 'abc1 fi ガ'),
      ('שָׁלוֹם مُحَمَّـد', 'שלום محمد'),
      ('한국 が 北京 किताब ที่ 🎉', '한국 が 北京 किताब ที่ 🎉'),
      ('É\u0000É', 'e\u0000e'),
      ('', ''),
    ]) {
      expect(await db.scalar('SELECT fold(?)', [text]), folded);
    }
    final others = await db.select(
      "SELECT fold(NULL), fold(1e100), fold(x'41'), hex(fold('É' || x'ff' || 'A'))",
    );
    expect(others.single.values, [null, '1.0e+100', 'a', '65FF61']);
    for (final call in ['fold()', 'fold(1, 2)']) {
      await expectLater(
        db.select('SELECT $call'),
        throwsSaying<SqlException>('wrong number of arguments'),
      );
    }
  });

  test('works in an index and a generated column, trusted or not', () async {
    final path = tempPath();
    final first = await openTemp(
      path: path,
      schema: '''
        CREATE TABLE t(v, stored AS (fold(v)) STORED, virtual AS (fold(v)));
        CREATE UNIQUE INDEX by_fold ON t(fold(v))''',
    );
    await first.close();
    final db = await closedAtEnd(
      Database.open(path, setup: ['PRAGMA trusted_schema = OFF']),
    );
    await db.execute("INSERT INTO t VALUES ('Łódź')");
    const sql = "SELECT stored || virtual FROM t WHERE fold(v) = fold('LODZ')";
    expect(await db.scalar(sql), 'lodzlodz');
    expect(
      '${await db.select('EXPLAIN QUERY PLAN $sql')}',
      contains('by_fold'),
    );
    await expectLater(
      db.execute("INSERT INTO t VALUES ('lodz')"),
      throwsSqlError(Code.constraint),
    );
  });
}
