/// Generated writes, in every way that they can be sent.
library;

import 'package:livelite/livelite.dart';

import 'dice.dart';
import 'schemas.dart';

/// Sends something to a database or a transaction.
typedef Send = Future<Object?> Function(WriteContext context);

/// One call. Its `parts` do the same with at most one commit each, up to the
/// first that fails.
typedef Write = ({String text, Send send, List<Send> parts});

/// Is called before the end of each transaction's body.
typedef BeforeCommit = Future<void> Function(WriteContext outer);

/// A call that commits at most once.
Write singleWrite(String text, Send send) =>
    (text: text, send: send, parts: [send]);

/// A transaction body's way to roll back.
final class RollBack implements Exception {}

/// What became of a call, in a form that two databases can agree on.
Future<String> outcomeOf(Future<Object?> call) => call.then(
  (result) => 'done: ${result is WriteResult ? result.affectedRows : result}',
  onError: (Object error, StackTrace trace) => switch (error) {
    SqlException(:final extendedCode) => 'failed: $extendedCode',
    RollBack() => 'failed: rolled back',
    _ => Error.throwWithStackTrace(error, trace),
  },
);

/// Makes up writes.
base class Writes {
  /// For the tables of `schemas.dart`, unless [any] and [statement] are overridden.
  Writes(this._dice, this._inTransaction);

  final Dice _dice;
  final BeforeCommit _inTransaction;

  /// A write of any kind.
  Write any([int depth = 0]) => switch (_dice.below(40)) {
    >= 28 when _dice.isLarge => _bulk(),
    < 4 => batch(_table),
    < 7 => script(_dice.several(1, 4, scriptPart)),
    < 13 when depth < 3 => transaction(depth),
    13 => script(schemaChange(_dice)),
    _ => lone(),
  };

  /// A batch of rows for [table].
  Write batch(String table) {
    final sql = 'INSERT$_conflict INTO $table(id, a, b, c) VALUES (?, ?, ?, ?)';
    // Now and then, more rows than are tracked one by one.
    final most = _dice.oneIn(300) ? 6000 : 10;
    final rows = _dice.several(most ~/ 2, most, _row);
    return singleWrite(
      'batch $sql ${rows.take(10).map((row) => row.map(literal)).join(' ')}',
      (context) => context.executeBatch(sql, rows),
    );
  }

  /// Gives [table] its ballast, whose values no query asks for, and then a few
  /// ordinary rows.
  Write ballast(String table) {
    final sql = 'REPLACE INTO $table(id, a, b, c) VALUES (?, ?, ?, ?)';
    final count = manyRows + 1 + _dice.below(manyRows);
    final ordinary = _dice.several(1, 4, _row);
    final rows = [
      for (var n = count; n > 0; n--) [-n, 100 + n, 10000 + n, 20000 + n],
      ...ordinary,
    ];
    return singleWrite(
      'batch $sql $count of ballast, then '
      '${ordinary.map((row) => row.map(literal)).join(' ')}',
      (context) => context.executeBatch(sql, rows),
    );
  }

  /// Changes ballast first, so that the rows that matter come after the limit
  /// on tracked rows, or just before it.
  Write _bulk() {
    final (table, column) = (_table, _dice.pick(columns));
    // An update can count each row twice: as it was, and as it is.
    final count =
        _dice.pick([manyRows ~/ 2, manyRows, 2 * manyRows]) - _dice.below(8);
    final where = 'WHERE id BETWEEN -$count AND ${_dice.below(12)}';
    final sql = _dice.oneIn(4)
        ? 'DELETE FROM $table $where'
        : 'UPDATE$_conflict $table SET $column = '
              'iif(id < 0, ${_dice.below(99999)} - id * 100000, ${literal(_dice.value())}) $where';
    return _dice.oneIn(3)
        ? ballast(table)
        : singleWrite(sql, (context) => context.execute(sql));
  }

  String get _table => _dice.pick(tables);

  String get _conflict => _dice.pick([
    ...['', ' OR IGNORE', ' OR FAIL', if (_dice.oneIn(4)) ' OR ROLLBACK'],
    ...List.filled(4, ' OR REPLACE'),
  ]);

  List<Object?> _row() => [_dice.id(), for (final _ in columns) _dice.value()];

  /// One statement, with parameters.
  Write lone() {
    final parameters = <Object?>[];
    final sql = statement(parameters);
    return singleWrite(
      '$sql with [${parameters.map(literal).join(', ')}]',
      (context) => context.execute(sql, parameters),
    );
  }

  /// A script whose [parts] commit one by one.
  Write script(List<String> parts) {
    Send run(String script) =>
        (context) => context.executeScript(script);
    final whole = parts.join('; ');
    return (
      text: 'script $whole',
      send: run(whole),
      parts: parts.map(run).toList(),
    );
  }

  /// A statement, a transaction or a savepoint.
  String scriptPart() {
    String some() => _dice.several(1, 2, () => statement(null)).join('; ');
    return switch (_dice.below(6)) {
      0 => 'BEGIN; ${some()}; ${_dice.pick(['COMMIT', 'ROLLBACK'])}',
      1 => 'SAVEPOINT s; ${some()}; ROLLBACK TO s; ${some()}; RELEASE s',
      _ => statement(null),
    };
  }

  /// A transaction inside [depth] others.
  Write transaction(int depth) {
    final writes = _dice.several(1, 4, () => any(depth + 1));
    final rollsBack = _dice.oneIn(4);
    return singleWrite(
      'transaction { ${writes.map((write) => write.text).join(' | ')} }'
      '${rollsBack ? ' rolled back' : ''}',
      (context) => context.transaction((tx) async {
        final outcomes = [
          for (final write in writes) await outcomeOf(write.send(tx)),
        ];
        await _inTransaction(context);
        return rollsBack ? throw RollBack() : outcomes;
      }),
    );
  }

  /// A statement that adds its values to [parameters], or has only literals.
  String statement(List<Object?>? parameters) {
    String operand(Object? value) => _dice.operand(value, parameters);
    String value() => operand(_dice.value());
    String row() => '(${_row().map(operand).join(', ')})';
    String where() => switch (_dice.below(8)) {
      0 => 'WHERE ${_dice.pick(columns)} IS ${value()}',
      1 => 'WHERE id > ${operand(_dice.id())}',
      _ => 'WHERE id = ${operand(_dice.id())}',
    };
    final table = _table;
    final [column, other, _] = _dice.shuffled(columns);
    final insert = 'INTO $table(id, a, b, c)';
    final update = 'UPDATE$_conflict $table SET';
    return switch (_dice.below(40)) {
      < 10 =>
        'INSERT$_conflict $insert VALUES ${_dice.several(1, 3, row).join(', ')}',
      < 13 =>
        'INSERT $insert VALUES ${row()} '
            'ON CONFLICT DO UPDATE SET $column = excluded.$column',
      13 => 'REPLACE $insert SELECT id, b, c, a FROM $_table ${where()}',
      < 26 => '$update $column = ${value()} ${where()}',
      < 28 => '$update $column = $other, $other = $column ${where()}',
      28 => '$update $column = ${_dice.pick([column, other, '$column + 0.0'])}',
      < 32 => '$update id = ${operand(_dice.id())} ${where()}',
      < 37 => 'DELETE FROM $table ${where()}${_dice.maybe(' RETURNING *', 4)}',
      37 when _dice.oneIn(3) => 'DELETE FROM $table',
      38 => 'DELETE FROM words WHERE rowid = ${_dice.below(6)}',
      _ =>
        'REPLACE INTO words(rowid, body) VALUES (${_dice.below(6)}, ${value()})',
    };
  }
}
