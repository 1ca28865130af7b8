import 'dart:async';
import 'dart:collection';
import 'dart:js_interop';
import 'dart:typed_data';

import '../../errors.dart';
import '../../tuning.dart' as tuning;
import '../../wire/wire.dart';
import '../transport.dart';
import 'cancel_bells.dart';
import 'turns.dart';
import 'worker_link.dart';

/// A transport by messages, to the worker of files or to that of databases in memory.
Transport connect({required bool isInMemory}) =>
    _WorkerTransport(isInMemory ? WorkerLink.memory : WorkerLink.files);

final class _WorkerTransport implements RemoteTransport {
  _WorkerTransport(WorkerLink link) : _end = _TransportEnd(link) {
    _end.weak = WeakReference(this);
    _finalizer.attach(this, _end, detach: this);
  }

  static final Finalizer<_TransportEnd> _finalizer = Zone.root.run(
    () => Finalizer<_TransportEnd>((end) => end.close()),
  );

  final _TransportEnd _end;
  final Queue<JSArray<JSAny?>> _arrived = Queue<JSArray<JSAny?>>();
  final CancelBells? _bells = CancelBells.areNeeded ? CancelBells() : null;

  /// The message whose frames are in the inbox.
  JSArray<JSAny?>? _current;
  List<JSArray<JSAny?>>? _held;
  Uint8List _outbox = Uint8List(0);
  bool _isLost = false;

  @override
  late void Function({required bool wasRequested}) onWake;

  @override
  final Uint8List inbox = Uint8List(inboxBytes);

  @override
  DatabaseException? fault;

  @override
  bool get isCutOff => _isLost || _end.link.isSuspended;

  @override
  Uint8List reserve(int used, int capacity) {
    try {
      return _outbox = Uint8List(capacity)..setRange(0, used, _outbox);
    } on Object {
      throw outOfMemory;
    }
  }

  @override
  int exchange(int length, int patience) {
    if (length > 0) _submit(length);
    if (patience == submitOnly) return 0;
    final message = _current = _arrived.isEmpty ? null : _arrived.removeFirst();
    if (message != null) {
      if (message.length == 1) return -1;
      final frames = (message[1]! as JSUint8Array).toDart;
      inbox.setRange(0, frames.length, frames);
      return frames.length;
    }
    if (!_isLost) return 0;
    if (fault != null) return -1;
    _isLost = false;
    _held = null;
    _bells?.ringAll();
    _end.reconnect();
    return RemoteTransport.lost;
  }

  void _submit(int length) {
    final frames = _outbox.sublist(0, length).toJS;
    // The page spins only for reads: a write needs the spare core for the browser's own threads.
    final isRead = Outbox.startsWithRead(_outbox);
    // A buffer that has grown is dropped, and the channel then reserves a small one.
    if (_outbox.length > outboxBytes) _outbox = Uint8List(0);
    _send(<JSAny>[_end.number.toJS, frames].toJS);
    if (isRead) _end.link.spinner.noteSent();
  }

  void _send(JSArray<JSAny?> message) {
    if (_isLost) return;
    if (_held case final held?) return held.add(message);
    final frames = message[1] as _JSBytes?;
    final isLarge = (frames?.length ?? 0) >= tuning.minTransferBytes;
    _end.link.send(message, isLarge ? <JSAny>[frames!.buffer].toJS : null);
  }

  @override
  set isHolding(bool value) {
    final held = _held;
    _held = value ? <JSArray<JSAny?>>[] : null;
    held?.forEach(_send);
  }

  @override
  void allowCancel(int id, Uint8List Function() frames) {
    if (_bells == null) return;
    final bell = <JSAny>[id.toJS, _bells.take(id), frames().toJS].toJS;
    _send(<JSAny?>[_end.number.toJS, null, bell].toJS);
  }

  @override
  void endCancel(int id, {required bool isCancelled}) =>
      _bells?.end(id, rings: isCancelled);

  @override
  Uint8List takeBytes(Reply reply) =>
      (_current![reply.sharedAddress]! as JSUint8Array).toDart;

  @override
  Uint8List viewBytes(Reply reply) => takeBytes(reply);

  @override
  void requestWake() => inNextTurn(() => onWake(wasRequested: true));

  @override
  set isBusy(bool value) => _end.strong = value ? this : null;

  @override
  void dispose() {
    _arrived.clear();
    _bells?.ringAll();
    _finalizer.detach(this);
    _end.close();
  }
}

extension type _JSBytes._(JSObject _) implements JSObject {
  external int get length;
  external JSArrayBuffer get buffer;
}

/// Takes the link's messages. It holds an idle transport only weakly, so that one
/// that the app has dropped can be collected.
final class _TransportEnd implements LinkEnd {
  _TransportEnd(this.link) {
    reconnect();
  }

  final WorkerLink link;
  late int number;
  late final WeakReference<_WorkerTransport> weak;
  _WorkerTransport? strong;

  /// This getter has to read [strong], or dart2js drops that field.
  _WorkerTransport? get _transport => strong ?? weak.target;

  void reconnect() => number = link.add(this);

  void close() => link.remove(number);

  @override
  void receive(JSArray<JSAny?> message) => _transport
    ?.._arrived.add(message)
    ..onWake(wasRequested: false);

  @override
  void lose(DatabaseException? fault) => _transport
    ?.._isLost = true
    ..fault = fault
    // The channel hears of it in a later turn, since this call may be inside an exchange.
    ..requestWake();
}
