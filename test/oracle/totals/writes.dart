import '../dice.dart';
import '../writes.dart';
import 'ledger.dart';

/// Makes up writes to the ledger's tables.
final class LedgerWrites extends Writes {
  /// See [Writes.new].
  LedgerWrites(this._dice, this._ledger, BeforeCommit hook)
    : super(_dice, hook);

  final Dice _dice;
  final Ledger _ledger;

  @override
  Write any([int depth = 0]) => switch (_dice.below(100)) {
    < 4 => fill('entry', _dice.below(9000), _dice.pick([3, 20, 300])),
    < 9 => script(_dice.several(2, 4, scriptPart)),
    < 17 when depth < 2 => transaction(depth),
    17 => script(_ledger.change()),
    _ => lone(),
  };

  /// Puts [count] rows in [table], with the keys from the number [first] up.
  Write fill(String table, int first, int count) {
    final columns = ledgerColumns[table]!;
    final sql =
        'REPLACE INTO $table(${columns.join(', ')}) VALUES (?${', ?' * (columns.length - 1)})';
    final rows = [
      for (var number = first; number < first + count; number++)
        [_ledger.key(table, number), ...columns.skip(1).map(_ledger.value)],
    ];
    return singleWrite(
      'batch $sql, $count rows from $first',
      (context) => context.executeBatch(sql, rows),
    );
  }

  @override
  String statement(List<Object?>? parameters) {
    final table = _dice.oneIn(5)
        ? _dice.pick(['account', 'category'])
        : 'entry';
    final others = ledgerColumns[table]!.sublist(1);
    final column = _dice.pick([
      ...others,
      if (table == 'entry') ...['amount', 'amount', 'amount', 'rate'],
    ]);
    String key() => _dice.operand(_ledger.anyKey(table), parameters);
    String value(String name) => _dice.operand(_ledger.value(name), parameters);
    String where() => switch (_dice.below(table == 'entry' ? 10 : 1)) {
      < 5 => 'WHERE id = ${key()}',
      // This empties a small group, or a range.
      5 =>
        "WHERE account = ${value('account')} AND date = ${value('date')} AND amount > 0",
      6 => "WHERE account = 'a${1 + _dice.below(9)}'",
      // These hold an extreme.
      _ =>
        'WHERE id IN (SELECT id FROM entry WHERE $column NOTNULL '
            'ORDER BY $column${_dice.maybe(' DESC')}, id LIMIT ${_dice.pick([1, 1, 5])})',
    };
    return switch (_dice.below(20)) {
      < 6 =>
        'REPLACE INTO $table(id, ${others.join(', ')}) VALUES (${key()}, ${others.map(value).join(', ')})',
      < 15 => 'UPDATE $table SET $column = ${value(column)} ${where()}',
      15 => 'UPDATE OR REPLACE $table SET id = ${key()} WHERE id = ${key()}',
      _ => 'DELETE FROM $table ${where()}',
    };
  }
}
