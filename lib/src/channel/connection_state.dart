import '../wire/wire.dart';
import 'statements.dart';

/// What a handle's `SqlSession`s and PRAGMAs have left in an engine that can be lost.
final class ConnectionState {
  /// The latest SQL for each session and setting. Session 0 is the handle itself.
  final Map<(int, String), String> settings = <(int, String), String>{};

  final Set<int> _inTransaction = <int>{};

  /// The sessions whose transaction went with an engine. They refuse statements until the app
  /// ends it too, or the rest of it would commit one by one.
  final Set<int> lostTransactions = <int>{};

  /// Notes what [sql] did on [session], by its [reply].
  void noteAnswer(int session, String sql, Reply reply) {
    final wasInTransaction = _inTransaction.remove(session);
    if (reply.inTransaction) _inTransaction.add(session);
    if (reply.kind == ReplyKind.failed) return;
    keep(session, findSettings(sql, inTransaction: wasInTransaction));
  }

  /// Adds the settings that [findSettings] has [found] to those of [session].
  void keep(int session, Map<String, String> found) =>
      found.forEach((name, statement) {
        // Sessions share some settings, so the latest has to be set again last.
        settings
          ..remove((session, name))
          ..[(session, name)] = statement;
      });

  /// Forgets a session that has ended.
  void endSession(int session) {
    settings.removeWhere((key, _) => key.$1 == session);
    _inTransaction.remove(session);
    lostTransactions.remove(session);
  }

  /// Notes that the engine has gone.
  void lose() {
    lostTransactions.addAll(_inTransaction);
    _inTransaction.clear();
  }

  /// What to run for [sql] on [session], or null if it belongs to a lost transaction.
  String? admit(int session, String sql) {
    if (!lostTransactions.contains(session)) return sql;
    final (:verb, :rest) = transactionBoundary(sql);
    if (verb != null) lostTransactions.remove(session);
    return switch (verb) {
      'BEGIN' => sql,
      // The loss of the engine has rolled back already.
      'ROLLBACK' => rest,
      _ => null,
    };
  }
}
