import 'dart:collection';
import 'dart:typed_data';

import 'package:drift/backends.dart';
import 'package:livelite/livelite.dart';

/// [values] as livelite takes them.
List<Object?> bindable(List<Object?> values) {
  List<Object?>? copy;
  for (var index = 0; index < values.length; index++) {
    final value = values[index];
    if (value is int || value is String || value is Uint8List) continue;
    final converted = switch (value) {
      // SQLite stores NaN as NULL.
      double(isNaN: true) => null,
      List<int>() => Uint8List.fromList(value),
      _ => value,
    };
    if (!identical(converted, value)) {
      (copy ??= List<Object?>.of(values))[index] = converted;
    }
  }
  return copy ?? values;
}

/// A result whose cells are decoded when drift reads them.
final class Rows implements QueryResult {
  /// Wraps [_rows].
  Rows(this._rows);

  final ResultSet _rows;

  @override
  List<String> get columnNames => _rows.columns;

  @override
  List<List<Object?>> get rows => <List<Object?>>[
    for (final row in _rows) List<Object?>.generate(columnNames.length, row.at),
  ];

  @override
  Iterable<Map<String, Object?>> get asMap => _rows.map(_Row.new);
}

/// Apps may change the maps that drift gives them, so the first change makes a copy.
final class _Row extends MapBase<String, Object?> {
  _Row(this._values);

  Map<String, Object?> _values;

  /// livelite copies a blob at each read, and the app may have changed an earlier copy.
  Map<Object?, Uint8List>? _blobs;

  Map<String, Object?> get _own =>
      _values is ResultRow ? _values = Map.of(this) : _values;

  @override
  Object? operator [](Object? key) {
    final values = _values;
    if (values is! ResultRow) return values[key];
    try {
      final value = _blobs?[key] ?? values[key];
      if (value is Uint8List) (_blobs ??= <Object?, Uint8List>{})[key] = value;
      return value;
    } on SqlException {
      // Under dart2js, reading an integer past 2^53 throws.
      return values.get<BigInt>(key! as String);
    }
  }

  @override
  bool containsKey(Object? key) => _values.containsKey(key);

  @override
  Iterable<String> get keys => _values.keys;

  @override
  void operator []=(String key, Object? value) => _own[key] = value;

  @override
  Object? remove(Object? key) => _own.remove(key);

  @override
  void clear() => _own.clear();
}
