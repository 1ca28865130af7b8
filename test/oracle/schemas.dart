/// Generated schemas, and changes to them.
library;

import 'dice.dart';

/// Those besides BINARY.
const collations = ['NOCASE', 'RTRIM', 'UNICODE', 'LOCALIZED'];

/// Statements that create a world.
List<String> schema(Dice dice) => [
  "ATTACH ':memory:' AS aux",
  "CREATE VIRTUAL TABLE words USING fts5(body${dice.maybe(', tokenize = fold')})",
  for (final table in tables) _table(dice, table),
  _view(dice),
  ...dice.several(0, 4, () => _index(dice)),
  ...dice.several(0, 2, () => _trigger(dice)),
];

/// Statements that change the schema. They end with every table in place, so
/// that later steps still have something to work on.
List<String> schemaChange(Dice dice) {
  final table = dice.pick(tables), other = dice.pick(tables);
  final [first, second, _] = dice.shuffled(columns);
  return switch (dice.below(11)) {
    0 || 1 => [_index(dice)],
    2 => ['DROP INDEX IF EXISTS i${dice.below(4)}'],
    3 => ['ALTER TABLE $table ADD d DEFAULT ${literal(dice.value())}'],
    4 => ['ALTER TABLE $table DROP d'],
    5 => ['DROP VIEW IF EXISTS v', _view(dice)],
    6 => [dice.oneIn(2) ? _trigger(dice) : 'DROP TRIGGER r${dice.below(2)}'],
    7 => [
      'DROP TABLE IF EXISTS $table',
      _table(dice, table),
      'INSERT OR IGNORE INTO $table(id, a, b, c) SELECT id, a, b, c FROM $other',
    ],
    8 => [
      'ALTER TABLE $table RENAME $first TO spare',
      'ALTER TABLE $table RENAME $second TO $first',
      'ALTER TABLE $table RENAME spare TO $second',
    ],
    9 => [
      'ALTER TABLE $table RENAME TO spare',
      if (other != table) 'ALTER TABLE $other RENAME TO $table',
      'ALTER TABLE spare RENAME TO $other',
    ],
    _ => ['VACUUM'],
  };
}

String _table(Dice dice, String name) {
  final home = name == 't2' && dice.hidesTables
      ? dice.pick(['', 'temp.', 'aux.'])
      : '';
  final (key, options) = dice.pick([
    ('id INTEGER PRIMARY KEY', ''),
    ('id INTEGER PRIMARY KEY', ''),
    ('id INT NOT NULL UNIQUE', ''),
    ('id INT PRIMARY KEY', ' WITHOUT ROWID'),
  ]);
  final generated =
      'g ${_type(dice)} AS (${dice.pick(['a', 'a || b', 'c + 1', 'fold(b)'])}) '
      '${dice.pick(['VIRTUAL', 'STORED'])}';
  final definitions = dice.shuffled([
    key,
    generated,
    for (final column in columns)
      '$column ${_type(dice)}${dice.maybe(' UNIQUE', 15)}'
          '${dice.maybe(' DEFAULT ${literal(dice.value())}', 4)}',
  ]);
  if (name == 't1' && dice.oneIn(3)) {
    final action = dice.pick(['CASCADE', 'SET NULL']);
    definitions.add(
      'parent DEFAULT 1 REFERENCES t0(id) ON DELETE $action ON UPDATE CASCADE',
    );
    if (dice.isLarge) definitions.add('UNIQUE (parent, id)');
  }
  return 'CREATE TABLE $home$name(${definitions.join(', ')})$options';
}

String _type(Dice dice) =>
    dice.pick(['', 'INTEGER', 'TEXT', 'REAL', 'NUMERIC', 'BLOB']) +
    dice.maybe(' COLLATE ${dice.pick(collations)}');

String _view(Dice dice) {
  final body = dice.pick([
    'SELECT id, a, b, c, g FROM t0',
    'SELECT id, b AS a, a AS b, c, g FROM t1 WHERE c IS NOT NULL',
    'SELECT x.id, x.a, y.b, y.c, x.g FROM t0 x JOIN t1 y ON x.id = y.id',
  ]);
  return 'CREATE VIEW v AS $body';
}

String _index(Dice dice) {
  final terms = dice.several(
    1,
    2,
    () => dice.pick([
      ...columns,
      ...columns,
      'g',
      'b DESC',
      'lower(a)',
      'fold(a)',
    ]),
  );
  return 'CREATE INDEX i${dice.below(4)} ON ${dice.pick(tables)}'
      '(${terms.join(', ')})${dice.maybe(' WHERE c IS NOT NULL', 5)}';
}

String _trigger(Dice dice) {
  final [source, target] = dice.shuffled(['t0', 't1']);
  final (event, row) = dice.pick([
    ('INSERT', 'new'),
    ('UPDATE', 'new'),
    ('DELETE', 'old'),
  ]);
  final action = dice.pick([
    'UPDATE $target SET ${dice.pick(columns)} = $row.a WHERE id = $row.id',
    'DELETE FROM $target WHERE ${dice.isLarge ? 'id' : 'b'} = $row.b',
    'REPLACE INTO words(rowid, body) VALUES ($row.id, $row.a)',
  ]);
  return 'CREATE TRIGGER r${dice.below(2)} AFTER $event ON $source '
      'BEGIN $action; END';
}
