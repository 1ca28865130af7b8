import 'dart:async';

import 'package:livelite/livelite.dart';

import 'protocol.dart';

/// The pages of a query that is read outside a transaction.
final class Cursor {
  /// Starts the query of [message] on [db].
  factory Cursor(Database db, Message message, int pageSize) {
    final (sql, values) = statementOf(message);
    final pages = db.selectChunks(sql, values, pageSize);
    return Cursor._(sql, pageSize, StreamIterator<ResultSet>(pages));
  }

  Cursor._(this.sql, this._pageSize, this._pages);

  /// The query.
  final String sql;

  final int _pageSize;
  final StreamIterator<ResultSet> _pages;
  List<String> _columns = const <String>[];

  /// Whether the latest page was full, so that more may follow.
  bool hasMore = false;

  /// The next page, which is empty at the end.
  Future<Map<String, Object?>> nextPage() async {
    hasMore = false;
    if (!await _pages.moveNext()) {
      return <String, Object?>{'columns': _columns, 'rows': const <Never>[]};
    }
    final rows = _pages.current;
    _columns = rows.columns;
    hasMore = rows.length == _pageSize;
    return packRows(rows);
  }

  /// Lets go of the snapshot.
  Future<void> close() => _pages.cancel();
}
