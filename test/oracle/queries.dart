/// Generated queries: those that are narrowed by row, and their near misses.
library;

import 'package:livelite/livelite.dart';

import 'dice.dart';
import 'scene.dart';
import 'schemas.dart';

/// A query, with the parameters for its `?`s.
final class Query implements Followed {
  /// Makes one up.
  Query(Dice dice) : _dice = dice {
    hasKey = dice.below(5) < 2;
    sql = hasKey ? _keyed() : _unkeyed();
  }

  final Dice _dice;
  final List<String> _lists = [];

  @override
  late final String sql;

  @override
  late final bool hasKey;

  @override
  final List<Object?> parameters = [];

  @override
  String toString() {
    final lists = _lists.iterator;
    final values = parameters.map(
      (one) => one is InList && lists.moveNext() ? lists.current : literal(one),
    );
    return '$sql with [${values.join(', ')}]';
  }

  String get _table => _dice.pick(tables);
  String get _column => _dice.pick([...columns, ...columns, 'id', 'id', 'g']);
  String get _link => _dice.isLarge ? 'id' : _column;
  String get _collation => _dice.pick(collations);
  String get _stored => _dice.pick(columns);

  String _keyed() {
    final shown = _dice.pick(['*', 'id', 'id, $_stored', 'id, $_stored, g']);
    final order = _dice.pick(['', 'id', 'id DESC', '$_column, id', _column]);
    return 'SELECT $shown FROM $_table${_dice.oneIn(6) ? '' : _where('')}'
        '${order.isEmpty ? '' : ' ORDER BY $order'}'
        '${_dice.maybe(' LIMIT 3', 4)}';
  }

  String _unkeyed() => switch (_dice.below(26)) {
    0 => 'SELECT count(*) FROM $_table${_where('')}',
    1 => 'SELECT max($_column), total($_column) FROM $_table${_where('')}',
    2 => 'SELECT $_column, count(*) FROM $_table${_where('')} GROUP BY 1',
    3 => 'SELECT DISTINCT $_column FROM $_table${_where('')}',
    4 || 5 || 6 => _join(_dice.pick(['JOIN', 'JOIN', 'CROSS JOIN'])),
    7 || 8 => _join(_dice.pick(['LEFT JOIN', 'LEFT JOIN', 'FULL JOIN'])),
    9 => 'SELECT $_column FROM v${_where('')}',
    10 =>
      'SELECT $_column FROM $_table${_where('')} '
          '${_dice.pick(['UNION', 'UNION ALL', 'EXCEPT'])} '
          'SELECT $_column FROM $_table${_where('')}',
    11 =>
      'SELECT id FROM $_table${_where('')} AND $_column ${_dice.maybe('NOT ')}'
          'IN (SELECT $_column FROM $_table${_where('')})',
    12 =>
      'SELECT id, (SELECT count(*) FROM $_table y WHERE y.$_link = x.$_column) '
          'FROM $_table x${_where('x.')}',
    13 =>
      'WITH w AS (SELECT * FROM $_table${_where('')}) '
          'SELECT $_column FROM w${_where('')}',
    14 =>
      'SELECT $_column, rank() OVER (ORDER BY $_column) '
          'FROM $_table${_where('')}',
    15 || 16 || 17 => 'SELECT $_column FROM (${_derived()})${_where('')}',
    18 =>
      'WITH w AS ${_dice.maybe('MATERIALIZED ')}(${_derived()}) '
          'SELECT $_column FROM w${_where('')} '
          'UNION ALL SELECT $_column FROM w${_where('')}',
    19 || 20 || 21 => _correlated(),
    22 || 23 =>
      'SELECT x.$_column, y.$_column FROM (${_derived()}) x '
          '${_dice.maybe('LEFT ')}JOIN $_table y ON ${_match()}'
          '${_dice.oneIn(2) ? _where('x.') : ''}',
    24 =>
      'SELECT x.$_column, y.$_column FROM $_table x '
          '${_dice.maybe('LEFT ')}JOIN ${_dice.isLarge ? _table : 'v'} y '
          'ON ${_match()}${_where('x.')}',
    _ => _dice.pick([
      "SELECT rowid, body FROM words WHERE words MATCH 'a OR 1'",
      'SELECT name FROM sqlite_schema ORDER BY name',
      'SELECT d FROM $_table',
      'SELECT rowid, $_column FROM $_table WHERE rowid < 6',
    ]),
  };

  /// A query with every column, through which an outer term may or may not reach.
  String _derived() {
    String select(String b) =>
        'id, a, $b AS b, c, g FROM $_table x'
        '${_dice.oneIn(3) ? _where('') : ''}';
    final key = _column;
    return switch (_dice.below(11)) {
      0 => 'SELECT * FROM v',
      1 => 'SELECT ${select('b')} ORDER BY id LIMIT 3',
      2 => 'SELECT ${select('count(*)')} GROUP BY $key',
      3 => 'SELECT ${select(_dice.pick(['max(id)', '(SELECT max(x.id))']))}',
      4 => 'SELECT ${select('count(*) OVER (ORDER BY id)')}',
      5 => 'SELECT ${select('$key COLLATE $_collation')}',
      6 =>
        'SELECT DISTINCT $key id, $key a, $key b, $key c, $key g FROM $_table',
      7 =>
        'SELECT ${select('b')} '
            '${_dice.pick(['UNION', 'UNION ALL', 'EXCEPT', 'INTERSECT'])} '
            'SELECT ${select('b')}',
      8 => 'SELECT ${select('(SELECT count(*) ${_partners(key)})')}',
      _ => 'SELECT ${select(key)}',
    };
  }

  /// A subquery that may take a constant from the outer query.
  String _correlated() {
    final key = _column;
    final (shown, test) = _dice.oneIn(2)
        ? ('(SELECT max(y.$_column) ${_partners(key)})', '')
        : (
            'a',
            '${_dice.maybe('NOT ')}EXISTS (SELECT 1 ${_partners(key)}) AND ',
          );
    final value = _dice.operand(_dice.valueFor(key), parameters);
    return 'SELECT id, $shown FROM $_table x WHERE ${test}x.$key '
        '${_dice.pick(['=', '=', 'IS', '>'])} $value'
        '${_dice.oneIn(4) ? ' OR ${_term('x.')}' : ''}';
  }

  String _partners(String key) {
    final link = _dice.isLarge || _dice.oneIn(2) ? _link : key;
    final joint = _dice.isLarge ? 'AND' : _dice.pick(['AND', 'OR']);
    return 'FROM $_table y WHERE y.$link = x.$key'
        '${_dice.oneIn(3) ? ' $joint ${_term('y.')}' : ''}';
  }

  String _join(String join) {
    final link = _dice.oneIn(4)
        ? 'USING ($_link)'
        : 'ON ${_match()}'
              '${_dice.oneIn(3) ? ' AND ${_term(_dice.pick(['x.', 'y.']))}' : ''}';
    // Such a term also holds for the NULLs that stand in for a missing row.
    final where = join != 'JOIN' && _dice.oneIn(3)
        ? ' WHERE y.$_column IS NULL'
        : _where(_dice.pick(['x.', 'x.', 'y.']));
    return 'SELECT x.$_column, y.$_column FROM $_table x $join $_table y $link'
        '$where'
        '${_dice.maybe(' ORDER BY x.id, y.id')}';
  }

  /// The left side's collation counts, and only the id's own can use its index.
  String _match() =>
      _dice.isLarge ? 'y.id = x.$_column' : 'x.$_column = y.$_column';

  String _where(String prefix) {
    final terms = _dice.several(1, _dice.oneIn(3) ? 2 : 1, () => _term(prefix));
    return ' WHERE ${terms.join(_dice.oneIn(5) ? ' OR ' : ' AND ')}';
  }

  String _term(String prefix) {
    final column = '$prefix$_column';
    String value() => _dice.operand(_dice.valueFor(column), parameters);
    String id() => _dice.operand(_dice.id(), parameters);
    String order() => _dice.pick(['<', '<=', '>', '>=']);
    return switch (_dice.below(24)) {
      0 || 1 || 2 || 3 => '$column = ${value()}',
      4 => '${value()} = $column',
      5 => '$column IS ${value()}',
      6 || 7 => '$column IN (${_dice.several(1, 4, value).join(', ')})',
      8 => '$column IN (${_list(column)})',
      9 => '${prefix}id ${order()} ${id()}',
      10 => '${prefix}id BETWEEN ${id()} AND ${id()}',
      11 => '$column ${_dice.pick(['<', '>=', '<>', 'IS NOT'])} ${value()}',
      12 => '$column = ${value()} COLLATE $_collation',
      13 => '$column ${_dice.pick(['IS NULL', 'IS TRUE', '= TRUE'])}',
      14 => '${_dice.pick(['NOT ', '+'])}$column = ${value()}',
      15 =>
        '$column ${order()} ${value()}'
            '${_dice.oneIn(3) ? '' : ' COLLATE $_collation'}',
      16 => '$column BETWEEN ${value()} AND ${value()}',
      17 =>
        '($column, ${prefix}id) ${_dice.oneIn(4) ? '=' : order()} '
            '(${value()}, ${id()})',
      18 =>
        '($column, ${prefix}id) IN '
            '(VALUES (${value()}, ${id()}), (${value()}, ${id()}))',
      19 => '${_dice.maybe('NOT ')}$column',
      20 =>
        '$column IS ${_dice.pick(['NOT NULL', 'FALSE', 'NOT TRUE', 'NOT FALSE'])}',
      21 => '(${_term(prefix)} OR ${_term(prefix)})',
      22 => 'fold($column) = fold(${value()})',
      _ => '$column = $prefix$_column',
    };
  }

  String _list(String column) {
    final members = _dice.several(0, 4, () => _dice.valueFor(column));
    parameters.add(InList(members));
    _lists.add('InList(${members.map(literal).join(', ')})');
    return '?';
  }
}
