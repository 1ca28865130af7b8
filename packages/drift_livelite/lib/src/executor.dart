import 'package:drift/backends.dart';

import 'backend.dart';

/// drift's own executor, which has the transactions and migrations.
final class Executor extends DelegatedDatabase {
  /// An executor on [_backend].
  Executor(this._backend) : super(_backend);

  final Backend _backend;

  /// drift asks before each statement, and its lock costs as much as a point read.
  @override
  Future<bool> ensureOpen(QueryExecutorUser user) =>
      _backend.isReady ? Future<bool>.value(true) : super.ensureOpen(user);

  @override
  Future<void> close() async {
    await super.close();
    // drift does not close what it has not opened.
    await _backend.close();
  }
}
