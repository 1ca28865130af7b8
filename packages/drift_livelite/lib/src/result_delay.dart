import 'dart:async';

import 'package:livelite/livelite.dart';

/// Holds back the live results that the app's next write may have overtaken.
///
/// drift runs a watch's query behind the writes that have been called. So after a
/// delete that is followed at once by a batch of inserts, it shows no empty list.
/// livelite runs the query beside them, and would show one.
final class ResultDelay {
  int _runningWrites = 0;
  int _commitsSinceResult = 0;
  bool _inTransaction = false;
  Completer<void>? _nextCommit;
  Future<void>? _catchingUp;

  bool get _isWriting => _runningWrites > 0 || _inTransaction;

  /// Notes that a call which may write is under way.
  void writeBegan() => _runningWrites++;

  /// Notes the end of such a call.
  void writeEnded({required bool inTransaction}) {
    _runningWrites--;
    _inTransaction = inTransaction;
    if (inTransaction) return;
    _commitsSinceResult++;
    _nextCommit?.complete();
    _nextCommit = null;
  }

  /// Completes when a result that has just come from [db] may be shown. It waits for
  /// one commit at most, so steady writes starve no watch.
  Future<void> waitFor(Database db) =>
      _catchingUp ??= Zone.root.run<Future<void>>(() => _catchUp(db));

  Future<void> _catchUp(Database db) async {
    // Code that awaited the last write has then called its next one.
    await Future<void>.delayed(Duration.zero);
    try {
      final mayBeOld = _isWriting || _commitsSinceResult > 1;
      if (_isWriting) await (_nextCommit = Completer<void>()).future;
      _commitsSinceResult = 0;
      if (mayBeOld) await db.settled();
    } on DatabaseException {
      // The live queries report a database that fails.
    }
    _catchingUp = null;
  }
}
