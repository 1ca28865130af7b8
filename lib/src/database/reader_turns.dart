import 'dart:async';
import 'dart:collection';

import '../bridge/channel.dart';
import '../bridge/pace.dart';

/// Has a handle's snapshots and cursors take turns, since each keeps a
/// connection and its two descriptors.
///
/// Their bodies may wait for each other, so a turn also runs out: one that stays
/// open for long keeps its connection, but no longer holds up the next.
final class ReaderTurns {
  /// Turns for the readers of [_channel].
  ReaderTurns(this._channel);

  static const int _maxTurns = 16;
  static const int _turnMicros = 250000;

  /// While the core has work, a turn may be long only because its query is.
  static const int _busyTurnMicros = 5000000;

  final Channel _channel;

  /// Oldest first.
  final Set<ReaderTurn> _current = <ReaderTurn>{};
  final Queue<ReaderTurn> _waiting = Queue<ReaderTurn>();
  Timer? _timer;

  /// A place in the queue. One that [isNested] in the body of another goes at once.
  ReaderTurn take({required bool isNested}) {
    final turn = ReaderTurn._(this);
    if (isNested) return turn;
    _waiting.add(turn.._start = Completer<void>());
    _advance();
    return turn;
  }

  void _advance() {
    final now = nowMicros;
    final length = _channel.isAllAnswered ? _turnMicros : _busyTurnMicros;
    while (_waiting.isNotEmpty) {
      if (_waiting.first._start != null && _current.length == _maxTurns) {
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
      _timer ??= Zone.root.createTimer(
        const Duration(microseconds: _turnMicros ~/ 4),
        () {
          _timer = null;
          _advance();
        },
      );
    }
  }
}

/// The turn of one snapshot or cursor.
final class ReaderTurn {
  ReaderTurn._(this._turns);

  final ReaderTurns _turns;
  Completer<void>? _start;
  int _startMicros = 0;

  /// Completes when the turn comes, or is given up. Null if it is there.
  Future<void>? get wait => _start?.future;

  /// False if it no longer waited.
  bool _begin() {
    final start = _start?..complete();
    _start = null;
    return start != null;
  }

  /// Gives up the turn, or the place in the queue.
  void end() {
    _begin();
    _turns
      .._current.remove(this)
      .._advance();
  }
}
