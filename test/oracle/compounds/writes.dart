import '../dice.dart';
import '../writes.dart';
import 'schema.dart';

/// How many rows each table starts with.
const ledgerSizes = {'accounts': 10, 'kinds': 12, 'entries': 1100, 'plans': 90};

/// A value for [column] of the ledger's [table].
Object? ledgerValue(Dice dice, String table, String column) {
  if (column != 'id' && dice.oneIn(25)) return null;
  final n = dice.below(12);
  return switch (column) {
    'id' when table == 'accounts' => 'a$n',
    'id' => dice.below(ledgerSizes[table]! + 5),
    // One account has two thirds of the rows.
    'account' => dice.oneIn(3) ? '${dice.oneIn(9) ? 'A' : 'a'}$n' : 'a0',
    'kind' => dice.oneIn(9) ? dice.pick(['$n', n + 0.0, '0$n']) : n,
    'day' => dice.below(40),
    'amount' => dice.below(400) - 200,
    'fee' || 'rate' => (n - 5) * dice.pick([0.1, 1.0, 1e-9, 1e15]),
    'shown' => n % 3,
    'tag' => dice.value(),
    'doc' => '{"v":${dice.pick(['$n', '"w$n"', '[$n]', '{"n":$n.5}'])}}',
    _ =>
      '${dice.pick(['w', 'w', 'W', 'é', '世'])}$n${dice.maybe(' w${n % 3}x')}',
  };
}

/// Makes up writes to the ledger's tables. None replaces an entry, which would fire no trigger.
final class CompoundsWrites extends Writes {
  /// See [Writes.new].
  CompoundsWrites(this._dice, BeforeCommit hook) : super(_dice, hook);

  final Dice _dice;

  @override
  Write any([int depth = 0]) => switch (_dice.below(100)) {
    < 2 => fill('entries', _dice.below(1300), _dice.pick([20, 300])),
    < 7 => script(_dice.several(2, 4, scriptPart)),
    < 15 when depth < 2 => transaction(depth),
    15 => script(ledgerChange(_dice)),
    _ => lone(),
  };

  /// Puts up to [count] rows in [table], with the ids from [first] up.
  Write fill(String table, int first, int count) {
    final columns = writableColumns[table]!;
    final sql =
        'INSERT INTO $table VALUES (${columns.map((_) => '?').join(', ')}) ON CONFLICT DO NOTHING';
    final rows = [
      for (var id = first; id < first + count; id++)
        [
          if (table == 'accounts') 'a$id' else id,
          for (final column in columns.skip(1))
            ledgerValue(_dice, table, column),
        ],
    ];
    return singleWrite(
      'batch $sql, $count rows from $first',
      (context) => context.executeBatch(sql, rows),
    );
  }

  @override
  String statement(List<Object?>? parameters) => statementFor(
    _dice.pick([...writableColumns.keys, 'entries', 'entries']),
    parameters,
  );

  /// A write to [table]. With [isOneRow], it changes one row at most.
  String statementFor(
    String table,
    List<Object?>? parameters, {
    bool isOneRow = false,
  }) {
    final others = writableColumns[table]!.skip(1).toList();
    final column = _dice.pick(others);
    String value(String column) =>
        _dice.operand(ledgerValue(_dice, table, column), parameters);
    String where() => switch (_dice.below(table == 'accounts' ? 1 : 6)) {
      4 when !isOneRow => 'WHERE id - ${value('id')} BETWEEN 0 AND 9',
      // The rows at either end of an order are those that pages show.
      5 =>
        'WHERE id = (SELECT id FROM $table ORDER BY ${_dice.pick(others)}${_dice.maybe(' DESC')}, id${_dice.maybe(' DESC')})',
      _ => 'WHERE id = ${value('id')}',
    };
    return switch (_dice.below(20)) {
      < 6 =>
        'INSERT INTO $table VALUES (${table == 'entries' && _dice.oneIn(2) ? 'NULL' : value('id')}, '
            '${others.map(value).join(', ')}) ON CONFLICT DO UPDATE SET $column = excluded.$column',
      < 16 => 'UPDATE $table SET $column = ${value(column)} ${where()}',
      16 => 'UPDATE $table SET id = ${value('id')} WHERE id = ${value('id')}',
      _ => 'DELETE FROM $table ${where()}',
    };
  }
}
