import 'result_set.dart';

/// A live query's new rows, and the edits that lead to them.
final class ResultDiff {
  /// Creates a diff, as a mock would.
  const ResultDiff({required this.rows, required this.changes});

  /// The whole result.
  final ResultSet rows;

  /// Applied in order to the listener's previous rows, these give [rows]. Each
  /// index refers to the list as the changes before it have left it. The first
  /// diff inserts every row.
  final List<RowChange> changes;
}

/// One edit of a list of rows.
sealed class RowChange {
  const RowChange(this.row);

  /// The row as it is now, or as it was if it has been removed.
  final ResultRow row;
}

/// A row with a new key.
final class RowInserted extends RowChange {
  /// Creates the change.
  const RowInserted(super.row, {required this.index});

  /// Where to insert it.
  final int index;
}

/// A row whose key is gone.
final class RowRemoved extends RowChange {
  /// Creates the change.
  const RowRemoved(super.row, {required this.index});

  /// Where to remove it.
  final int index;
}

/// A row with the same key and other values.
final class RowUpdated extends RowChange {
  /// Creates the change.
  const RowUpdated(super.row, {required this.index});

  /// Where to replace it.
  final int index;
}

/// A row in a new place. If its values changed too, a [RowUpdated] follows.
final class RowMoved extends RowChange {
  /// Creates the change.
  const RowMoved(super.row, {required this.from, required this.to});

  /// Where to remove it first.
  final int from;

  /// Where to insert it then.
  final int to;
}
