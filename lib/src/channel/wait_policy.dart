import 'dart:math';

import '../tuning.dart' as tuning;

/// A clock that is cheap to read, in microseconds.
int get nowMicros => _clock.elapsedMicroseconds;
final Stopwatch _clock = Stopwatch()..start();

/// Decides how long the caller waits for a reply, rather than sleep and be
/// woken through its port, which takes longer than a quick statement does.
final class WaitPolicy {
  int _turnStart = nowMicros;
  int _expectedMicros = 0;
  int _allowedMicros = tuning.quickMicros;
  bool _expectsEvents = false;

  /// Whether timers and frames have been kept waiting long enough.
  bool get isTurnOver => nowMicros - _turnStart > tuning.turnMicros;

  /// Call when the event loop has had a turn.
  void startTurn() => _turnStart = nowMicros;

  /// Notes a request that took [micros] last time.
  void expect(int micros) {
    _expectedMicros += micros + 1;
    _allowedMicros += tuning.microsPerRequest;
  }

  /// Notes that a segment took [micros], as the next probably will.
  void expectSegment(int micros) => _expectedMicros = micros + 1;

  /// Notes that live queries are about to emit.
  void expectEvents() => _expectsEvents = true;

  /// Notes that every request has been answered.
  void reset() {
    _expectedMicros = 0;
    _allowedMicros = tuning.quickMicros;
  }

  /// The microseconds to wait in the next exchange.
  int patience() {
    final expectedEvents = _expectsEvents;
    _expectsEvents = false;
    if (_expectedMicros == 0) return expectedEvents ? tuning.eventMicros : 0;
    return _expectedMicros <= min(_allowedMicros, tuning.maxAllowedMicros)
        ? 2 * _expectedMicros + tuning.slackMicros
        : 0;
  }
}
