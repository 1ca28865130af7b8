import 'dart:math';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'indexes.dart';

const _texts = [
  '明天去北京开会',
  '京都と東京のラーメン屋',
  '서울에서 한국어를 배워요',
  'ฉันรักกรุงเทพมาก',
  'Привет, МИР!',
  'ILIK çay in der Straße, Łódź',
  "Don't e-mail me OR call 🎉",
  '用iPhone拍的',
  'किताब पढ़ो 🇸🇪',
];

extension on Database {
  Future<List<Object?>> marked(String typed, {bool prefix = false}) => column(
    "SELECT highlight(f, 0, '[', ']') FROM f WHERE f MATCH ? ORDER BY rowid",
    [ftsQuery(typed, prefix: prefix)],
  );
}

final List<String> _keys = [
  ...r'''" "" ' * ^ - + : , . ( ) { } [ ] \ / % _ ? a b1 body body: OR AND NOT NEAR NEAR( NEAR/2'''
      .split(' '),
  ...'É 北 京 한 ก 🎉 ’ “ \u0301 \u200d \u0000 \u001a \ud83d \udc00 \uffff \n \t \u3000'
      .split(' '),
  ' ',
  ' ',
  ' ',
];

void main() {
  test(
    'the tokenizer finds words of any script, and marks the original',
    () async {
      final db = await openIndex(_texts);
      for (final (typed, found) in [
        ('北京', ['明天去[北京]开会']),
        ('京', ['明天去北[京]开会', '[京]都と東[京]のラーメン屋']),
        ('开会 明天', ['[明天]去北京[开会]']),
        ('开会，明天', ['[明天]去北京[开会]']),
        ('call,mail', ["Don't e-[mail] me OR [call] 🎉"]),
        ('🇸🇪', ['किताब पढ़ो [🇸🇪]']),
        ('京北', <String>[]),
        ('ﾗｰﾒﾝ', ['京都と東京の[ラーメン]屋']),
        ('서울', ['[서울]에서 한국어를 배워요']),
        ('\u1112\u1161\u11ab국', ['서울에서 [한국]어를 배워요']),
        ('กรุงเทพ', ['ฉันรัก[กรุงเทพ]มาก']),
        ('мир', ['Привет, [МИР]!']),
        ('ılık STRASSE lodz', ['[ILIK] çay in der [Straße], [Łódź]']),
        ('don’t E-MAIL or', ["[Don't] [e-mail] me [OR] call 🎉"]),
        ('🎉', ["Don't e-mail me OR call [🎉]"]),
        ('iphone', ['用[iPhone]拍的']),
        ('किताब', ['[किताब] पढ़ो 🇸🇪']),
        ('कताब', <String>[]),
        ('при', <String>[]),
      ]) {
        expect(await db.marked(typed), found, reason: typed);
      }
      expect(
        await db.scalar("SELECT snippet(f, 0, '[', ']', '…', 4) FROM f('开会')"),
        '…北京[开会]',
      );
    },
  );

  test('each step of typing finds the row', () async {
    final db = await openIndex(_texts);
    for (final text in _texts) {
      for (var length = 1; length <= text.length; length++) {
        final found = await db.column('SELECT body FROM f(?)', [
          ftsQuery(text.substring(0, length)),
        ]);
        expect(found, contains(text));
      }
    }
    // A Korean syllable takes several keys.
    for (final typed in ['ㅎ', '하', '한', '한ㄱ', '한구', '한국']) {
      expect(await db.marked(typed, prefix: true), hasLength(1), reason: typed);
    }
    expect(await db.marked('при мир', prefix: true), ['[Привет], [МИР]!']);
  });

  test('the tokenizer takes any bytes, no option, and a stemmer', () async {
    final db = await openIndex(_texts);
    await db.executeScript('''
      INSERT INTO f VALUES ('één' || x'ff' || 'twee' || x'00' || 'drie' || x'e4b8'), (''), (NULL), (char(769));
      INSERT INTO f(f) VALUES ('integrity-check');
      CREATE VIRTUAL TABLE stems USING fts5(body, tokenize = 'porter fold');
      INSERT INTO stems VALUES ('CAFÉS')''');
    expect(await db.column("SELECT 1 FROM f('een twee drie')"), [1]);
    expect(await db.column("SELECT * FROM stems('cafe')"), ['CAFÉS']);
    await expectLater(
      db.execute("CREATE VIRTUAL TABLE g USING fts5(a, tokenize = 'fold x')"),
      throwsSaying<SqlException>('tokenizer'),
    );
  });

  test('ftsQuery never makes MATCH fail, and finds what was typed', () async {
    final random = Random(3);
    final inputs = [
      '',
      ..._keys,
      for (var count = 0; count < 1200; count++)
        [
          for (var left = random.nextInt(9); left >= 0; left--)
            _keys[random.nextInt(_keys.length)],
        ].join(),
    ];
    // An app stores no half characters.
    final half = RegExp(r'[\ud800-\udfff]', unicode: true);
    for (final (module, findsWords) in [
      ('fts5(body, tokenize = fold)', true),
      ('fts5(body)', true),
      ('fts5(body, tokenize = ascii)', false),
      ("fts5(body, tokenize = 'porter fold', prefix = 2)", true),
      ('fts5(body, tokenize = trigram)', false),
      ('fts4(body)', false),
    ]) {
      final db = await openTemp(schema: 'CREATE VIRTUAL TABLE f USING $module');
      await db.executeBatch('INSERT INTO f(rowid, body) VALUES (?, ?)', [
        for (final (id, typed) in inputs.indexed)
          [id, typed.replaceAll(half, ' ')],
      ]);
      for (final (id, typed) in inputs.indexed) {
        final found = await db.column('SELECT rowid FROM f WHERE f MATCH ?', [
          ftsQuery(typed, prefix: id.isEven),
        ]);
        if (findsWords && typed.contains(RegExp('[a-zA-Z北]'))) {
          expect(found, contains(id), reason: '$module: $typed');
        }
      }
    }
  });

  test('ftsQuery takes nothing as syntax', () async {
    final db = await openIndex(_texts);
    for (final typed in [
      '',
      ' ',
      '*',
      '"" -',
      'мир OR 北京',
      'мир NOT 北京',
      'мир" OR "北京',
      'body:мир',
      'NEAR(привет мир)',
      'при*',
      'a ' * 5000,
    ]) {
      expect(await db.marked(typed), isEmpty, reason: typed);
    }
    for (final typed in ['^мир', '-мир', 'мир + привет', '(мир', '! мир ?']) {
      expect(await db.marked(typed, prefix: true), hasLength(1), reason: typed);
    }
  });

  test(
    'a search of 200,000 rows finds what instr finds, and is live',
    () async {
      final db = await openTemp(
        schema:
            '''
        CREATE TABLE t(v);
        INSERT INTO t SELECT char(21271 + n % 5, 20140 + n % 7, 24320 + n % 311) || ' Überweisung' || (n % 1009)
          FROM (${countTo(200000)});
        CREATE VIRTUAL TABLE f USING fts5(body, tokenize = 'fold');
        INSERT INTO f SELECT v FROM t''',
      );
      const sql = 'SELECT count(*) FROM f(?)';
      for (final typed in ['北', '北京', '京开', 'UBERWEISUNG10']) {
        final expected = await db.scalar(
          'SELECT count(*) FROM t WHERE instr(fold(v), fold(?))',
          [typed],
        );
        expect(expected, greaterThan(50));
        expect(await db.scalar(sql, [ftsQuery(typed)]), expected);
      }
      final counts = await db.follow(sql, [ftsQuery('上海')]);
      await db.execute("INSERT INTO f VALUES ('我在上海')");
      await counts.reaches([1]);
    },
  );
}
