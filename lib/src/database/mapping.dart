import 'dart:async';
import 'dart:isolate';

import '../bridge/parcel.dart';
import '../errors.dart';
import '../results/buffer_rows.dart';
import '../results/result_set.dart';
import 'limits.dart';

/// Maps encoded [rows] on a one-off isolate, which hands the objects over as it
/// exits. When [fuse] blows, this throws at once and the isolate is killed.
Future<List<T>> mapElsewhere<T>(
  Parcel rows,
  T Function(ResultRow) map,
  Fuse? fuse,
) async {
  if (fuse?.reason case final reason?) {
    rows.discard();
    throw reason;
  }
  final answer = Completer<Object?>();
  final port = RawReceivePort();
  // Known once it owns the rows. Killed sooner, it would never free them.
  Isolate? mapper;
  void end(Object? outcome) {
    if (!answer.isCompleted) answer.complete(outcome);
    if (mapper == null) return;
    mapper?.kill(priority: Isolate.immediate);
    port.close();
  }

  port.handler = (Object? message) {
    if (message is Isolate) {
      mapper = message;
      if (answer.isCompleted) end(null);
    } else {
      port.close();
      end(message);
    }
  };
  final stopWatching = fuse?.onBlow(() => end(fuse.reason));
  answer.future.whenComplete(() => stopWatching?.call()).ignore();
  try {
    await Isolate.spawn(
      _Mapping<T>(rows, map, port.sendPort).run,
      null,
      onExit: port.sendPort,
      debugName: 'livelite selectMapped',
    );
  } on Object catch (error) {
    port.close();
    end(null);
    rows.discard();
    if (error is! ArgumentError) rethrow;
    throw ArgumentError(
      'selectMapped runs `map` on another isolate, but it captures something '
      'that cannot be sent there, such as the Database. Pass a top-level or '
      'static function. ${error.message}',
    );
  }
  return switch (await answer.future) {
    final List<T> objects => objects,
    final QueryCancelledException reason => throw reason,
    (final Object error, final String trace) => Error.throwWithStackTrace(
      error,
      StackTrace.fromString('$trace${StackTrace.current}'),
    ),
    _ => throw StateError(
      'The isolate of selectMapped ended without a result.',
    ),
  };
}

final class _Mapping<T> {
  _Mapping(this._rows, this._map, this._replyTo);

  final Parcel _rows;
  final T Function(ResultRow) _map;
  final SendPort _replyTo;

  void run(void _) {
    Object message;
    try {
      final rows = BufferRows(_rows.open());
      _replyTo.send(Isolate.current);
      message = List<T>.generate(rows.length, (index) => _map(rows[index]));
    } on Object catch (error, trace) {
      message = (error, '$trace');
    }
    try {
      Isolate.exit(_replyTo, message);
    } on Object catch (error, trace) {
      final refusal = ArgumentError(
        'What `map` of selectMapped returned or threw cannot be sent between '
        'isolates. Build plain data there. $error',
      );
      Isolate.exit(_replyTo, (refusal, '$trace'));
    }
  }
}
