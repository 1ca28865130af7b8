import 'dart:typed_data';

import '../results/results.dart';
import 'protocol.dart';
import 'read_only_rows.dart';

/// The changes of a diff, each built when it is read: a first diff has as many
/// as the result has rows.
final class ChangeList extends ReadOnlyList<RowChange> {
  /// Views [encoded] changes that lead from [_previous] to [_current].
  ChangeList(Uint8List encoded, this._previous, this._current)
    : _fields = ByteData.sublistView(encoded);

  final ByteData _fields;
  final ResultSet _previous;
  final ResultSet _current;

  @override
  int get length => _fields.lengthInBytes ~/ changeBytes;

  @override
  RowChange operator [](int position) {
    IndexError.check(position, length, indexable: this, name: 'index');
    int field(int number) =>
        _fields.getUint32(position * changeBytes + number * 4, Endian.little);
    final (index, from, row) = (field(1), field(2), field(3));
    return switch (ChangeKind.values[field(0)]) {
      ChangeKind.inserted => RowInserted(_current[row], index: index),
      ChangeKind.removed => RowRemoved(_previous[row], index: index),
      ChangeKind.updated => RowUpdated(_current[row], index: index),
      ChangeKind.moved => RowMoved(_current[row], from: from, to: index),
    };
  }

  @override
  String get subject => 'The list of changes';
}
