/// The core's C functions; `native/src/ffi/mod.rs` has their contracts.
///
/// A collection in any isolate waits for a leaf call, so only those that take
/// no lock and allocate nothing are leaves.
@DefaultAsset('package:livelite/livelite')
library;

import 'dart:ffi';

/// Makes a channel, or returns null.
@Native<Pointer<Void> Function(Pointer<Void>, Int64)>(
  symbol: 'livelite_channel_new',
)
external Pointer<Void> newChannel(Pointer<Void> postObject, int port);

/// Frees a channel, and whatever its client holds.
@Native<Void Function(Pointer<Void>)>(symbol: 'livelite_channel_free')
external void freeChannel(Pointer<Void> channel);

/// Where replies are read from.
@Native<Pointer<Uint8> Function(Pointer<Void>)>(
  symbol: 'livelite_inbox',
  isLeaf: true,
)
external Pointer<Uint8> inboxOf(Pointer<Void> channel);

/// Where requests are written, with room for [capacity] bytes; or null.
@Native<Pointer<Uint8> Function(Pointer<Void>, Size, Size)>(
  symbol: 'livelite_outbox',
)
external Pointer<Uint8> outboxOf(Pointer<Void> channel, int used, int capacity);

/// Submits requests and collects replies. Negative if the channel is broken.
@Native<IntPtr Function(Pointer<Void>, Size, IntPtr)>(
  symbol: 'livelite_exchange',
)
external int exchange(Pointer<Void> channel, int length, int patience);

/// Whether a worker can run while the caller does.
@Native<Bool Function()>(symbol: 'livelite_has_spare_core')
external bool hasSpareCore();

/// Keeps a shared buffer until [release].
@Native<Void Function(Pointer<Void>)>(symbol: 'livelite_retain', isLeaf: true)
external void retain(Pointer<Void> buffer);

/// Undoes one [retain]. The first argument is there for Dart's finalizers.
@Native<Void Function(Pointer<Void>, Pointer<Void>)>(symbol: 'livelite_release')
external void release(Pointer<Void> unused, Pointer<Void> buffer);
