import 'dart:collection';

import '../results/results.dart';
import 'columns.dart';

/// A list whose elements are made as they are read, and that refuses every change.
abstract base class ReadOnlyList<T> extends ListBase<T> {
  /// What the refusal calls the list.
  String get subject;

  @override
  set length(int _) => _refuseChange();

  @override
  void operator []=(int index, T value) => _refuseChange();

  Never _refuseChange() => throw UnsupportedError(
    '$subject is read-only. Change a copy, made with toList().',
  );
}

/// What every kind of result has in common.
abstract base class ReadOnlyRows extends ReadOnlyList<ResultRow>
    implements ResultSet {
  @override
  String get subject => 'A ResultSet';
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
