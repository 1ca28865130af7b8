import 'dart:typed_data';

import 'result_set.dart';
import 'times.dart';
import 'wide_integers.dart';

/// Reads of a row that check the column's name and the value's type.
extension TypedRow on ResultRow {
  /// The value of [column], as a [T], which may be nullable.
  ///
  /// | [T] | Takes |
  /// |---|---|
  /// | `int`, `num`, `String`, `Uint8List`, `Object` | A value of that type |
  /// | `double` | A real or an integer |
  /// | `bool` | 0 or 1 |
  /// | `BigInt` | Any integer, also one that an `int` cannot hold under dart2js |
  /// | `DateTime` | ISO 8601 text, or a number of [unit]s since 1970 |
  ///
  /// [utc] says whether a time without a zone is in UTC or local. Only a date
  /// alone and SQLite's own `YYYY-MM-DD HH:MM:SS` can do without it, and are then
  /// in UTC. The result is local if [utc] is false, and otherwise in UTC.
  ///
  /// A time as text is a date that exists, then optionally a space or `T`, a time
  /// and a zone. A missing [utc] or [unit] is an error that says what to pass.
  ///
  /// An unknown column is an [ArgumentError]. A value that [T] does not take is
  /// a [StateError], which does not show the value.
  // Once inlined, one branch is left, which costs what a cast does.
  @pragma('vm:prefer-inline')
  T get<T>(String column, {bool? utc, Duration? unit}) {
    if (_names<T, BigInt>() && this is WideIntegers) {
      final integer = (this as WideIntegers).integerIn(column);
      if (integer != null) return integer as T;
    }
    final value = this[column];
    if (_names<T, int>()) {
      if (value is int) return value as T;
    } else if (_names<T, String>()) {
      if (value is String) return value as T;
    } else if (_names<T, double>()) {
      if (value is double) return value as T;
      if (value is int) return value.toDouble() as T;
    } else if (_names<T, bool>()) {
      if (value is int && (value == 0 || value == 1)) return (value == 1) as T;
    } else if (_names<T, num>()) {
      if (value is num) return value as T;
    } else if (_names<T, Uint8List>()) {
      if (value is Uint8List) return value as T;
    } else if (_names<T, Object>()) {
      if (value != null) return value as T;
    }
    final isKnown = value != null || containsKey(column);
    if (value == null && isKnown && identical(T, _Nullable<T>)) {
      return null as T;
    }
    // Were the row passed on, a loop over rows would have to allocate each.
    return _convert<T>(column, value, isKnown ? null : keys, utc, unit);
  }
}

typedef _Nullable<T> = T?;

/// Whether [T] is [Base], or that made nullable. The VM makes a constant of
/// this, as it does not of `is T`.
@pragma('vm:prefer-inline')
bool _names<T, Base>() => identical(T, Base) || identical(T, _Nullable<Base>);

final DateTime _anyTime = DateTime.utc(1970);

/// Applies all the rules for types, of which the branches in `get` are only short cuts.
/// [otherColumns] is given only if the row lacks [column].
@pragma('vm:never-inline')
T _convert<T>(
  String column,
  Object? value,
  Iterable<String>? otherColumns,
  bool? utc,
  Duration? unit,
) {
  if (otherColumns?.join(', ') case final known?) {
    throw ArgumentError(
      'There is no column "$column". The columns are: $known.',
    );
  }
  if (value is T) return value;
  final converted = switch (value) {
    String() when _anyTime is T => timeOfText(value, utc),
    num() when _anyTime is T => timeOfNumber(value, unit, utc),
    int() when BigInt.zero is T => BigInt.from(value),
    int() when 0.5 is T => value.toDouble(),
    int() when true is T && (value == 0 || value == 1) => value == 1,
    _ => null,
  };
  if (converted is TimeRefusal) throw _refusal<T>(column, value, converted);
  return converted as T? ?? (throw _refusal<T>(column, value));
}

Error _refusal<T>(String column, Object? value, [TimeRefusal? time]) {
  final samples = <Object>[
    0,
    0.5,
    '',
    true,
    Uint8List(0),
    BigInt.zero,
    _anyTime,
  ];
  if (!samples.any((sample) => sample is T)) {
    return ArgumentError(
      'Column "$column" cannot be read as $T. Ask for int, double, num, String, '
      'bool, Uint8List, BigInt, DateTime or Object.',
    );
  }
  final held = switch (value) {
    null => 'null',
    Uint8List() => 'Uint8List',
    _ => '${value.runtimeType}',
  };
  final advice = switch (value) {
    null => ' Ask for $T? to allow it.',
    int() when true is T => ' Only 0 and 1 can.',
    _ => time == null ? '' : ' ${time.advice}',
  };
  return StateError(
    'Column "$column" holds $held, which cannot be read as $T.$advice',
  );
}
