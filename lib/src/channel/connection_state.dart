import '../wire/wire.dart';

/// What a handle's `SqlSession`s and PRAGMAs have left in an engine that can be lost.
final class ConnectionState {
  /// Only these are set again: the others act once, on the file, or on speed alone.
  static final RegExp _setting = RegExp(
    r'^\s*PRAGMA\s+(?:main\.)?(foreign_keys|recursive_triggers|query_only|'
    r'ignore_check_constraints|legacy_alter_table|case_sensitive_like|trusted_schema|'
    r'secure_delete|synchronous|max_page_count|reverse_unordered_selects)\s*[=(][^;]*;?\s*$',
    caseSensitive: false,
  );
  static final RegExp _boundary = RegExp(
    r'^\s*(BEGIN|COMMIT|END|ROLLBACK)\b(?![^;]*\bTO\b)',
    caseSensitive: false,
  );

  /// The latest SQL for each lane and setting. Lane 0 is the handle itself.
  final Map<(int, String), String> settings = <(int, String), String>{};

  final Set<int> _inTransaction = <int>{};

  /// Lanes whose transaction went with an engine. They refuse statements until the app
  /// ends it too, or the rest of it would commit one by one.
  final Set<int> lostTransactions = <int>{};

  /// Notes what [sql] did on [lane], by its [reply].
  void noteAnswer(int lane, String sql, Reply reply) {
    if (reply.inTransaction) return _inTransaction.addAll(<int>[lane]);
    _inTransaction.remove(lane);
    if (reply.kind == ReplyKind.failed) return;
    if (_setting.matchAsPrefix(sql) case final match?) {
      settings[(lane, match[1]!.toLowerCase())] = sql;
    }
  }

  /// Forgets a lane that has ended.
  void endLane(int lane) {
    settings.removeWhere((key, _) => key.$1 == lane);
    _inTransaction.remove(lane);
    lostTransactions.remove(lane);
  }

  /// Notes that the engine has gone.
  void lose() {
    lostTransactions.addAll(_inTransaction);
    _inTransaction.clear();
  }

  /// What to run for [sql] on [lane], or null if it belongs to a lost transaction.
  String? admit(int lane, String sql) {
    if (!lostTransactions.contains(lane)) return sql;
    final verb = _boundary.matchAsPrefix(sql)?[1]!.toUpperCase();
    if (verb != null) lostTransactions.remove(lane);
    return switch (verb) {
      'BEGIN' => sql,
      // That has happened already.
      'ROLLBACK' => '',
      _ => null,
    };
  }
}
