import 'dart:async';
import 'dart:collection';
import 'dart:developer';

import '../bridge/call.dart';
import '../bridge/channel.dart';
import '../bridge/protocol.dart';
import '../bridge/reply.dart';
import 'listeners.dart';
import 'query_trace.dart';

/// A handle's `changes` and `traces`. The core produces neither without a listener.
final class Feeds implements Receiver {
  /// Feeds whose listeners are among [_listeners].
  Feeds(this._listeners);

  final Listeners _listeners;
  final Set<MultiStreamController<Set<String>>> _ofChanges =
      <MultiStreamController<Set<String>>>{};
  final Set<MultiStreamController<QueryTrace>> _ofTraces =
      <MultiStreamController<QueryTrace>>{};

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
    final wanted = <bool>[_ofChanges.isNotEmpty, _ofTraces.isNotEmpty];
    final channel = _listeners.channel
      ..notify(Operation.setFeeds, Channel.feedId, wanted)
      // Now, so that a write through another handle cannot overtake it.
      ..flush();
    if (wanted.contains(true)) {
      channel.expectFrames(Channel.feedId, this);
    } else {
      channel.forget(Channel.feedId);
    }
  }

  @override
  void receive(Reply reply) {
    final fields = reply.takeFields();
    if (reply.kind == ReplyKind.changes) {
      final tables = <String>{
        for (var left = fields.u32(); left > 0; left--) fields.text(),
      };
      return _emit(_ofChanges, UnmodifiableSetView<String>(tables));
    }
    final trace = QueryTrace(
      id: reply.first,
      causedBy: reply.second,
      queued: Duration(microseconds: fields.i64()),
      running: Duration(microseconds: fields.i64()),
      rows: fields.i64(),
      sql: fields.text(),
    );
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
    for (final controller in <MultiStreamController<Object>>[
      ..._ofChanges,
      ..._ofTraces,
    ]) {
      controller
        ..addError(failure.error)
        ..close().ignore();
    }
  }
}
