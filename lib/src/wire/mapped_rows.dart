import 'dart:typed_data';

import '../results/results.dart';
import 'buffer_rows.dart';
import 'read_only_rows.dart';
import 'segmented_rows.dart';

/// A live result as objects, each made when it is first read. It shares them
/// with the results before and after it, but refers to neither.
final class MappedRows<T> extends ReadOnlyList<T> {
  /// What comes before a listener's first result.
  MappedRows.empty(this._map) : _rows = BufferRows.empty, _segments = const [];

  MappedRows._(this._map, this._rows, this._segments);

  final T Function(ResultRow row) _map;
  final ResultSet _rows;
  final List<_Segment> _segments;

  /// The list for [rows], whose segments are this one's or else [fresh]. [origins]
  /// is as `Reply::origins` in `native/src/wire/reply.rs` describes.
  MappedRows<T> next(
    ResultSet rows,
    List<BufferRows> fresh,
    Uint8List? origins,
  ) {
    final next = MappedRows<T>._(_map, rows, switch (rows) {
      SegmentedRows(:final segments) => _reuse(segments, fresh),
      _ => <_Segment>[_Segment(rows)],
    });
    if (origins == null) return next;
    final fields = ByteData.sublistView(origins);
    for (var at = 0; at < origins.length; at += 12) {
      final row = fields.getUint32(at, Endian.little);
      final previousRow = fields.getUint32(at + 4, Endian.little);
      final count = fields.getUint32(at + 8, Endian.little);
      for (var offset = 0; offset < count; offset++) {
        next._slotAt(row + offset, _slotAt(previousRow + offset));
      }
    }
    return next;
  }

  /// Shared segments come in the same order in both results.
  List<_Segment> _reuse(List<ResultSet> segments, List<BufferRows> fresh) {
    var (nextFresh, nextOwn) = (0, 0);
    return List<_Segment>.generate(segments.length, growable: false, (index) {
      final rows = segments[index];
      if (nextFresh < fresh.length && identical(rows, fresh[nextFresh])) {
        return _Segment(fresh[nextFresh++]);
      }
      while (!identical(rows, _segments[nextOwn].rows)) {
        nextOwn++;
      }
      return _segments[nextOwn++];
    });
  }

  /// The slot of the row at [index]. If it has none, it gets [inherited] or a new one.
  _Slot _slotAt(int index, [_Slot? inherited]) {
    var (segment, start) = (0, 0);
    if (_rows case final SegmentedRows rows) {
      segment = rows.segmentOf(index);
      start = rows.starts[segment];
    }
    return _segments[segment].slots[index - start] ??= inherited ?? _Slot();
  }

  @override
  int get length => _rows.length;

  @override
  T operator [](int index) {
    IndexError.check(index, length, indexable: this, name: 'index');
    final slot = _slotAt(index);
    if (identical(slot.value, _unmapped)) slot.value = _map(_rows[index]);
    return slot.value as T;
  }

  @override
  String get subject => 'The list of streamMapped';
}

final class _Segment {
  _Segment(this.rows);

  final ResultSet rows;
  late final List<_Slot?> slots = List<_Slot?>.filled(rows.length, null);
}

/// Where a row's object is, for all the lists that have the row. It does not
/// hold the row, which would keep an old result alive.
final class _Slot {
  Object? value = _unmapped;
}

const Object _unmapped = _Unmapped();

final class _Unmapped {
  const _Unmapped();
}
