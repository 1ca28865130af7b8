import 'dart:async';
import 'dart:ffi';
import 'dart:isolate';
import 'dart:typed_data';

import '../../errors.dart';
import '../../tuning.dart' as tuning;
import '../../wire/wire.dart';
import '../transport.dart';
import 'bindings.dart' as core;
import 'retained_bytes.dart';

/// A transport through shared memory, which the core wakes through a port.
Transport connect({required bool isInMemory}) {
  final target = _WakeTarget();
  final port = Zone.root.run(() => RawReceivePort(target.wake, 'livelite'))
    ..keepIsolateAlive = false;
  final post = NativeApi.postCObject.cast<Void>();
  final native = core.newChannel(post, port.sendPort.nativePort);
  if (native != nullptr) return _NativeTransport(native, port, target);
  port.close();
  throw outOfMemory;
}

final class _NativeTransport implements Transport, Finalizable {
  _NativeTransport(this._native, this._port, this._target) {
    _target.weak = WeakReference(this);
    _nativeFinalizer.attach(this, _native, detach: this);
    _portFinalizer.attach(this, _port, detach: this);
  }

  static final NativeFinalizer _nativeFinalizer = NativeFinalizer(
    Native.addressOf<NativeFinalizerFunction>(core.freeChannel),
  );
  static final Finalizer<RawReceivePort> _portFinalizer = Zone.root.run(
    () => Finalizer<RawReceivePort>((port) => port.close()),
  );

  Pointer<Void> _native;
  final RawReceivePort _port;
  final _WakeTarget _target;

  @override
  late void Function({required bool wasRequested}) onWake;

  @override
  DatabaseException? get fault => null;

  @override
  Uint8List get inbox => core.inboxOf(_native).asTypedList(inboxBytes);

  @override
  Uint8List reserve(int used, int capacity) {
    if (_native == nullptr) throw const DatabaseClosedException();
    final bytes = core.outboxOf(_native, used, capacity);
    return bytes == nullptr ? throw outOfMemory : bytes.asTypedList(capacity);
  }

  @override
  @pragma('vm:prefer-inline')
  int exchange(int length, int patience) =>
      core.exchange(_native, length, patience);

  @override
  Uint8List takeBytes(Reply reply) {
    final length = reply.dataBytes;
    // A large result comes as many segments, which the core keeps too.
    if (length > tuning.maxCopiedBytes || reply.kind == ReplyKind.segment) {
      return RetainedBytes(reply).open();
    }
    return Uint8List.fromList(viewBytes(reply));
  }

  @override
  Uint8List viewBytes(Reply reply) => Pointer<Uint8>.fromAddress(
    reply.sharedAddress,
  ).asTypedList(reply.dataBytes);

  @override
  void requestWake() => _port.sendPort.send(true);

  @override
  set isBusy(bool value) {
    if (value == (_target.strong != null)) return;
    _target.strong = value ? this : null;
    _port.keepIsolateAlive = value;
  }

  @override
  void dispose() {
    _port.close();
    _nativeFinalizer.detach(this);
    _portFinalizer.detach(this);
    core.freeChannel(_native);
    _native = nullptr;
  }
}

/// Takes the port's messages. It holds an idle transport only weakly, so that one
/// that the app has dropped can be collected.
final class _WakeTarget {
  WeakReference<_NativeTransport>? weak;
  _NativeTransport? strong;

  /// The core sends null, and `requestWake` sends true.
  void wake(Object? message) =>
      weak?.target?.onWake(wasRequested: message != null);
}
