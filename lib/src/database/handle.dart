import 'dart:async';

import '../channel/channel.dart';
import '../transport/platform.dart';
import '../tuning.dart' as tuning;
import '../wire/wire.dart';
import 'reader_permits.dart';

/// What everything that works through one open database shares.
final class Handle {
  /// A handle on the database that [channel] has opened.
  Handle(this.channel, this.engineId, OpenOptions options)
    : busyTimeout = options.busyTimeout,
      webOptions = isWeb ? options : null;

  /// The channel that carries its requests.
  final Channel channel;

  /// An identity that is equal for all handles on one file.
  final Object engineId;

  /// How long to wait for a lock.
  final Duration busyTimeout;

  /// Which snapshots and cursors may keep a reader.
  late final ReaderPermits readerPermits = ReaderPermits(channel);

  /// Which runs of watches may keep a reader.
  late final ReaderPermits watchPermits = ReaderPermits(
    channel,
    tuning.maxWatchPermits,
  );

  /// Which runs may keep one, among the watches that were slow last time.
  late final ReaderPermits slowWatchPermits = ReaderPermits(
    channel,
    tuning.maxSlowWatchPermits,
  );

  /// How it was opened. This holds the key, so only the web keeps it, to open other engines with.
  final OpenOptions? webOptions;

  /// Whether a close has begun, so that new work is refused.
  bool isClosing = false;

  /// How to end each session, export and lone cursor, which a close would otherwise wait for.
  final Set<void Function()> onClose = <void Function()>{};

  /// The number of the latest session.
  int lastSession = 0;

  int _holds = 0;
  Completer<void>? _released;

  /// Keeps the handle open for work that takes several requests.
  void hold() => _holds++;

  /// Undoes one [hold].
  void release() {
    if (--_holds > 0) return;
    _released?.complete();
    _released = null;
  }

  /// Keeps the handle open while [work] runs.
  Future<void> holdDuring(Future<void> Function() work) {
    hold();
    return work().whenComplete(release);
  }

  /// Whether any accepted work is unfinished.
  bool get hasWork => _holds > 0 || !channel.isAllAnswered;

  /// Completes once the work that was accepted has finished.
  Future<void> finishWork() async {
    while (_holds > 0) {
      await (_released = Completer<void>()).future;
    }
    await channel.allAnswered();
  }
}
