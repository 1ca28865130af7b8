import 'dart:async';

import 'outbox.dart';
import 'protocol.dart';
import 'reply.dart';

/// What the frames with one id go to.
abstract interface class Receiver {
  /// Takes a frame. It must finish reading it before it runs the app's code.
  void receive(Reply reply);

  /// No more frames will come, because the channel broke.
  void abort(Failure failure);
}

/// Reads a successful reply.
typedef Decode = Object? Function(Reply reply, Call call);

/// A request that gets one answer: a value, or a [Failure].
final class Call implements Receiver {
  /// A call whose reply [_decode] reads; its value is null without one.
  Call([this._decode]);

  final Decode? _decode;
  // Synchronous, since a reply is never handled on the app's own stack.
  final Completer<Object?> _completer = Completer<Object?>.sync();

  /// 0 until it is sent.
  int id = 0;

  /// The SQL that it runs, if any.
  Statement? statement;

  /// Gets the fraction done, for a request that reports it.
  void Function(double)? onProgress;

  /// The answer. It never completes with an error.
  Future<Object?> get outcome => _completer.future;

  /// Whether it has its answer.
  bool get isAnswered => _completer.isCompleted;

  @override
  void receive(Reply reply) {
    if (isAnswered) return;
    switch (reply.kind) {
      case ReplyKind.progress:
        onProgress?.call(reply.first / 1e6);
      case ReplyKind.failed:
        _completer.complete(reply.takeFailure());
      case _:
        statement?.micros = reply.micros;
        _completer.complete(_read(reply));
    }
  }

  /// Even a lack of memory must not leave the call without an answer.
  Object? _read(Reply reply) {
    try {
      return _decode?.call(reply, this);
    } on Object catch (error) {
      return Failure(error);
    }
  }

  @override
  void abort(Failure failure) {
    if (!isAnswered) _completer.complete(failure);
  }
}
