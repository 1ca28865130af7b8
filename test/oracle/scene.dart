/// What sets one kind of world apart from another.
library;

import 'dice.dart';
import 'queries.dart';
import 'schemas.dart';
import 'writes.dart';

/// What a listener follows.
abstract interface class Followed {
  /// Its text.
  String get sql;

  /// By position or by name.
  Object get parameters;

  /// Whether its `id` column can be the key of a diff.
  bool get hasKey;
}

/// Makes the scene of a world whose database is at `path`.
typedef SceneMaker = Scene Function(Dice dice, String path, BeforeCommit hook);

/// A schema, with queries and writes that suit it.
abstract interface class Scene {
  /// A world lasts this long, so that a failure is quick to repeat.
  int get steps;

  /// How many listeners it may have at once.
  int get mostFollowers;

  /// The bursts that create and fill its tables.
  Iterable<List<Write>> setUp();

  /// Makes up a query.
  Followed query();

  /// Makes up writes that commit in their order when they are sent at once.
  List<Write> burst(int least, int most);
}

/// Few rows and odd values, to try which writes wake which queries.
final class NarrowingScene implements Scene {
  /// As a [SceneMaker].
  NarrowingScene(this._dice, String _, BeforeCommit hook)
    : _writes = Writes(_dice, hook);

  final Dice _dice;
  final Writes _writes;

  @override
  int get steps => _dice.isLarge ? 50 : 250;

  @override
  int get mostFollowers => 10;

  @override
  Iterable<List<Write>> setUp() sync* {
    for (final sql in schema(_dice)) {
      yield [singleWrite(sql, (context) => context.execute(sql))];
    }
    yield tables.map(_writes.batch).toList();
    if (_dice.isLarge) yield tables.map(_writes.ballast).toList();
  }

  @override
  Followed query() => Query(_dice);

  @override
  List<Write> burst(int least, int most) => least == most
      ? List.generate(least, (_) => _writes.any())
      : _dice.several(least, most, _writes.any);
}
