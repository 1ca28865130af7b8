import 'dart:convert';
import 'dart:io';

import 'package:livelite/livelite.dart';

import '../../example/demo/script.dart';
import '../../example/demo/source.dart';
import '../../example/demo/table.dart';
import '../../example/demo/text.dart';
import '../support/support.dart';

Future<ResultSet> _select(String sql) async =>
    (await openTemp(path: ':memory:')).select(sql);

void main() {
  group('tables', () {
    test('tell every kind of value apart', () async {
      final rows = await _select(
        "SELECT 1 AS n, NULL AS n, x'00ff' AS blob "
        "UNION ALL SELECT 10.5, 'NULL', x''",
      );
      expect(tableLines(rows), [
        '   n  n       blob',
        '----  ------  -------',
        "   1  NULL    x'00ff'",
        "10.5  'NULL'  x''",
      ]);
    });

    test('line up wide, accented and joined characters', () async {
      final rows = await _select(
        "SELECT column1 AS text, 1 AS n FROM (VALUES ('数据'), ('e\u0301'), "
        "('👩‍🔬'), ('🇵🇱'))",
      );
      expect(tableLines(rows).skip(2), [
        '数据  1',
        'e\u0301     1',
        '👩‍🔬    1',
        '🇵🇱    1',
      ]);
    });

    test('let no value or name steer the terminal', () async {
      final rows = await _select(
        "SELECT char(27) || '[2J' || char(10, 155, 8238) AS \"a\tb\"",
      );
      final [heading, _, line] = tableLines(rows).toList();
      expect(heading, r'a\tb');
      expect(line, r'\u{1b}[2J\n\u{9b}\u{202e}');
    });

    test('cut text only to fit a width, and numbers never', () async {
      final long = '数' * 100;
      final rows = await _select("SELECT 123456789012345 AS n, '$long' AS t");
      expect(tableLines(rows).last, '123456789012345  $long');
      expect(tableLines(rows, maxWidth: 30).last, '123456789012345  数数数数数数…');
      expect(recordLines(rows, 18), ['n  123456789012345', 't  数数数数数数数…', '']);
    });
  });

  test('an error points at its token', () async {
    final error = await errorOf(_select("SELECT\n'数', titel FROM t"));
    expect(explain(error).split('\n'), [
      'no such column: titel',
      "  '数', titel FROM t",
      '        ^',
    ]);
  });

  group('scripts', () {
    const script = "CREATE TABLE t(v); -- é\nINSERT INTO t VALUES ('Żółw 🐢');";
    List<int> utf16(String text, {required bool isBig}) => [
      for (final unit in text.codeUnits)
        ...isBig ? [unit >> 8, unit & 255] : [unit & 255, unit >> 8],
    ];
    Future<List<Object?>> run(List<int> bytes) {
      final file = File(tempPath('a.sql'))..writeAsBytesSync(bytes);
      return withScript(file.path, (db) => db.stored());
    }

    test('read the same however they were saved', () async {
      for (final bytes in [
        utf8.encode(script),
        utf8.encode('\ufeff${script.replaceAll('\n', '\r\n')}\r\n\x1a'),
        utf8.encode(script.replaceAll('\n', '\r')),
        for (final mark in ['', '\ufeff']) ...[
          utf16('$mark$script', isBig: false),
          utf16('$mark$script', isBig: true),
        ],
      ]) {
        expect(await run(bytes), ['Żółw 🐢']);
      }
    });

    test('may insert children before their parents', () async {
      const script =
          'CREATE TABLE p(id PRIMARY KEY); CREATE TABLE t(v REFERENCES p);'
          'INSERT INTO t VALUES (1); INSERT INTO p VALUES (1);';
      expect(await run(utf8.encode(script)), [1]);
    });

    test('are refused with the line at fault', () async {
      final legacy = latin1.encode('SELECT 1;\n\n-- café au lait');
      for (final (bytes, message) in [
        (legacy, 'line 3 is neither UTF-8 nor UTF-16'),
        (utf8.encode('$script\nSELEC 1;'), 'line 3: near "SELEC"'),
      ]) {
        final error = await errorOf(run(bytes)) as ScriptException;
        expect(error.message, contains(message));
      }
    });
  });
}
