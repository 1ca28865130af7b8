/// The tables, writes and queries of a world that pages.
library;

import 'package:livelite/livelite.dart';

import 'dice.dart';
import 'outcome.dart';

const _collations = ['BINARY', 'NOCASE', 'RTRIM', 'UNICODE'];

/// Two tables of odd values, which tie often.
final class PagedTables {
  /// Makes them up.
  PagedTables(this._dice);

  final Dice _dice;
  int _lastId = 0;

  /// Creates and fills them. `stamp` lets a window of two commits be told from one of either.
  late final String schema = [
    for (final table in ['t0', 't1']) ...[
      'CREATE TABLE $table(id INTEGER PRIMARY KEY, ${columns.map(_declare).join(', ')}, stamp DEFAULT 0)',
      for (var index = 0; index < 3; index++) _index(table),
      _insert(table, _dice.below(40)),
    ],
  ].join(';\n');

  String _declare(String column) =>
      '$column ${_dice.pick(['', 'INTEGER', 'TEXT', 'REAL'])}'
      '${_dice.maybe(' COLLATE ${_dice.pick(_collations)}', 3)}';

  String _index(String table) {
    final parts = _dice.shuffled(columns).take(1 + _dice.below(3));
    final keys = parts.map((column) => '$column${_dice.maybe(' DESC', 3)}');
    return 'CREATE INDEX i${++_lastId} ON $table(${keys.join(', ')})';
  }

  String _value() => literal(_dice.oneIn(2) ? _dice.below(30) : _dice.value());

  /// The ids are unique across both tables, and in no order.
  String _insert(String table, int count) {
    String row() =>
        '(${++_lastId * 7919 % 100003}, ${_value()}, ${_value()}, ${_value()})';
    return 'INSERT INTO $table(id, a, b, c) VALUES ${_dice.several(count + 1, count + 1, row).join(', ')}';
  }

  /// One commit.
  String write() {
    final (table, column) = (
      _dice.pick(['t0', 't0', 't1']),
      _dice.pick(columns),
    );
    final one =
        'id = (SELECT id FROM $table ORDER BY id * ${1 + _dice.below(999)} % 1009, id)';
    final some = _dice.pick([
      one,
      one,
      'id % 5 = ${_dice.below(5)}',
      '$column < ${_value()}',
    ]);
    return switch (_dice.below(40)) {
      0 => 'DELETE FROM $table',
      1 => _index(table),
      < 5 => _insert(table, 10 + _dice.below(20)),
      < 14 => _insert(table, _dice.below(2)),
      < 22 => 'DELETE FROM $table WHERE $some',
      < 32 => 'UPDATE $table SET $column = ${_value()} WHERE $some',
      < 36 => 'UPDATE $table SET stamp = stamp + 1 WHERE $some',
      _ => 'UPDATE $table SET stamp = stamp + 1',
    };
  }
}

/// A query that ends its ORDER BY with its key, so that a select gives the same order.
final class PagedQuery {
  /// Makes one up.
  PagedQuery(this._dice) {
    final filter = _dice.maybe(
      ' WHERE ${_dice.pick(columns)} IS NOT ${literal(_dice.value())}',
      4,
    );
    final (source, isCompound) = _dice.pick([
      ('t0', false),
      ('t0', false),
      ('t0', false),
      (
        '(SELECT t0.id, t0.a, t1.b, t0.c, t0.stamp + t1.stamp AS stamp FROM t0 LEFT JOIN t1 ON t1.id = (SELECT min(id) FROM t1 WHERE id > t0.id))',
        false,
      ),
      (
        '(SELECT id % 23 AS id, count(*) AS a, max(id) % 4 AS b, nullif(min(id) % 3, 0) AS c, sum(stamp) AS stamp FROM t0 GROUP BY 1)',
        false,
      ),
      (
        '(SELECT id, a, b, c, sum(stamp + 1) OVER (ORDER BY id) AS stamp FROM t0)',
        false,
      ),
      (
        "(SELECT id, +a AS a, b || '' AS b, id % 7 AS c, stamp FROM t0 UNION ALL SELECT id, id, id, CAST(c AS TEXT), stamp FROM t1)",
        false,
      ),
      ('t0', true),
    ]);
    _from = isCompound ? _compoundAsSubquery : '$source$filter';
    String term(String column) =>
        (isCompound
            ? column
            : _dice.pick([
                column,
                column,
                column,
                "$column || ''",
                '$column IS NULL',
              ])) +
        _dice.maybe(' COLLATE ${_dice.pick(_collations)}', 5);
    _terms = [..._dice.shuffled(columns).take(_dice.below(4)).map(term), 'id'];
    _order = [
      for (final term in _terms)
        '$term${_dice.maybe(' DESC')}${_dice.maybe(' NULLS ${_dice.pick(['FIRST', 'LAST'])}', 4)}',
    ].join(', ');
    sql = isCompound
        ? '$_compound ORDER BY $_order'
        : 'SELECT id, stamp${_dice.maybe(', a, b')} FROM $_from ORDER BY $_order';
  }

  static const _compound = 'SELECT * FROM t0 UNION ALL SELECT * FROM t1';

  /// Without the signs, a REAL column in one arm would round the other's wide integers.
  static const _compoundAsSubquery =
      '(SELECT id, +a AS a, +b AS b, +c AS c FROM t0 '
      'UNION ALL SELECT id, +a, +b, +c FROM t1)';

  final Dice _dice;
  late final String _from, _order;
  late final List<String> _terms;

  /// Its text.
  late final String sql;

  /// The leading sort values of the row at [index], and the index of the first row that has them.
  Future<(List<Object?>, int)> target(Database db, int index) async {
    final leading = _terms.take(1 + _dice.below(_terms.length)).join(', ');
    final order = _order
        .split(', ')
        .take(leading.split(', ').length)
        .join(', ');
    final rows = await db.select(
      'SELECT rank() OVER (ORDER BY $order) - 1, $leading FROM $_from ORDER BY 1',
    );
    final row = rows[index];
    return (
      [for (var at = 1; at < rows.columns.length; at++) row.at(at)],
      row.at(0)! as int,
    );
  }

  /// What each row is sorted by, as text.
  Future<Map<Object?, String>> termsById(Database db) async => {
    for (final row in await db.select(
      'SELECT id, ${_terms.join(', ')} FROM $_from',
    ))
      row.at(0): showRow(row, _terms.length + 1),
  };
}
