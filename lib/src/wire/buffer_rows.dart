import 'dart:convert';
import 'dart:typed_data';

import '../results/results.dart';
import 'columns.dart';
import 'protocol.dart';
import 'read_only_rows.dart';

/// Rows that are read in place, from the format of `native/src/wire/rows.rs`.
final class BufferRows extends ReadOnlyRows {
  /// Views [bytes], and reuses the [known] columns if it has the same.
  factory BufferRows(Uint8List bytes, [Columns? known]) {
    final data = bytes.buffer.asByteData(bytes.offsetInBytes, bytes.length);
    return BufferRows._(
      bytes,
      data,
      Columns.of(bytes, data, known),
      data.getUint32(12, Endian.little),
      data.getUint32(0, Endian.little),
    );
  }

  BufferRows._(this._bytes, this._data, this.shape, this._cells, this.length)
    : _rowBytes = shape.names.length * 8;

  /// No rows and no columns.
  static final BufferRows empty = BufferRows._(
    Uint8List(0),
    ByteData(0),
    Columns.none,
    0,
    0,
  );

  static const int _offsetMask = (1 << 30) - 1;

  final Uint8List _bytes;
  final ByteData _data;
  final int _cells;
  final int _rowBytes;
  Uint16List? _units;

  /// The columns, for the next result of the same statement to reuse.
  final Columns shape;

  @override
  final int length;

  @override
  List<String> get columns => shape.names;

  @override
  ResultRow operator [](int index) {
    IndexError.check(index, length, indexable: this, name: 'index');
    return _Row(this, _cells + index * _rowBytes);
  }

  @override
  Iterator<ResultRow> get iterator => _RowIterator(this);

  /// The value of every cell, row after row.
  @pragma('vm:unsafe:no-bounds-checks')
  List<Object?> decodeAll() {
    final values = List<Object?>.filled(length * (_rowBytes >> 3), null);
    for (var cell = 0; cell < values.length; cell++) {
      values[cell] = _decode(_cells + cell * 8);
    }
    return values;
  }

  /// Whether any cell is a blob.
  @pragma('vm:unsafe:no-bounds-checks')
  bool get hasBlobs {
    final bytes = _bytes;
    for (var at = _cells; at < bytes.length; at += 8) {
      if (bytes[at] & 7 == CellType.blob) return true;
    }
    return false;
  }

  /// The value of one cell, counted as in [decodeAll].
  Object? decodeAt(int cell) => _decode(_cells + cell * 8);

  @pragma('vm:prefer-inline')
  Object? _decode(int position) {
    final cell = _data.getInt64(position, Endian.little);
    final start = cell >> 3 & _offsetMask;
    return switch (cell & 7) {
      CellType.latin1 => String.fromCharCodes(
        _bytes,
        start,
        start + (cell >> 33),
      ),
      CellType.narrowInteger => cell >> 3,
      CellType.real => _data.getFloat64(start, Endian.little),
      CellType.utf16 => _decodeUtf16(start, cell >> 33),
      CellType.utf8 => const Utf8Decoder().convert(
        _bytes,
        start,
        start + (cell >> 33),
      ),
      CellType.blob => _copy(start, cell >> 33),
      CellType.wideInteger => _data.getInt64(start, Endian.little),
      _ => null,
    };
  }

  Uint8List _copy(int start, int length) =>
      Uint8List(length)..setRange(0, length, _bytes, start);

  String _decodeUtf16(int start, int length) => String.fromCharCodes(
    _units ??= _bytes.buffer.asUint16List(
      _bytes.offsetInBytes,
      _bytes.length >> 1,
    ),
    start >> 1,
    start + length >> 1,
  );
}

final class _RowIterator implements Iterator<ResultRow> {
  _RowIterator(this._rows) : _next = _rows._cells, _left = _rows.length;

  final BufferRows _rows;
  int _next;
  int _left;
  _Row? _current;

  @override
  ResultRow get current => _current!;

  @override
  @pragma('vm:prefer-inline')
  bool moveNext() {
    if (_left == 0) return false;
    _current = _Row(_rows, _next);
    _next += _rows._rowBytes;
    _left--;
    return true;
  }
}

final class _Row extends ReadOnlyRow {
  _Row(this._rows, this._cells);

  final BufferRows _rows;
  final int _cells;

  @override
  Columns get shape => _rows.shape;

  @override
  Object? operator [](Object? key) {
    final column = (shape..cellsRead += 1).indexOf(key);
    return column < 0 ? null : _rows._decode(_cells + column * 8);
  }

  @override
  Object? at(int column) {
    IndexError.check(column, _rows._rowBytes >> 3, name: 'column');
    shape.cellsRead++;
    return _rows._decode(_cells + column * 8);
  }

  // Rows are made on demand, yet `rows.indexOf(rows[3])` has to be 3.
  @override
  bool operator ==(Object other) =>
      other is _Row && identical(other._rows, _rows) && other._cells == _cells;

  @override
  int get hashCode => identityHashCode(_rows) ^ _cells;
}
