import 'dart:convert';

import 'package:livelite/livelite.dart';

import '../../support/support.dart';

const int _maxSafe = 9007199254740991;

void main() {
  test('integers up to 2^53 are exact, around every word boundary', () async {
    final db = await openTemp();
    for (var size = 1; size < _maxSafe; size *= 2) {
      final values = [size - 1, size, size * 2 - 1, -size, 1 - size * 2];
      for (final value in values) {
        final row = await db.select("SELECT ?1, ?1 || '', $value", [value]);
        expect([0, 1, 2].map(row.single.at), [value, '$value', value]);
      }
    }
  });

  group('dart2js', skip: isJavaScript ? null : 'it has real integers', () {
    test('a whole double binds as an integer, if it fits one', () async {
      final db = await openTemp();
      for (final (value, type) in [
        (1.0, 'integer'),
        (1e18, 'integer'),
        (1.5, 'real'),
        (1e19, 'real'),
        (-1e300, 'real'),
        (double.infinity, 'real'),
      ]) {
        expect(await db.scalar('SELECT typeof(?)', [value]), type);
        expect(
          await db.scalar('SELECT ?1 IN (?2)', [
            value,
            InList([value]),
          ]),
          1,
        );
      }
    });

    test('an integer past 2^53 is an error of its cell alone', () async {
      final db = await openTemp();
      for (final text in ['9007199254740993', '-9223372036854775808']) {
        final sql = 'SELECT $text AS wide, 1 AS small';
        for (final rows in [await db.select(sql), await db.stream(sql).first]) {
          expect(() => rows.single['wide'], throwsSaying<SqlException>('2^53'));
          expect(rows.single['small'], 1);
        }
        expect(utf8.decode(await db.selectBytes(sql)), contains(text));
      }
    });

    test('a rowid past 2^53 is not reported rounded', () async {
      final db = await openTemp();
      final result = await db.execute(
        'INSERT INTO t(rowid) VALUES (9007199254740993)',
      );
      expect(result.lastInsertId, isNull);
    });
  });
}
