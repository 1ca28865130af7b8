import 'dart:collection';
import 'dart:typed_data';

import 'result_set.dart';

/// The rows of [ResultSet.of]. They hold only what SQLite could have given.
final class GivenRows extends UnmodifiableListView<ResultRow>
    implements ResultSet {
  /// Copies [rows].
  factory GivenRows(List<Map<String, Object?>> rows) {
    final columns = List<String>.unmodifiable(
      rows.firstOrNull?.keys ?? const <String>[],
    );
    return GivenRows._(columns, <ResultRow>[
      for (final (index, row) in rows.indexed)
        _Row(columns, _cells(columns, row, index)),
    ]);
  }

  GivenRows._(this.columns, super.rows);

  @override
  final List<String> columns;
}

List<Object?> _cells(
  List<String> columns,
  Map<String, Object?> row,
  int index,
) {
  if (row.length != columns.length || !columns.every(row.containsKey)) {
    throw ArgumentError(
      'rows[$index] has the columns ${row.keys.toList()}, but rows[0] has $columns.',
    );
  }
  return <Object?>[
    for (final column in columns)
      switch (row[column]) {
        final bool flag => flag ? 1 : 0,
        final Uint8List blob => Uint8List.fromList(blob),
        null || String() || num(isNaN: false) => row[column],
        final other => throw ArgumentError(
          'Column "$column" of rows[$index] holds '
          '${other is num ? 'NaN' : other.runtimeType}, which SQLite never gives. '
          'Pass null, an int, a double, a String, a bool or a Uint8List.',
        ),
      },
  ];
}

final class _Row extends UnmodifiableMapBase<String, Object?>
    implements ResultRow {
  _Row(this.keys, this._cells);

  @override
  final List<String> keys;

  final List<Object?> _cells;

  @override
  Object? operator [](Object? key) {
    final column = key is String ? keys.indexOf(key) : -1;
    return column < 0 ? null : at(column);
  }

  @override
  Object? at(int column) {
    final cell = _cells[column];
    return cell is Uint8List ? Uint8List.fromList(cell) : cell;
  }
}
