import 'result_set.dart';

/// What one statement did.
final class WriteResult {
  /// Creates a result, as a mock would.
  const WriteResult({
    required this.affectedRows,
    required this.rows,
    this.lastInsertId,
  });

  /// The rows that the statement itself inserted, updated or deleted. Those of
  /// triggers, cascades and REPLACE's deletions do not count.
  final int affectedRows;

  /// The rowid of the last row that the statement inserted. Null if it inserted
  /// none, as with an ignored insert or an upsert that updated, and for a table
  /// WITHOUT ROWID.
  final int? lastInsertId;

  /// The rows of its RETURNING clause; empty without one.
  final ResultSet rows;

  @override
  String toString() =>
      'WriteResult(affectedRows: $affectedRows, lastInsertId: $lastInsertId)';
}
