import '../dice.dart';
import '../scene.dart';
import '../writes.dart';
import 'ledger.dart';
import 'queries.dart';
import 'writes.dart';

/// A ledger of some thousand entries, whose queries are totals.
final class TotalsScene implements Scene {
  /// As a [SceneMaker].
  TotalsScene(this._dice, String _, BeforeCommit hook)
    : _ledger = Ledger(_dice) {
    _writes = LedgerWrites(_dice, _ledger, hook);
  }

  final Dice _dice;
  final Ledger _ledger;
  late final LedgerWrites _writes;

  @override
  int get steps => 120;

  @override
  int get mostFollowers => 10;

  @override
  Iterable<List<Write>> setUp() => [
    [_writes.script(_ledger.schema())],
    [
      // The last two of each have no entries.
      _writes.fill('account', 0, 12),
      _writes.fill('category', 0, 12),
      _writes.fill('entry', 0, _ledger.entryCount),
    ],
  ];

  @override
  Followed query() =>
      TotalsQuery(_dice, _ledger, _dice.pick(TotalsShape.values));

  @override
  List<Write> burst(int least, int most) =>
      _dice.several(least, most, _writes.any);
}
