import 'dart:async';

import '../bridge/call.dart';
import '../bridge/protocol.dart';
import '../bridge/reply.dart';
import 'limits.dart';
import 'scope.dart';

/// Runs [body] in a new transaction, or in a savepoint if [outer] is in one.
///
/// Its place among the writes is fixed before this returns. When [fuse] blows,
/// it rolls back without waiting for [body], whose further calls fail.
Future<T> runTransaction<T>(
  Scope outer,
  Fuse? fuse,
  Future<T> Function(Scope scope) body, {
  Operation begin = Operation.begin,
}) async {
  if (fuse?.reason case final reason?) throw reason;
  final (handle, isNested) = (outer.handle, outer.session != 0);
  var session = outer.session;
  var hasTurn = false;
  handle.hold();
  try {
    if (isNested) {
      if (_takeTurn(outer, fuse) case final turn?) await turn;
      hasTurn = true;
      // Not awaited: if it fails, the core fails all that follows.
      handle.channel.send(Call(), Operation.savepoint, session: session);
    } else {
      final call = Call();
      unwrap<void>(await outer.send(call, begin, fuse));
      session = call.id;
    }
    final scope = Scope.transaction(handle, session, outer, fuse);
    final T result;
    try {
      result = await _untilBlown(fuse, () async {
        try {
          return await body(scope);
        } finally {
          scope.hasEnded = true;
        }
      });
    } on Object {
      // The body's own error matters, whatever becomes of this.
      final undo = isNested ? Operation.rollbackSavepoint : Operation.rollback;
      await _end(scope, undo, undo);
      rethrow;
    }
    unwrap<void>(
      await (isNested
          ? _end(scope, Operation.release, Operation.rollbackSavepoint)
          : _end(scope, Operation.commit, Operation.rollback)),
    );
    return result;
  } finally {
    if (hasTurn) outer.endTurn();
    handle.release();
  }
}

/// Null if the turn is there at once.
Future<void>? _takeTurn(Scope scope, Fuse? fuse) {
  var hasTurn = false;
  Completer<void>? turn;
  scope.takeTurn(() {
    hasTurn = true;
    if (turn == null) return;
    // If the fuse has blown meanwhile, nobody wants the turn any more.
    turn.isCompleted ? scheduleMicrotask(scope.endTurn) : turn.complete();
  });
  if (hasTurn) return null;
  final waiting = turn = Completer<void>();
  final stopWatching = fuse?.onBlow(() {
    if (!waiting.isCompleted) waiting.completeError(fuse.reason!);
  });
  return waiting.future.whenComplete(() => stopWatching?.call());
}

/// Ends [scope] with [keep] after the calls that were started in it. If its fuse
/// has blown by then, some of those were dropped, so it ends with [undo].
Future<Object?> _end(Scope scope, Operation keep, Operation undo) async {
  if (_takeTurn(scope, null) case final turn?) await turn;
  final (call, reason) = (Call(), scope.fuse?.reason);
  // From here on, no call that is in flight may be dropped from a commit.
  scope.fuse?.putOut();
  final operation = reason == null ? keep : undo;
  scope.handle.channel.send(call, operation, session: scope.session);
  final outcome = await call.outcome;
  return reason == null ? outcome : Failure(reason);
}

Future<T> _untilBlown<T>(Fuse? fuse, Future<T> Function() work) {
  if (fuse == null) return work();
  if (fuse.reason case final reason?) throw reason;
  final blown = Completer<T>();
  final stopWatching = fuse.onBlow(() => blown.completeError(fuse.reason!));
  return Future.any(<Future<T>>[
    blown.future,
    work(),
  ]).whenComplete(stopWatching);
}
