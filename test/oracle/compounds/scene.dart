import '../dice.dart';
import '../scene.dart';
import '../writes.dart';
import 'queries.dart';
import 'schema.dart';
import 'writes.dart';

/// A ledger, whose queries are made of other queries.
final class CompoundsScene implements Scene {
  /// As a [SceneMaker].
  CompoundsScene(this._dice, String _, BeforeCommit hook)
    : writes = CompoundsWrites(_dice, hook);

  final Dice _dice;

  /// What makes up its writes.
  final CompoundsWrites writes;

  @override
  int get steps => 150;

  @override
  int get mostFollowers => 10;

  @override
  Iterable<List<Write>> setUp() => [
    [writes.script(ledgerSchema(_dice))],
    [
      for (final MapEntry(key: table, value: count) in ledgerSizes.entries)
        writes.fill(table, 0, count),
    ],
  ];

  @override
  Followed query() => CompoundQuery(_dice, _dice.pick(CompoundShape.values));

  @override
  List<Write> burst(int least, int most) =>
      _dice.several(least, most, writes.any);
}
