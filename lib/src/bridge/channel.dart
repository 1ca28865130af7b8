import 'dart:async';
import 'dart:collection';
import 'dart:ffi';
import 'dart:isolate';

import '../errors.dart';
import 'bindings.dart';
import 'call.dart';
import 'encoder.dart';
import 'outbox.dart';
import 'parameters.dart';
import 'protocol.dart';
import 'reply.dart';
import 'wait_policy.dart';

/// One handle's line to the core.
///
/// Requests gather in the outbox until the caller's synchronous code has
/// finished, so that a burst costs one wake-up. If the channel is collected or its
/// isolate dies, a finalizer gives back everything that it holds.
final class Channel implements Finalizable {
  /// Makes a channel that has not opened a database yet.
  factory Channel() {
    final anchor = _Anchor();
    final port = Zone.root.run(() => RawReceivePort(anchor.wake, 'livelite'))
      ..keepIsolateAlive = false;
    final native = newChannel(
      NativeApi.postCObject.cast(),
      port.sendPort.nativePort,
    );
    if (native == nullptr) {
      port.close();
      throw outOfMemory;
    }
    return Channel._(native, port, anchor);
  }

  Channel._(this._native, this._port, this._anchor)
    : _outbox = Outbox(_native),
      _reply = Reply(inboxOf(_native)) {
    _anchor.channel = WeakReference<Channel>(this);
    _nativeFinalizer.attach(this, _native, detach: this);
    _portFinalizer.attach(this, _port, detach: this);
  }

  /// The receiver of frames that answer no request.
  static const int feedId = 0;

  static const int _maxId = (1 << 30) - 1;

  /// The writer starts on this many writes of a burst while the rest are encoded.
  static final int? _burstPart = hasSpareCore() ? 16 : null;

  static const SqlException _broken = SqlException(
    'livelite ran out of memory or met an internal error, and closed this '
    'database. Writes that were under way may or may not have committed.',
    extendedCode: ResultCode.internal,
  );
  static final NativeFinalizer _nativeFinalizer = NativeFinalizer(
    Native.addressOf<NativeFinalizerFunction>(freeChannel),
  );
  static final Finalizer<RawReceivePort> _portFinalizer = Zone.root.run(
    () => Finalizer<RawReceivePort>((port) => port.close()),
  );

  final Pointer<Void> _native;
  final RawReceivePort _port;
  final _Anchor _anchor;
  final Outbox _outbox;
  final Reply _reply;
  final WaitPolicy _waitPolicy = WaitPolicy();
  final HashMap<int, Receiver> _receivers = HashMap<int, Receiver>();
  late final void Function() _pumpLater = _pump;

  int _lastId = 0;
  int _gatheredWrites = 0;
  int _unanswered = 0;
  Completer<void>? _allAnswered;

  /// The part of the inbox that is still to be handled.
  int _next = 0;
  int _end = 0;
  bool _holdsBuffers = false;
  bool _isPumpScheduled = false;
  bool _isYielding = false;
  bool _isBroken = false;
  bool _isDisposed = false;

  /// Sends a request. Its body is what [prefix] writes, then [sql] and
  /// [parameters]. Nothing is sent if encoding throws.
  void send(
    Request request,
    Operation operation, {
    int session = 0,
    int flags = 0,
    void Function(Encoder)? prefix,
    String? sql,
    Object? parameters,
  }) {
    final id = _freeId();
    final slot = _write(operation, id, session, flags, prefix, sql, parameters);
    _receivers[id] = request
      ..id = id
      ..slot = slot;
    _unanswered++;
    _waitPolicy.expect(slot?.micros ?? 10);
    if (operation == Operation.execute && ++_gatheredWrites == _burstPart) {
      flush();
    }
    _wrote();
  }

  /// Sends a request that holds a key, alone, and wipes it from the outbox.
  void sendSecret(Call call, Operation operation, void Function(Encoder) body) {
    flush();
    final room = _outbox.roomForSecret(operation, body);
    send(call, operation, prefix: body);
    flush();
    // The core takes over a buffer that has grown, and wipes it itself.
    if (_outbox.capacity > 0) Outbox.wipe(room);
  }

  /// Starts a live query whose frames go to [receiver] until [forget]. Returns
  /// their id, and the slot of [sql].
  (int, SqlSlot?) listen(
    Receiver receiver,
    String sql,
    Captured parameters, {
    required String? key,
    required int flags,
  }) {
    final id = _freeId();
    void prefix(Encoder encoder) => encoder.optionalText(key);
    final slot = _write(
      Operation.listen,
      id,
      0,
      flags,
      prefix,
      sql,
      parameters,
    );
    expectFrames(id, receiver);
    _waitPolicy.expectEvents();
    return (id, slot);
  }

  /// Passes the frames for [id] to [receiver], which keeps the isolate alive.
  void expectFrames(int id, Receiver receiver) {
    _receivers[id] = receiver;
    _wrote();
  }

  /// Drops the frames for [id] from now on.
  void forget(int id) {
    _receivers.remove(id);
    _schedulePump();
  }

  /// Sends a request that gets no reply, with [flags] as its body.
  void notify(
    Operation operation,
    int id, [
    List<bool> flags = const <bool>[],
  ]) {
    if (_isDisposed) return;
    _outbox.frame(
      operation,
      id,
      body: (encoder) => flags.forEach(encoder.flag),
    );
    _wrote();
  }

  /// Drops request [id] if it waits, and interrupts it if it runs. The rest of a
  /// transaction that this rolls back fails with [reason] too.
  void cancel(int id, QueryCancelledException? reason) {
    if (reason != null) _reply.cancellation = reason;
    notify(Operation.cancel, id, const <bool>[true]);
  }

  /// Submits what has gathered, without waiting for the caller to finish.
  void flush() {
    if (!_isDisposed && _outbox.length > 0) _submit(submitOnly);
  }

  /// Whether every request has its answer.
  bool get isAllAnswered => _unanswered == 0;

  /// Completes once every request has its answer.
  Future<void> allAnswered() async {
    while (_unanswered > 0) {
      await (_allAnswered ??= Completer<void>()).future;
    }
  }

  /// Frees the native side. What still waits fails with [reason], and later
  /// requests throw [DatabaseClosedException].
  void dispose([DatabaseException reason = const DatabaseClosedException()]) {
    if (_isDisposed) return;
    _isDisposed = true;
    _end = 0;
    _outbox.detach();
    _port.close();
    _nativeFinalizer.detach(this);
    _portFinalizer.detach(this);
    freeChannel(_native);
    final receivers = _receivers.values.toList();
    _receivers.clear();
    for (final receiver in receivers) {
      if (receiver is Request) _noteAnswer();
      receiver.abort(Failure(reason));
    }
  }

  int _freeId() {
    do {
      _lastId = _lastId % _maxId + 1;
    } while (_receivers.containsKey(_lastId));
    return _lastId;
  }

  @pragma('vm:prefer-inline')
  SqlSlot? _write(
    Operation operation,
    int id,
    int session,
    int flags,
    void Function(Encoder)? prefix,
    String? sql,
    Object? parameters,
  ) {
    final outbox = _outbox;
    final slot = sql == null ? null : outbox.slotFor(sql);
    final before = outbox.length;
    try {
      final start = outbox.openFrame(operation, id, session, flags);
      prefix?.call(outbox);
      if (slot != null) outbox.u32(slot.number);
      if (parameters != null) encodeParameters(outbox, parameters);
      outbox.closeLength(start);
    } on Object {
      outbox.length = before;
      rethrow;
    }
    return slot;
  }

  void _wrote() {
    if (_outbox.length > outboxBytes ~/ 2) flush();
    _schedulePump();
  }

  void _schedulePump() {
    if (_isPumpScheduled) return;
    _isPumpScheduled = true;
    // The root zone, so that a test's fake clock cannot hold requests back.
    Zone.root.scheduleMicrotask(_pumpLater);
  }

  int _submit(int patience) {
    _gatheredWrites = 0;
    final collected = _isBroken ? 0 : _outbox.submit(patience);
    if (collected >= 0) return collected;
    _isBroken = true;
    _schedulePump();
    return 0;
  }

  void _wake({required bool endsYield}) {
    // A late wake-up from the core would buy a second turn ahead of the timers.
    if (_isYielding && !endsYield) return;
    _isYielding = false;
    _waitPolicy.startTurn();
    _exchange();
  }

  void _pump() {
    _isPumpScheduled = false;
    _exchange();
  }

  void _exchange() {
    if (_isDisposed) return;
    if (_isBroken) return dispose(_broken);
    if (_isYielding) return flush();
    if (_next >= _end) {
      final isTurnOver = _waitPolicy.isTurnOver;
      final patience = _waitPolicy.patience();
      _next = 0;
      _holdsBuffers = false;
      _end = _submit(patience);
      if (patience > 0) _waitPolicy.noteWait(wasAnswered: _end > 0);
      if (_end > 0 && isTurnOver) _yield();
      if (_end == 0 || isTurnOver) return _rest();
    }
    _dispatch();
    if (_isDisposed) return;
    if (_receivers.isEmpty || _isYielding) _rest();
    // One more exchange, or an idle handle would keep its last large result.
    if (_receivers.isNotEmpty || _holdsBuffers) _schedulePump();
  }

  void _dispatch() {
    final reply = _reply;

    while (_next < _end) {
      reply.position = _next;
      _next += reply.frameBytes;
      if (reply.isShared) _holdsBuffers = true;
      // Most frames are answers, so take the receiver out, and put it back if not.
      final receiver = _receivers.remove(reply.id);
      if (receiver is Request && reply.kind != ReplyKind.progress) {
        if (reply.wokeStreams) _waitPolicy.expectEvents();
        _noteAnswer();
      } else if (receiver != null) {
        _receivers[reply.id] = receiver;
      }
      receiver?.receive(reply);
      if (_next < _end && _waitPolicy.isTurnOver) return _yield();
    }
  }

  /// Leaves the rest of the inbox until timers and frames have had their turn.
  void _yield() {
    _isYielding = true;
    _port.sendPort.send(true);
  }

  void _noteAnswer() {
    if (--_unanswered > 0) return;
    _waitPolicy.settle();
    _allAnswered?.complete();
    _allAnswered = null;
  }

  /// While something is awaited, the isolate and this channel have to live.
  void _rest() {
    final isBusy = _receivers.isNotEmpty || _isYielding;
    if (isBusy == (_anchor.busy != null)) return;
    _anchor.busy = isBusy ? this : null;
    _port.keepIsolateAlive = isBusy;
  }
}

/// What the port holds. It holds an idle channel only weakly, so that one that
/// the app has dropped can be collected.
final class _Anchor {
  WeakReference<Channel>? channel;
  Channel? busy;

  /// The core sends null.
  void wake(Object? message) =>
      channel?.target?._wake(endsYield: message != null);
}
