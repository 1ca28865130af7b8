// The SQL functions that drift calls, against what it computes in Dart.
import 'dart:math';

import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _atoms = [
  ...['a', 'B', 'я', 'Ж', '𝌆', '.', '-', ' ', '}', ']', '&', '~', '#', '{,2}'],
  ...[r'\d', r'\D', r'\w', r'\W', r'\s', r'\S', r'\n', r'\.', r'\<', r'\z'],
  ...[r'\x61', r'\u044f', r'\ud834\udf06', r'\u{1d306}', r'\cJ', r'\0', r'\v'],
  ...['[a-c]', '[^a]', '[^]', '[]', '[a-]', '[[]', '[&&a]', '[а-я]', '[𝌆]'],
  ...[r'[\d-a]', r'[^\S\n]', r'[\b]', r'[\ud800-\udbff]', '(a|я)', '(?:a|)'],
];
const _joints = ['', '', '', '*', '+', '??', '{2}', '{1,}', '{0,1}', '|', r'$'];
const _starts = ['', '', '^', r'\b', '(?<name>a?)'];
const _letters = [
  ...['a', 'A', 'b', 'я', 'Я', 'ж', '𝌆', '1', '-', '.', '[', '&', '<', 'z'],
  ...[' ', '\u00a0', '\n', '\r', '\u0000', '\b', '}', '#'],
];

Future<Object?> _scalar(Database db, String sql, List<Object?> values) async =>
    (await db.select('SELECT $sql', values)).single.at(0);

void main() {
  test('regexp_moor_ffi answers as RegExp does, under every flag', () async {
    final (db, random) = (await openTemp(), Random(1));
    String pick(List<String> list) => list[random.nextInt(list.length)];
    String some(int most, String Function() part) =>
        [for (var n = random.nextInt(most); n >= 0; n--) part()].join();
    // No CR before an LF: `^` and `$` do not match between them.
    final texts = [
      '',
      for (var n = 0; n < 60; n++)
        some(4, () => pick(_letters)).replaceAll('\r\n', '\n'),
    ];
    var matches = 0;
    for (var round = 0; round < 1500; round++) {
      final source =
          pick(_starts) + some(3, () => pick(_atoms) + pick(_joints));
      final flags = random.nextInt(16);
      final RegExp pattern;
      try {
        pattern = RegExp(
          source,
          multiLine: flags & 1 != 0,
          caseSensitive: flags & 2 == 0,
          unicode: flags & 4 != 0,
          dotAll: flags & 8 != 0,
        );
      } on FormatException {
        continue;
      }
      final rows = await db.select(
        'SELECT column1 FROM (VALUES ${texts.map((_) => '(?)').join(',')}) '
        'WHERE regexp_moor_ffi(?, column1, ?)',
        [...texts, source, flags],
      );
      final expected = texts.where(pattern.hasMatch).toList();
      expect([source, flags, firstColumn(rows)], [source, flags, expected]);
      matches += expected.length;
    }
    expect(matches > 5000, true);
  });

  test('flags may differ from row to row, and null gives null', () async {
    final rows = await (await openTemp()).select(
      "SELECT regexp_moor_ffi('a', column1, column2) "
      "FROM (VALUES ('A', 0), ('A', 2), ('A', 0), (NULL, 0))",
    );
    expect(firstColumn(rows), [0, 1, 0, null]);
  });

  for (final (source, cause) in [
    ('(?=secret)', 'look-around'),
    (r'(secret)\1', 'backreferences'),
    (r'secret\p{L}', 'properties'),
    ('[secret', 'ends too soon'),
    ('(secret', 'group'),
  ]) {
    test('the pattern $source is refused', () async {
      final call = _scalar(await openTemp(), "regexp_moor_ffi(?, '', 4)", [
        source,
      ]);
      final message = (await errorOf(call) as SqlException).message;
      expect(
        [message.contains(cause), message.contains('secret')],
        [true, false],
      );
    });
  }

  test(
    'dartRegExp changes REGEXP on every connection of its database',
    () async {
      const sql = "SELECT 'a' || char(10) REGEXP 'a.', 'xb' REGEXP '^a|b'";
      expect((await (await openTemp()).select(sql)).single.values, [1, 0]);
      final db = await Database.open(':memory:', extensions: [dartRegExp]);
      addTearDown(db.close);
      expect((await db.readTransaction((it) => it.select(sql))).single.values, [
        0,
        1,
      ]);
      expect((await db.transaction((it) => it.select(sql))).single.values, [
        0,
        1,
      ]);
    },
  );

  test('moor_contains ignores case as toLowerCase does', () async {
    final db = await openTemp();
    const words = [
      'Häuser', 'Ä', 'σ', 'iz', 'ß', 'SS', '', 'ä', //
      // A browser's `toLowerCase` is not the VM's for these.
      if (!isBrowser) ...['ΟΔΟΣ', 'İz'],
    ];
    for (final text in words) {
      for (final part in words) {
        final loosely = text.toLowerCase().contains(part.toLowerCase());
        final row = await db.selectFirst(
          'SELECT moor_contains(?1, ?2), moor_contains(?1, ?2, 0), moor_contains(?1, ?2, 1)',
          [text, part],
        );
        expect(
          [text, part, ...row!.values.map((it) => it == 1)],
          [text, part, loosely, loosely, text.contains(part)],
        );
      }
    }
    expect(await _scalar(db, "moor_contains(NULL, 'a')", []), null);
  });

  test('current_time_millis is the time, also as a default', () async {
    final db = await openTemp(
      schema: 'CREATE TABLE t(at DEFAULT (current_time_millis()))',
    );
    final before = DateTime.now().millisecondsSinceEpoch;
    await db.execute('INSERT INTO t DEFAULT VALUES');
    final at = await _scalar(db, 'at FROM t', []) as int;
    expect(before <= at && at <= DateTime.now().millisecondsSinceEpoch, true);
  });
}
