/// Random SQL for one connection. Much of it fails, and is meant to.
library;

import '../oracle/dice.dart';

const String schema = '''
CREATE TABLE parent(id INTEGER PRIMARY KEY, name UNIQUE, n CHECK (n IS NOT 3));
CREATE TABLE child(id INTEGER PRIMARY KEY, v,
  parent REFERENCES parent ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE log(v UNIQUE ON CONFLICT ROLLBACK);
CREATE TABLE item(id INTEGER PRIMARY KEY, v);
CREATE TABLE pair(k PRIMARY KEY, v) WITHOUT ROWID;
CREATE TABLE noise(v);
CREATE TRIGGER guard BEFORE INSERT ON child BEGIN
  SELECT RAISE(ROLLBACK, 'all undone') WHERE new.v = 1;
  INSERT INTO item (v) VALUES (new.v);
  SELECT RAISE(FAIL, 'partly done') WHERE new.v = 2;
END;
''';

/// What the last statement of a call says of itself.
enum Report { nothing, changes, changesAndRowid }

/// One call. Each `?` in [sql] is a parameter.
typedef RandomCall = ({String sql, List<Object?> values, Report report});

/// Makes the calls of one seed.
final class RandomCalls {
  RandomCalls(this._dice);

  final Dice _dice;

  /// The values of the call that is being made, or null if it can take none.
  List<Object?>? _values;

  List<RandomCall> take(int count) => [
    for (var i = 0; i < count; i++)
      ...switch (_dice.below(40)) {
        // Enough for a commit group to join them.
        0 => _dice.several(2, 40, _alikeInsert),
        < 5 => [_script()],
        _ => [_single()],
      },
    for (final table in ['parent', 'child', 'log', 'item', 'pair'])
      _plain('SELECT * FROM $table ORDER BY 1'),
  ];

  RandomCall _plain(String sql) => (sql: sql, values: [], report: .nothing);

  RandomCall _alikeInsert() => (
    sql: 'INSERT INTO item (v) VALUES (?)',
    values: [_dice.below(99)],
    report: .changesAndRowid,
  );

  RandomCall _single() {
    final values = _values = [];
    final (sql, report) = _statement(mayGiveRows: true);
    return (sql: sql, values: values, report: report);
  }

  /// The shell would print the rows of all, so only the last has any.
  RandomCall _script() {
    _values = null;
    final first = _dice.several(1, 4, () => _statement(mayGiveRows: false).$1);
    final (last, report) = _statement(mayGiveRows: true);
    return (sql: [...first, last].join('; '), values: [], report: report);
  }

  (String, Report) _statement({required bool mayGiveRows}) {
    switch (_dice.below(20)) {
      case < 6 when mayGiveRows:
        return (_read(), .nothing);
      case < 13:
        final (sql, report) = _write();
        final hasRows = mayGiveRows && _dice.oneIn(6);
        return (hasRows ? '$sql RETURNING *' : sql, report);
      case < 17:
        return (_control(), .nothing);
      default:
        return (_other(), .nothing);
    }
  }

  String get _number => _dice.operand(_dice.below(12), _values);
  String get _value => _dice.operand(
    _dice.pick([null, 'a', "it's; é", _dice.below(12), _dice.below(12)]),
    _values,
  );
  String get _table => _dice.pick(['parent', 'child', 'log', 'item', 'pair']);
  String get _extra => _dice.pick(['extra', 'temp.extra', 'aux.extra']);
  String get _savepoint => _dice.pick(['a', 'b', '"A"']);
  String get _flag => _dice.pick([
    'foreign_keys',
    'foreign_keys',
    'recursive_triggers',
    'ignore_check_constraints',
  ]);

  String _read() => switch (_dice.below(14)) {
    < 3 => 'SELECT * FROM $_table ORDER BY 1 DESC LIMIT 5',
    3 => 'SELECT count(*) AS n, max(id) AS n FROM item',
    4 => 'SELECT * FROM parent WHERE id = $_number',
    5 => 'WITH x AS (SELECT * FROM log) SELECT count(*) AS n FROM x',
    6 || 7 => 'SELECT changes(), last_insert_rowid(), total_changes()',
    8 || 9 => 'SELECT * FROM $_extra ORDER BY rowid',
    10 => 'PRAGMA ${_dice.pick(['user_version', 'table_info(extra)'])}',
    11 => 'PRAGMA $_flag',
    12 => '/* INSERT */ VALUES ($_value)',
    _ => 'SELECT abs(-9223372036854775807 - count(*) % 2) AS n FROM log',
  };

  (String, Report) _write() {
    final or = _dice.pick(['', '', 'OR IGNORE', 'OR REPLACE', 'OR ROLLBACK']);
    return switch (_dice.below(13)) {
      0 || 1 => (
        'INSERT $or INTO parent VALUES ($_number, $_value, $_number)',
        .changesAndRowid,
      ),
      2 || 3 => (
        'INSERT INTO child (v, parent) VALUES ($_number, $_number)',
        .changesAndRowid,
      ),
      4 => ('INSERT INTO log VALUES ($_number)', .changesAndRowid),
      5 => (
        'INSERT OR FAIL INTO log VALUES ($_value), ($_number)',
        .changesAndRowid,
      ),
      6 => (
        'WITH x AS (SELECT last_insert_rowid() + changes()) '
            'INSERT INTO item (v) SELECT * FROM x',
        .changesAndRowid,
      ),
      7 => (
        'INSERT INTO pair VALUES ($_number, 0) '
            'ON CONFLICT DO UPDATE SET v = v + 1',
        .changes,
      ),
      8 => ('UPDATE $or parent SET n = n + 1 WHERE id > $_number', .changes),
      9 => ('DELETE FROM log WHERE v < $_number', .changes),
      10 => (
        'DELETE FROM ${_dice.pick(['parent', 'child'])} WHERE id % 12 < $_number',
        .changes,
      ),
      _ => ('INSERT INTO $_extra (v) VALUES ($_value)', .changesAndRowid),
    };
  }

  String _control() => _dice.pick([
    'BEGIN',
    'begin ${_dice.pick(['DEFERRED', 'IMMEDIATE', 'EXCLUSIVE'])} TRANSACTION',
    'COMMIT',
    'COMMIT',
    'END',
    'ROLLBACK',
    'SAVEPOINT $_savepoint',
    'RELEASE $_savepoint',
    'ROLLBACK TO $_savepoint',
    'ROLLBACK TRANSACTION TO SAVEPOINT $_savepoint',
  ]);

  String _other() => switch (_dice.below(14)) {
    < 3 => 'CREATE TABLE $_extra (v)',
    3 => 'DROP TABLE ${_dice.maybe('IF EXISTS')} $_extra',
    4 => 'ALTER TABLE $_extra ADD COLUMN c${_dice.below(3)} DEFAULT 7',
    5 => "ATTACH ':memory:' AS aux",
    // Never in a transaction: there, any statement that fails to prepare has us
    // read every file's schema, which locks the file until the end.
    6 => 'BEGIN; END; DETACH aux',
    7 => 'VACUUM',
    8 || 9 => 'PRAGMA user_version = ${_dice.below(99)}',
    < 13 => 'PRAGMA $_flag = ${_dice.pick(['ON', 'OFF', '1'])}',
    _ => _dice.pick(['SELEC 1', 'BEGIN WORK', 'DELETE FROM missing']),
  };
}
