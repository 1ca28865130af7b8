import 'dart:collection';

import '../results/results.dart';
import 'columns.dart';

/// What every kind of result has in common.
abstract base class ReadOnlyRows extends ListBase<ResultRow>
    implements ResultSet {
  @override
  set length(int _) => _refuseChange();

  @override
  void operator []=(int index, ResultRow value) => _refuseChange();

  Never _refuseChange() => throw UnsupportedError(
    'A ResultSet is read-only. Change a copy, made with toList().',
  );
}

/// What every kind of row has in common.
abstract base class ReadOnlyRow extends UnmodifiableMapBase<String, Object?>
    implements ResultRow {
  /// Its columns.
  Columns get shape;

  @override
  Iterable<String> get keys => shape.indexes.keys;

  @override
  bool containsKey(Object? key) => shape.contains(key);
}
