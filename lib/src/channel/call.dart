import 'dart:async';

import '../results/results.dart';
import '../wire/wire.dart';

/// Takes the frames that have one id: those of a request, or of a listener.
abstract interface class Receiver {
  /// Takes a frame. It must finish reading it before it runs the app's code.
  void receive(Reply reply);

  /// Says that no more frames will come, and why.
  void abort(Failure failure);
}

/// A receiver that outlives its engine, which only the web can lose.
abstract interface class Resumable implements Receiver {
  /// Has it tell a new engine what it listens to. Commits may have passed unseen.
  void resume();
}

/// Reads a successful reply.
typedef Decode<T> = T Function(Reply reply, SqlSlot? slot);

/// A request that gets one answer. It is answered synchronously, which is safe
/// because a reply is never handled on the app's own stack.
abstract base class Request implements Receiver {
  /// The id of its frames, which is 0 until it is sent.
  int id = 0;

  /// The SQL that it runs, if any.
  SqlSlot? slot;

  /// Whether it is part of a run of a watch, which may get its rows for it.
  bool isWatched = false;

  /// The rows that have come ahead of the answer.
  List<ResultSet>? _segments;

  /// Whether it has its answer.
  bool get isAnswered;

  /// Answers with the value of [reply], unless reading that throws.
  void _succeed(Reply reply);

  void _fail(Failure failure);

  @override
  void receive(Reply reply) {
    if (isAnswered) return;
    if (reply.kind == ReplyKind.failed) return _fail(reply.takeFailure());
    try {
      if (reply.kind == ReplyKind.segment) return _addSegment(reply, slot!);
      slot?.micros = reply.micros;
      _succeed(reply..segments = _segments);
    } on Object catch (error) {
      // Even a lack of memory must not leave it without an answer.
      _fail(Failure(error));
    } finally {
      reply.segments = null;
    }
  }

  /// Takes all the rows that its answer will stand for.
  void takeAhead(ResultSet rows) => _segments = [rows];

  void _addSegment(Reply reply, SqlSlot slot) {
    if (_segments == null) slot.segmentMicros = reply.micros;
    (_segments ??= <ResultSet>[]).add(reply.takeBuiltRows(slot));
  }

  @override
  void abort(Failure failure) {
    if (!isAnswered) _fail(failure);
  }
}

/// A request whose future stays in the library, and gives a value or a [Failure].
final class Call extends Request {
  /// A call whose reply [_decode] reads; its value is null without one.
  Call([this._decode]);

  final Decode<Object?>? _decode;
  final Completer<Object?> _completer = Completer<Object?>.sync();

  /// Gets the fraction done, for a request that reports it.
  void Function(double)? onProgress;

  /// The answer. It never completes with an error.
  Future<Object?> get outcome => _completer.future;

  @override
  bool get isAnswered => _completer.isCompleted;

  @override
  void receive(Reply reply) => reply.kind == ReplyKind.progress
      ? onProgress?.call(reply.fractionDone)
      : super.receive(reply);

  @override
  void _succeed(Reply reply) => _completer.complete(_decode?.call(reply, slot));

  @override
  void _fail(Failure failure) => _completer.complete(failure);
}

/// A request whose future goes straight to the app. An `async` function in
/// between would cost as much as a small insert.
final class DirectCall<T> extends Request {
  /// A call from [_zone], whose reply [_decode] reads.
  DirectCall(this._decode, this._zone);

  final Decode<T> _decode;
  final Zone _zone;
  final Completer<T> _completer = Completer<T>.sync();

  /// The value, or the error with the stack trace of whoever awaits it.
  Future<T> get result => _completer.future;

  @override
  bool get isAnswered => _completer.isCompleted;

  @override
  void _succeed(Reply reply) => _completer.complete(_decode(reply, slot));

  /// Throws from a function that the app's `await` is chained to by then, so
  /// that the trace leads back to it.
  @override
  void _fail(Failure failure) {
    final chained = Completer<Failure>.sync();
    _completer.complete(_zone.run(() async => unwrap<T>(await chained.future)));
    chained.complete(failure);
  }
}
