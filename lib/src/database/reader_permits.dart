import 'dart:async';
import 'dart:collection';

import '../channel/channel.dart';
import '../channel/wait_policy.dart';
import '../tuning.dart' as tuning;

/// Bounds how many snapshots and cursors of a handle are open at once.
///
/// Their bodies may wait for each other, so a permit also expires: one that stays
/// open for long keeps its connection, but no longer holds up the next.
final class ReaderPermits {
  /// Hands out up to [_limit] permits for the readers of [_channel].
  ReaderPermits(this._channel, [this._limit = tuning.maxReaderPermits]);

  final Channel _channel;
  final int _limit;

  /// The permits that count against the limit, oldest first.
  final Set<ReaderPermit> _current = <ReaderPermit>{};
  final Queue<ReaderPermit> _waiting = Queue<ReaderPermit>();
  Timer? _timer;

  /// Takes a place in the queue for a permit.
  ReaderPermit take() {
    final permit = ReaderPermit._(this);
    _waiting.add(permit.._start = Completer<void>());
    _advance();
    return permit;
  }

  void _advance() {
    final now = nowMicros;
    final length = _channel.isAllAnswered
        ? tuning.permitMicros
        : tuning.busyPermitMicros;
    while (_waiting.isNotEmpty) {
      if (_waiting.first._start != null && _current.length == _limit) {
        if (now - _current.first._startMicros < length) break;
        _current.remove(_current.first);
      }
      final next = _waiting.removeFirst();
      if (next._begin()) _current.add(next.._startMicros = now);
    }
    if (_waiting.isEmpty) {
      _timer?.cancel();
      _timer = null;
    } else {
      const pause = Duration(microseconds: tuning.permitMicros ~/ 4);
      _timer ??= Zone.root.createTimer(pause, () {
        _timer = null;
        _advance();
      });
    }
  }
}

/// The permit of one snapshot or cursor.
final class ReaderPermit {
  ReaderPermit._(this._permits);

  final ReaderPermits _permits;
  Completer<void>? _start;
  int _startMicros = 0;

  /// Completes when the permit is granted or given up. It is null once either has happened.
  Future<void>? get wait => _start?.future;

  /// Ends the wait. Returns false if it had ended already.
  bool _begin() {
    final start = _start?..complete();
    _start = null;
    return start != null;
  }

  /// Gives up the permit, or the place in the queue.
  void end() {
    _begin();
    _permits
      .._current.remove(this)
      .._advance();
  }
}
