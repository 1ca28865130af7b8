import 'dart:typed_data';

import '../results/results.dart';
import 'buffer_rows.dart';
import 'columns.dart';
import 'read_only_rows.dart';

/// A segment whose values were built while the core was finding the next.
final class BuiltRows extends ReadOnlyRows {
  /// Builds the values of [rows], which may be lent, unless they are [kept].
  BuiltRows(BufferRows rows, {required bool kept})
    : _values = rows.decodeAll(),
      _shape = rows.shape,
      _width = rows.columns.length,
      _source = kept ? rows : null,
      length = rows.length;

  final List<Object?> _values;
  final Columns _shape;
  final int _width;

  /// The encoded rows are kept if there are blobs, since each read of one gives a new copy.
  final BufferRows? _source;

  @override
  final int length;

  @override
  List<String> get columns => _shape.names;

  @override
  ResultRow operator [](int index) {
    IndexError.check(index, length, indexable: this, name: 'index');
    return _Row(this, index * _width);
  }

  @pragma('vm:prefer-inline')
  @pragma('vm:unsafe:no-bounds-checks')
  Object? _valueAt(int cell) {
    _shape.cellsRead++;
    return _source == null ? _values[cell] : _valueBesideBlobs(cell, _source);
  }

  Object? _valueBesideBlobs(int cell, BufferRows source) {
    final value = _values[cell];
    if (value is Uint8List) _values[cell] = null;
    return value ?? source.decodeAt(cell);
  }
}

final class _Row extends ReadOnlyRow {
  _Row(this._rows, this._first);

  final BuiltRows _rows;
  final int _first;

  @override
  Columns get shape => _rows._shape;

  @override
  Object? operator [](Object? key) {
    final column = shape.indexOf(key);
    return column < 0 ? null : _rows._valueAt(_first + column);
  }

  @override
  Object? at(int column) {
    IndexError.check(column, _rows._width, name: 'column');
    return _rows._valueAt(_first + column);
  }

  @override
  bool operator ==(Object other) =>
      other is _Row && identical(other._rows, _rows) && other._first == _first;

  @override
  int get hashCode => identityHashCode(_rows) ^ _first;
}
