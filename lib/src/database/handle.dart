import 'dart:async';

import '../channel/channel.dart';
import '../tuning.dart' as tuning;
import '../wire/wire.dart';
import 'reader_permits.dart';
import 'scope_zone.dart';

/// What everything that works through one open database shares.
final class Handle {
  /// A handle on the database that [channel] has opened.
  Handle(this.channel, this.engineId, this.busyTimeout);

  /// The line to the core.
  final Channel channel;

  /// The same for all handles on one file.
  final Object engineId;

  /// How long to wait for a lock.
  final Duration busyTimeout;

  /// Which snapshots and cursors may keep a reader.
  late final ReaderPermits readerPermits = ReaderPermits(channel);

  /// The same for the runs of watches.
  late final ReaderPermits watchPermits = ReaderPermits(
    channel,
    tuning.maxWatchPermits,
  );

  /// The same for those that were slow last time.
  late final ReaderPermits slowWatchPermits = ReaderPermits(
    channel,
    tuning.maxSlowWatchPermits,
  );

  /// How it was opened, but with its present key. Only the web keeps that, for other engines.
  OpenOptions? webOptions;

  /// Set once new work is refused.
  bool isClosing = false;

  /// How to end each cursor that is outside a transaction.
  final Set<void Function()> cursorEndings = <void Function()>{};

  /// How to end each session that is open.
  final Set<void Function()> sessionEndings = <void Function()>{};

  /// The number of the latest session.
  int lastSession = 0;

  int _holds = 0;
  Completer<void>? _released;

  /// The flags of a call from [zone] that is part of no transaction. One from the
  /// body of a transaction must not wait for it for good, since the body may await it.
  int flagsFor(Zone zone) =>
      mayBeInScope(zone) && enclosingTransaction(zone, engineId) != null
      ? RequestFlag.besideTransaction
      : 0;

  /// Keeps the handle open for work that takes several requests.
  void hold() => _holds++;

  /// Undoes one [hold].
  void release() {
    if (--_holds > 0) return;
    _released?.complete();
    _released = null;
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
