import 'given_rows.dart';

/// The rows of a query: a read-only list.
///
/// A cell is decoded when it is read, unless the app read most of this query's
/// last result: its values are then built while the rows are being found. It
/// stays valid after the database is closed, and can be sent to another isolate.
///
/// This interface can be mocked, and gains no members: new calls are extensions.
abstract interface class ResultSet implements List<ResultRow> {
  /// A result with a copy of [rows], for fakes.
  ///
  /// The first row gives the [columns], and the others must have the same. A
  /// `bool` becomes 0 or 1. Any other value that no query gives is an
  /// [ArgumentError].
  factory ResultSet.of(List<Map<String, Object?>> rows) = GivenRows;

  /// The names of the columns, in order, even if there are no rows.
  List<String> get columns;
}

/// One row: a read-only map from column names to values.
///
/// A value is `null`, an `int`, a `double`, a `String` or a `Uint8List`; a
/// blob is copied each time it is read. Of two columns with one name, the map
/// shows the last. A row keeps its whole result in memory.
///
/// This interface can be mocked, and gains no members: new calls are extensions.
abstract interface class ResultRow implements Map<String, Object?> {
  /// The value at position [column], counted from 0.
  Object? at(int column);
}
