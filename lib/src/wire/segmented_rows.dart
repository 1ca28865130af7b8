import 'dart:typed_data';

import '../results/results.dart';
import 'buffer_rows.dart';
import 'read_only_rows.dart';

/// A result in several parts. A live one shares most with the result before it.
final class SegmentedRows extends ReadOnlyRows {
  /// The rows of all [segments].
  factory SegmentedRows(List<ResultSet> segments) {
    final starts = Uint32List(segments.length + 1);
    for (final (index, rows) in segments.indexed) {
      starts[index + 1] = starts[index] + rows.length;
    }
    return SegmentedRows._(segments, starts);
  }

  /// Fills the gaps between the runs that [splice] takes from [previous] with
  /// [fresh], as `Reply::splice` in `native/src/wire/reply.rs` describes.
  factory SegmentedRows.spliced(
    Uint8List splice,
    SegmentedRows? previous,
    List<BufferRows> fresh,
  ) {
    final fields = ByteData.sublistView(splice);
    var total = fresh.length;
    for (var at = 0; at < splice.length; at += 12) {
      total += fields.getUint32(at + 8, Endian.little);
    }
    final segments = List<ResultSet>.filled(total, BufferRows.empty);
    final starts = Uint32List(total + 1);
    var (filled, used) = (0, 0);
    void fillUpTo(int end) {
      for (; filled < end; filled++) {
        final rows = segments[filled] = fresh[used++];
        starts[filled + 1] = starts[filled] + rows.length;
      }
    }

    for (var at = 0; at < splice.length; at += 12) {
      int field(int number) => fields.getUint32(at + number * 4, Endian.little);
      final (from, to, count) = (field(0), field(1), field(2));
      fillUpTo(to);
      // This looks into no segment, which would miss the cache each time.
      final (oldSegments, oldStarts) = (previous!.segments, previous.starts);
      final shift = starts[to] - oldStarts[from];
      for (var offset = 0; offset < count; offset++) {
        segments[to + offset] = oldSegments[from + offset];
        starts[to + offset + 1] = oldStarts[from + offset + 1] + shift;
      }
      filled += count;
    }
    fillUpTo(total);
    return SegmentedRows._(segments, starts);
  }

  SegmentedRows._(this.segments, this.starts) : length = starts.last;

  /// The segments in order, of which none is empty.
  final List<ResultSet> segments;

  /// The index of each segment's first row, and then [length].
  final Uint32List starts;

  /// Where the last row was found, since the next is usually beside it.
  int _latest = 0;

  @override
  final int length;

  @override
  List<String> get columns => segments.first.columns;

  /// The segment that has the row at [index].
  int segmentOf(int index) {
    if (index >= starts[_latest] && index < starts[_latest + 1]) return _latest;
    IndexError.check(index, length, indexable: this, name: 'index');
    var (low, high) = (0, segments.length);
    while (high - low > 1) {
      final middle = (low + high) >> 1;
      starts[middle] <= index ? low = middle : high = middle;
    }
    return _latest = low;
  }

  @override
  ResultRow operator [](int index) {
    final segment = segmentOf(index);
    return segments[segment][index - starts[segment]];
  }
}
