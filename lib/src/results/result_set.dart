import 'dart:collection';
import 'dart:typed_data';

/// The rows of a query: a read-only list.
///
/// A cell is decoded when it is read, unless the app read most of this query's
/// last result: its values are then built while the rows are being found. It
/// stays valid after the database is closed, and can be sent to another isolate.
///
/// This interface can be mocked. It may gain members, so give a fake `noSuchMethod`.
abstract interface class ResultSet implements List<ResultRow> {
  /// A result with a copy of [rows], for fakes.
  ///
  /// The first row gives the [columns], and the others must have the same. A
  /// `bool` becomes 0 or 1. Any other value that no query gives is an
  /// [ArgumentError].
  factory ResultSet.of(List<Map<String, Object?>> rows) = _GivenRows;

  /// The names of the columns, in order, even if there are no rows.
  List<String> get columns;
}

/// One row: a read-only map from column names to values.
///
/// A value is `null`, an `int`, a `double`, a `String` or a `Uint8List`; a
/// blob is copied each time it is read. Of two columns with one name, the map
/// shows the last. A row keeps its whole result in memory.
///
/// This interface can be mocked. It may gain members, so give a fake `noSuchMethod`.
abstract interface class ResultRow implements Map<String, Object?> {
  /// The value at position [column], counted from 0.
  Object? at(int column);
}

/// The rows of [ResultSet.of]. They hold only what SQLite could have given.
final class _GivenRows extends UnmodifiableListView<ResultRow>
    implements ResultSet {
  factory _GivenRows(List<Map<String, Object?>> rows) {
    final columns = List<String>.unmodifiable(
      rows.firstOrNull?.keys ?? const <String>[],
    );
    return _GivenRows._(columns, <ResultRow>[
      for (final (index, row) in rows.indexed)
        _GivenRow(columns, _cells(columns, row, index)),
    ]);
  }

  _GivenRows._(this.columns, super.rows);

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

final class _GivenRow extends UnmodifiableMapBase<String, Object?>
    implements ResultRow {
  _GivenRow(this.keys, this._cells);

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
