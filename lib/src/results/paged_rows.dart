import 'result_diff.dart';
import 'result_set.dart';

/// The window of a pager, and the edits that lead to it.
final class PagedRows {
  /// Creates a window, as a mock would.
  const PagedRows({
    required this.rows,
    required this.changes,
    required this.hasBefore,
    required this.hasAfter,
  });

  /// A run of the query's full result, as one commit left it.
  final ResultSet rows;

  /// Applied in order to the listener's previous rows, these give [rows], as
  /// those of a [ResultDiff] do. Rows that are loaded count as inserted, and rows
  /// that are dropped as removed. It is empty if only [hasBefore] or [hasAfter] is new.
  final List<RowChange> changes;

  /// Whether that commit has rows before the first of [rows].
  final bool hasBefore;

  /// Whether it has rows after the last.
  final bool hasAfter;
}
