import 'dart:async';
import 'dart:collection';
import 'dart:developer';

import '../channel/call.dart';
import '../results/results.dart';
import '../wire/wire.dart';
import 'listeners.dart';

/// A handle's `changes` and `traces`. The core produces neither without a listener.
final class Feeds implements Receiver {
  /// Feeds whose listeners are among [_listeners].
  Feeds(this._listeners);

  final Listeners _listeners;
  final Set<MultiStreamController<Set<String>>> _ofChanges = {};
  final Set<MultiStreamController<QueryTrace>> _ofTraces = {};

  /// The tables that each commit changed.
  late final Stream<Set<String>> changes = _feed(_ofChanges);

  /// Each statement that ran.
  late final Stream<QueryTrace> traces = _feed(_ofTraces);

  Stream<T> _feed<T>(Set<MultiStreamController<T>> controllers) =>
      _listeners.stream<T>(
        isBroadcast: true,
        wantsPolling: identical(controllers, _ofChanges),
        (controller) {
          controllers.add(controller);
          _announce();
          return () {
            controllers.remove(controller);
            _announce();
          };
        },
      );

  void _announce() {
    final (changes, traces) = (_ofChanges.isNotEmpty, _ofTraces.isNotEmpty);
    final wanted = feedFields(changes: changes, traces: traces);
    final channel = _listeners.channel
      ..notify(Operation.setFeeds, feedId, wanted)
      // Now, so that a write through another handle cannot overtake it.
      ..flush();
    if (changes || traces) {
      channel.expectFrames(feedId, this);
    } else {
      channel.forget(feedId);
    }
  }

  @override
  void receive(Reply reply) {
    if (reply.kind == ReplyKind.changes) {
      return _emit(_ofChanges, UnmodifiableSetView(reply.takeTables()));
    }
    final trace = reply.takeTrace();
    // The timeline takes no past times, so the durations go in as arguments.
    Timeline.instantSync(
      'livelite',
      arguments: <String, Object?>{
        'sql': trace.sql,
        'id': trace.id,
        'causedBy': ?trace.causedBy,
        'queuedMicroseconds': trace.queued.inMicroseconds,
        'runningMicroseconds': trace.running.inMicroseconds,
        'rows': trace.rows,
        'error': ?trace.error?.toString(),
      },
    );
    _emit(_ofTraces, trace);
  }

  void _emit<T>(Set<MultiStreamController<T>> controllers, T event) {
    for (final controller in controllers.toList()) {
      if (!controller.isClosed) controller.addSync(event);
    }
  }

  @override
  void abort(Failure failure) {
    for (final controller in [..._ofChanges, ..._ofTraces]) {
      controller
        ..addError(failure.error)
        ..close().ignore();
    }
  }
}
