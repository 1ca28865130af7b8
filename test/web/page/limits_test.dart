import 'package:livelite/livelite.dart';

import '../../support/support.dart';

void main() {
  // A browser gives the module far less stack than a thread of ours has.
  String nested(int depth, String start, String middle, String end) =>
      '${start * depth}$middle${end * depth}';
  final views = [
    'CREATE VIEW v0 AS SELECT 1 AS v',
    for (var i = 1; i <= 300; i++) 'CREATE VIEW v$i AS SELECT v FROM v${i - 1}',
  ];
  for (final (name, schema, sql) in [
    ('sums', '', 'SELECT 1${' + 1' * 998}'),
    ('calls', '', 'SELECT ${nested(490, 'abs(', '1', ')')}'),
    ('subqueries', '', nested(300, 'SELECT * FROM (', 'SELECT 1', ')')),
    ('unions', '', 'SELECT 1${' UNION SELECT 1' * 499}'),
    ('views', views.join(';'), 'SELECT v FROM v300'),
    ('JSON', '', "SELECT json('${nested(999, '[', '1', ']')}')"),
    ('groups', '', "SELECT 'a' REGEXP '${nested(500, '(', 'a', ')')}'"),
  ]) {
    test('deeply nested $name run, also live', () async {
      final db = await openTemp(schema: schema);
      expect(await db.stream(sql).first, await db.select(sql));
    });
  }

  test('SQL that is too deep is refused, and crashes nothing', () async {
    const depth = 100000;
    final db = await openTemp();
    for (final sql in [
      'SELECT ${nested(depth, '(', 'v', ')')} FROM t',
      'SELECT v FROM t WHERE v${' + 1' * depth}',
      'SELECT v FROM t WHERE ${'NOT ' * depth}v',
      nested(depth, 'SELECT * FROM (', 'SELECT 1', ')'),
      'SELECT v FROM t${' UNION SELECT 1' * depth}',
    ]) {
      await expectLater(db.select(sql), throwsSqlError(Code.error));
      await expectLater(db.stream(sql).first, throwsSqlError(Code.error));
    }
  });

  test('the longest patterns match, and a longer one is refused', () async {
    final db = await openTemp();
    for (final (operator, wildcard) in [('LIKE', '%a'), ('GLOB', '*a')]) {
      Future<Object?> match(int count) =>
          db.scalar('SELECT ? $operator ?', ['a' * 20000, wildcard * count]);
      expect(await match(2500), 1);
      await expectLater(match(2501), throwsSaying<SqlException>('too complex'));
    }
  });

  test('a runaway trigger names its limit', () async {
    final db = await openTemp(
      schema: '''
        CREATE TABLE t(v);
        CREATE TRIGGER again AFTER INSERT ON t BEGIN INSERT INTO t VALUES (1); END''',
    );
    await db.execute('PRAGMA recursive_triggers = 1');
    await expectLater(
      db.execute('INSERT INTO t VALUES (1)'),
      throwsSaying<SqlException>('nested too deep'),
    );
  });

  test('what a browser cannot do is named', () async {
    await expectLater(
      Database.open(tempPath(), extensions: [SqliteExtension.file('any')]),
      throwsSaying<ArgumentError>('cannot load `extensions`'),
    );
    final db = await openTemp(path: ':memory:');
    await expectLater(
      db.execute('ATTACH ? AS other', [tempPath()]),
      throwsSaying<SqlException>('cannot use files'),
    );
  });
}
