import 'dart:async';
import 'dart:collection';

import '../bridge/call.dart';
import '../bridge/encoder.dart';
import '../bridge/parameters.dart';
import '../bridge/protocol.dart';
import '../bridge/reply.dart';
import '../errors.dart';
import 'handle.dart';
import 'limits.dart';

/// Where a call runs: on its own, in a snapshot, or at one level of a transaction.
final class Scope {
  /// For calls on their own. [_blocker] is another handle's transaction on the
  /// same file, whose body they come from.
  Scope.ordinary(this.handle, [this._blocker])
    : session = 0,
      flags = 0,
      parent = null,
      fuse = null;

  /// For the snapshot that request [session] began.
  Scope.snapshot(this.handle, this.session)
    : flags = RequestFlag.onReader,
      parent = null,
      fuse = null,
      _blocker = null;

  /// For a level of the transaction that request [session] began.
  Scope.transaction(this.handle, this.session, this.parent, this.fuse)
    : flags = 0,
      _blocker = null;

  /// Whose it is.
  final Handle handle;

  /// The session of its requests, or 0.
  final int session;

  /// The flags of its requests.
  final int flags;

  /// The level that it is nested in.
  final Scope? parent;

  /// The limit on all that runs in it.
  final Fuse? fuse;

  final Scope? _blocker;

  /// Set when its body has ended.
  bool hasEnded = false;

  /// What waits while a nested level is open; null while none is.
  Queue<void Function()>? _waiting;

  /// Whether it is a level of a transaction.
  bool get isTransaction => parent != null;

  /// Whether a nested level is open.
  bool get isLent => _waiting != null;

  /// Whether this is [other], or nested in it.
  bool isWithin(Scope other) =>
      identical(this, other) || (parent?.isWithin(other) ?? false);

  /// Sends a request when its turn comes, and returns its value or [Failure].
  /// Throws if it cannot be encoded. The [fuse] can cancel it.
  Future<Object?> send(
    Call call,
    Operation operation,
    Fuse? fuse, {
    void Function(Encoder)? prefix,
    String? sql,
    Object? parameters,
    bool isCancellable = false,
  }) {
    if (fuse?.reason case final reason?) throw reason;
    final mayCancel = isCancellable || fuse != null || _blocker != null;
    submit(
      call,
      operation,
      mayCancel ? RequestFlag.cancellable : 0,
      prefix,
      sql,
      parameters,
    );
    return fuse == null && _blocker == null
        ? call.outcome
        : _supervise(call, operation, fuse);
  }

  /// Whether its calls need no more than [submit].
  bool get isPlain => fuse == null && _blocker == null;

  /// Sends a request when its turn comes. Throws if it cannot be encoded.
  void submit(
    Request call,
    Operation operation,
    int flags,
    void Function(Encoder)? prefix,
    String? sql,
    Object? parameters,
  ) {
    if (_waiting case final waiting?) {
      return _defer(waiting, call, operation, flags, prefix, sql, parameters);
    }
    handle.channel.send(
      call,
      operation,
      session: session,
      flags: this.flags | flags,
      prefix: prefix,
      sql: sql,
      parameters: parameters,
    );
  }

  // Apart from `submit`, which would otherwise pay for the closure on every call.
  void _defer(
    Queue<void Function()> waiting,
    Request call,
    Operation operation,
    int flags,
    void Function(Encoder)? prefix,
    String? sql,
    Object? parameters,
  ) {
    final captured = parameters == null ? null : Captured.of(parameters);
    waiting.add(() {
      if (call.isAnswered) return;
      try {
        submit(call, operation, flags, prefix, sql, captured);
      } on DatabaseException catch (error) {
        scheduleMicrotask(() => call.abort(Failure(error)));
      }
    });
  }

  /// Drops [call] if it waits, and interrupts it if it runs. It still gets an answer.
  void cancel(Call call, [QueryCancelledException? reason]) {
    if (call.isAnswered) return;
    if (call.id == 0) {
      call.abort(const Failure(QueryCancelledException(timedOut: false)));
    } else {
      handle.channel.cancel(call.id, isTransaction ? reason : null);
    }
  }

  Future<Object?> _supervise(Call call, Operation operation, Fuse? fuse) async {
    final stopWatching = fuse?.onBlow(() {
      cancel(call, fuse.reason);
      // SQLite cannot be stopped in mid-sort, but a read has no outcome to wait for.
      if (operation.isSelect) call.abort(Failure(fuse.reason!));
    });
    // The body may be waiting for this call, and then neither would ever end.
    final timer = _blocker == null
        ? null
        : Zone.root.createTimer(handle.busyTimeout, () {
            if (_blocker.hasEnded) return;
            handle.channel.notify(Operation.cancel, call.id, const <bool>[
              false,
            ]);
          });
    final outcome = await call.outcome;
    stopWatching?.call();
    timer?.cancel();
    if (outcome case Failure(error: QueryCancelledException())) {
      if (fuse?.reason case final reason?) return Failure(reason);
      if (timer != null) return const Failure(_lockedByOwnTransaction);
    }
    return outcome;
  }

  /// Runs [start] when no nested level is open. Calls in this scope then wait
  /// until [endTurn].
  void takeTurn(void Function() start) {
    if (_waiting case final waiting?) return waiting.add(() => takeTurn(start));
    _waiting = Queue<void Function()>();
    start();
  }

  /// Lets the waiting calls go, up to the next that takes a turn.
  void endTurn() {
    final waiting = _waiting!;
    _waiting = null;
    while (waiting.isNotEmpty && _waiting == null) {
      waiting.removeFirst()();
    }
    if (waiting.isNotEmpty) _waiting = waiting..addAll(_waiting!);
  }
}

const SqlException _lockedByOwnTransaction = SqlException(
  'database is locked: this call comes from the body of a transaction that '
  'another Database has open on the same file. Use that transaction.',
  extendedCode: ResultCode.busy,
);

/// The transactions and snapshots whose bodies the current code runs in, innermost first.
final class Bodies {
  Bodies._(this.scope, this.outer);

  static final Object _key = Object();

  /// The innermost one.
  final Scope scope;

  /// The others.
  final Bodies? outer;

  late final Zone _zone;

  /// Runs [body] as the body of [scope].
  static T enter<T>(Scope scope, T Function() body) {
    // Ended ones are left out, or a loop of late callbacks would chain them all.
    var zone = Zone.current;
    var outer = zone[_key] as Bodies?;
    while (outer != null && outer.scope.hasEnded) {
      if (identical(zone, outer._zone)) zone = zone.parent!;
      outer = outer.outer;
    }
    final bodies = Bodies._(scope, outer);
    bodies._zone = zone.fork(zoneValues: <Object, Object>{_key: bodies});
    return bodies._zone.run(body);
  }

  /// Whether code in [zone] may be in any.
  static bool surround(Zone zone) => zone[_key] != null;

  /// Whether code in [zone] is in one that is still open.
  static bool isInOpenOne(Zone zone) => find(zone, (_) => true) != null;

  /// The innermost one around [zone] that is still open and passes [test].
  static Scope? find(Zone zone, bool Function(Scope scope) test) {
    for (var body = zone[_key] as Bodies?; body != null; body = body.outer) {
      if (!body.scope.hasEnded && test(body.scope)) return body.scope;
    }
    return null;
  }
}
