import 'dart:collection';

import '../bridge/call.dart';
import '../bridge/encoder.dart';
import '../bridge/parameters.dart';
import '../bridge/protocol.dart';
import '../bridge/reply.dart';
import '../bridge/wait_policy.dart';
import '../cancel_token.dart';
import '../errors.dart';
import 'scope.dart';
import 'transactions.dart';

/// Slices on their way at once: enough to keep the writer busy, and few enough
/// to bound memory and the time between turns of the event loop.
const int _maxSlicesInFlight = 3;

/// Runs [sql] for each of [sets], all or nothing, and returns the rows affected.
/// The writer runs each slice while the next is packed.
Future<int> runBatch(
  Scope outer,
  CancelToken? token,
  String sql,
  Iterable<Object> sets,
) async {
  final packer = _Packer(sets);
  Future<Object?> send(Scope scope, Operation operation) {
    final earlier = packer.beforeSlice;
    final call = Call((reply, _) => reply.first);
    return scope
        .send(call, operation, token, sql: sql, parameters: packer.slice)
        .then(
          (outcome) => switch (outcome) {
            Failure(:final error, :final parameterSet?) => Failure(
              _inSet(earlier + parameterSet, error),
            ),
            _ => outcome,
          },
        );
  }

  if (!packer.pack()) return unwrap<int>(await send(outer, Operation.batch));
  return await runTransaction(outer, token, (scope) async {
    final inFlight = Queue<Future<Object?>>();
    var (affected, hasMore) = (0, true);
    while (true) {
      inFlight.add(send(scope, Operation.batchSlice));
      scope.handle.channel.flush();
      while (inFlight.length >= (hasMore ? _maxSlicesInFlight : 1)) {
        affected += unwrap<int>(await inFlight.removeFirst());
      }
      if (!hasMore) return affected;
      hasMore = packer.pack();
    }
  });
}

/// SQLite's message stays as it is, since apps compare it.
Object _inSet(int number, Object error) => switch (error) {
  ArgumentError() => ArgumentError(
    'In parameter set $number: ${error.message}',
  ),
  SqlException() => SqlException(
    error.message,
    extendedCode: error.extendedCode,
    sql: error.sql,
    offset: error.offset,
    parameterSet: number,
  ),
  _ => error,
};

/// Packs into a buffer of its own, since the iterable may use the database.
final class _Packer {
  _Packer(Iterable<Object> sets)
    : _sets = sets.iterator,
      _isLazy = sets is! List;

  static const int _sliceBytes = 48 << 10;
  static const int _sliceMicros = 300;

  final Iterator<Object> _sets;
  final bool _isLazy;
  final Encoder _encoder = Encoder(1024);
  int _packed = 0;

  /// How many sets the earlier slices held.
  int beforeSlice = 0;

  Captured get slice => Captured(_encoder.view);

  /// Fills the next slice; false if it is the last.
  bool pack() {
    final deadline = nowMicros + _sliceMicros;
    _encoder.length = 0;
    beforeSlice = _packed;
    for (var count = 1; _sets.moveNext(); count++) {
      _encode(_sets.current);
      // Reading the clock costs as much as a small set. A slow generator shows
      // early, but a short list is one request however the thread was held up.
      final checksClock = _isLazy && count < 8 || count & 15 == 0;
      if (_encoder.length >= _sliceBytes ||
          checksClock && nowMicros > deadline) {
        return true;
      }
    }
    return false;
  }

  void _encode(Object set) {
    try {
      _packed++;
      encodeParameters(_encoder, set);
      // ignore: avoid_catching_errors, only to say which set it was.
    } on ArgumentError catch (error) {
      // ignore: only_throw_errors, it is an ArgumentError again.
      throw _inSet(_packed, error);
    }
  }
}
