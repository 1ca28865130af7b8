import 'dart:math';
import 'dart:typed_data';

import '../support/support.dart';

/// Values that affinity or collation can make equal to others of their family.
final List<List<Object?>> _families = [
  [1, 1.0, '1', '1.0', ' 1', '1e0', '01', _blob('1')],
  [2, 2.0, '2', 1.5, '1.5'],
  [0, -0.0, '', _blob('')],
  ['a', 'A', 'a ', _blob('a')],
  ['b', 'B', 'b  ', 'B  '],
  ['é', 'É', "it's", 'a b', -1, 1e300],
  ['é', 'e\u0301', 'E', 'ß', 'ss'],
  // JavaScript could not read them back.
  if (!isJavaScript) [wideInteger, 9007199254740992.0, '9007199254740993'],
];

Uint8List _blob(String text) => Uint8List.fromList(text.codeUnits);

/// The tables of every generated schema.
const tables = ['t0', 't1', 't2'];

/// The writable columns of each, besides `id`.
const columns = ['a', 'b', 'c'];

/// More changed rows than a commit tracks one by one.
const int manyRows = 4096;

/// Seeded choices.
final class Dice {
  /// The same [seed] gives the same choices.
  Dice(int seed)
    : _random = Random(seed),
      isLarge = seed % 20 == 19,
      hidesTables = seed % 3 != 0;

  final Random _random;

  /// Whether the world's tables also hold thousands of rows of ballast, with ids
  /// below 0. Then rows are looked up by id, lest the work grow as a square.
  final bool isLarge;

  /// Whether a table may be a TEMP or an attached one, which no watch can see.
  final bool hidesTables;

  /// The few values that this world mostly uses, so that they often meet.
  late final List<Object?> _favourites = [
    null,
    for (final family in shuffled(_families).take(2))
      ...shuffled(family).take(3),
  ];

  /// From 0 up to [limit], which is excluded.
  int below(int limit) => _random.nextInt(limit);

  /// True once in [times].
  bool oneIn(int times) => below(times) == 0;

  /// One of [options].
  T pick<T>(List<T> options) => options[below(options.length)];

  /// [text] once in [times], and otherwise nothing.
  String maybe(String text, [int times = 2]) => oneIn(times) ? text : '';

  /// From [least] to [most] things.
  List<T> several<T>(int least, int most, T Function() make) =>
      List.generate(least + below(most - least + 1), (_) => make());

  /// [items] in a new order.
  List<T> shuffled<T>(List<T> items) => [...items]..shuffle(_random);

  /// A value of any type.
  Object? value() => pick(oneIn(8) ? pick(_families) : _favourites);

  /// A row's id, at times spelt as a real or as text.
  Object id() {
    final id = below(12);
    return oneIn(6) ? pick([id.toDouble(), '$id']) : id;
  }

  /// A value to compare with [column], or to store in it.
  Object? valueFor(String column) => column.endsWith('id') ? id() : value();

  /// [value] as SQL: a literal, or a `?` for which it joins [parameters].
  String operand(Object? value, List<Object?>? parameters) {
    if (parameters == null || oneIn(3)) return literal(value);
    parameters.add(value);
    return '?';
  }
}

/// [value] as a SQL literal, which also tells its type.
String literal(Object? value) => switch (value) {
  null => 'NULL',
  String() => "'${value.replaceAll("'", "''")}'",
  Uint8List() =>
    "x'${value.map((byte) => byte.toRadixString(16).padLeft(2, '0')).join()}'",
  _ => '$value',
};
