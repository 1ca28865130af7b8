import 'dart:async';

import 'package:sqflite_common/sqlite_api.dart';

import 'protocol.dart';

/// sqflite's database, with a cheaper lock. sqflite starts a timer for each call,
/// to warn of a deadlock, and that costs more than the call. Here only a call
/// that has to wait does.
final class LiveliteDatabase extends SqfliteDatabaseBase {
  /// The database at [path], before it is opened.
  LiveliteDatabase(super.openHelper, super.path);

  /// Completes when the latest call or transaction ends. It is null once that has.
  Future<void>? _last;

  @override
  Future<T> txnSynchronized<T>(
    Transaction? txn,
    Future<T> Function(Transaction? txn) action,
  ) => txn != null || doNotUseSynchronized
      ? super.txnSynchronized(txn, action)
      : _locked(action);

  Future<T> _locked<T>(Future<T> Function(Transaction? txn) action) async {
    final (previous, done) = (_last, Completer<void>());
    _last = done.future;
    try {
      if (previous != null) {
        final (delay, warn) = (lockWarningDuration, lockWarningCallback);
        final timer = delay == null || warn == null ? null : Timer(delay, warn);
        await previous;
        timer?.cancel();
      }
      return await action(null);
    } finally {
      if (identical(_last, done.future)) {
        _last = null;
      } else {
        done.complete();
      }
    }
  }
}
