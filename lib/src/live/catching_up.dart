import 'dart:math';
import 'dart:typed_data';

import '../errors.dart';
import '../results/results.dart';
import '../wire/wire.dart';

/// The changes, as a [ChangeList] reads them, from one engine's last result to the next
/// engine's first; null if they are equal. They replace all rows between the equal ends.
Uint8List? editsBetween(ResultSet previous, ResultSet current) {
  final hasSameColumns = _areEqual(previous.columns, current.columns);
  final shared = hasSameColumns ? min(previous.length, current.length) : 0;
  bool isKept(int before, int now) =>
      _isSameRow(previous[before], current[now]);
  var (head, tail) = (0, 0);
  while (head < shared && isKept(head, head)) {
    head++;
  }
  while (head + tail < shared &&
      isKept(previous.length - 1 - tail, current.length - 1 - tail)) {
    tail++;
  }
  final edits = Encoder();
  void add(ChangeKind kind, int row) =>
      <int>[kind.index, row, 0, row].forEach(edits.u32);
  for (var row = previous.length - tail - 1; row >= head; row--) {
    add(ChangeKind.removed, row);
  }
  for (var row = head; row < current.length - tail; row++) {
    add(ChangeKind.inserted, row);
  }
  return edits.length == 0 && hasSameColumns ? null : edits.view;
}

bool _isSameRow(ResultRow a, ResultRow b) {
  try {
    return _areEqual(_cellsOf(a), _cellsOf(b));
  } on SqlException {
    // A cell is an integer that JavaScript cannot hold, so the rows count as different.
    return false;
  }
}

List<Object?> _cellsOf(ResultRow row) =>
    List<Object?>.generate((row as ReadOnlyRow).shape.names.length, row.at);

bool _areEqual(Object? a, Object? b) {
  if (a is! List<Object?> || b is! List<Object?>) {
    return a == b && a is int == b is int;
  }
  for (var index = 0; index < min(a.length, b.length); index++) {
    if (!_areEqual(a[index], b[index])) return false;
  }
  return a.length == b.length;
}
