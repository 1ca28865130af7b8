import 'dart:typed_data';

import '../errors.dart';
import '../wire/reply.dart';

/// Carries one channel's frames to the core and back. If it is collected or its
/// isolate dies, the core gives back all that it held.
abstract interface class Transport {
  /// Where [exchange] leaves replies.
  Uint8List get inbox;

  /// The outbox, with room for [capacity] bytes and its first [used] kept.
  Uint8List reserve(int used, int capacity);

  /// Submits [length] bytes of the outbox, and waits [patience] microseconds for
  /// replies. Returns their length, which is negative if the transport is broken.
  int exchange(int length, int patience);

  /// Why the transport is broken, if it knows.
  DatabaseException? get fault;

  /// The shared data of [reply], in a form that the caller may keep.
  Uint8List takeBytes(Reply reply);

  /// A view of the shared data of [reply], which is valid until the next exchange.
  Uint8List viewBytes(Reply reply);

  /// Called from the event loop when replies wait, or after [requestWake].
  set onWake(void Function({required bool wasRequested}) callback);

  /// Asks for a wake-up once timers and frames have had their turn.
  void requestWake();

  /// While true, neither this nor its isolate ends for being idle.
  set isBusy(bool value);

  /// Lets go of the core. Do not call [reserve] after that.
  void dispose();
}

/// A transport to an engine that can go away, as with the browser's tab that runs it.
abstract interface class RemoteTransport implements Transport {
  /// What [exchange] returns, once, when the next requests will go to a new engine.
  static const int lost = -2;

  /// Whether it is between two engines, so that what is sent now reaches none.
  bool get isCutOff;

  /// While true, what is submitted waits.
  set isHolding(bool value);

  /// Says that request [id] may be cancelled, by the [frames] that this makes.
  void allowCancel(int id, Uint8List Function() frames);

  /// Says that request [id] has been cancelled, or else answered.
  void endCancel(int id, {required bool isCancelled});
}
