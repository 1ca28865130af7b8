import 'dart:convert';
import 'dart:math';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

Future<String> _json(Database db, String sql) async =>
    utf8.decode(await db.selectBytes(sql));

void main() {
  test('gives an array of objects', () async {
    final db = await openTemp();
    expect(await _json(db, 'SELECT v FROM t'), '[]');
    expect(
      await _json(db, 'SELECT n, NULL AS v FROM (${countTo(2)})'),
      '[{"n":1,"v":null},{"n":2,"v":null}]',
    );
  });

  test('numbers are exact and shortest, and doubles stay doubles', () async {
    final db = await openTemp();
    for (final number in [
      '9007199254740993',
      '-9223372036854775808',
      '0.1',
      '1.0',
      '100.0',
      '0.30000000000000004',
      '9e999',
      '-9e999',
    ]) {
      expect(await _json(db, 'SELECT $number AS v'), '[{"v":$number}]');
    }
  });

  test('of two columns with one name only the last is written', () async {
    final db = await openTemp();
    final json = await _json(db, 'SELECT 1 AS a, 2 AS b, 3 AS a');
    expect(json, anyOf(['[{"a":3,"b":2}]', '[{"b":2,"a":3}]']));
  });

  test('column names are escaped', () async {
    final db = await openTemp();
    const name = 'a"b\\c\n数';
    expect(jsonDecode(await _json(db, 'SELECT 1 AS [$name]')), [
      {name: 1},
    ]);
  });

  test("decodes to select's rows, with blobs as base64", () async {
    final db = await openTemp();
    final random = Random(1);
    Uint8List bytes(int length) =>
        Uint8List.fromList(List.generate(length, (_) => random.nextInt(256)));
    final doubles = Float64List.sublistView(bytes(8000));
    final values = [
      ...doubles.where((n) => !n.isNaN && n is! int),
      if (!isJavaScript) ...Int64List.sublistView(bytes(800)),
      for (var power = 0; power < (isJavaScript ? 16 : 25); power++)
        pow(10.0, power),
      for (var length = 0; length < 100; length++) bytes(length),
      // Each character that may need an escape, at each place in a vector.
      for (final unit in [...Iterable<int>.generate(36), 92, 127, 233, 0x2028])
        for (var at = 0; at < 40; at++)
          '${'a' * at}${String.fromCharCode(unit)}${'b' * random.nextInt(40)}',
      '\uFEFF🙂',
      '{"looks": "like JSON"}',
    ];
    await db.executeBatch('INSERT INTO t VALUES (?)', values.map((v) => [v]));
    expect(await db.stored(), values);
    final rows =
        jsonDecode(await _json(db, 'SELECT v FROM t')) as List<Object?>;
    expect(rows, hasLength(values.length));
    for (final (i, value) in values.indexed) {
      expect(rows[i], {'v': value is Uint8List ? base64.encode(value) : value});
    }
  });

  test('the bytes stay valid after later reads and close', () async {
    final db = await openTemp();
    final small = await db.selectBytes(countTo(1));
    final large = await db.selectBytes(countTo(30000));
    await db.selectBytes('SELECT -n AS m FROM (${countTo(30000)})');
    await db.close();
    expect(utf8.decode(small), '[{"n":1}]');
    expect(jsonDecode(utf8.decode(large)), [
      for (var n = 1; n <= 30000; n++) {'n': n},
    ]);
  });
}
