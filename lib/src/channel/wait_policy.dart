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
  int _skipsLeft = 0;
  int _skipsAfterMiss = 0;

  /// Whether timers and frames have been kept waiting long enough.
  bool get isTurnOver => nowMicros - _turnStart > tuning.turnMicros;

  /// Call when the event loop has had a turn.
  void startTurn() => _turnStart = nowMicros;

  /// Notes a request that took [micros] last time.
  void expect(int micros) {
    _expectedMicros += micros + 1;
    _allowedMicros += tuning.microsPerRequest;
  }

  /// Notes that live queries are about to emit.
  void expectEvents() => _expectsEvents = true;

  /// Notes that every request has been answered.
  void settle() {
    _expectedMicros = 0;
    _allowedMicros = tuning.quickMicros;
  }

  /// The microseconds to wait in the next exchange.
  int patience() {
    final isWorthWaiting = _expectedMicros == 0
        ? _expectsEvents
        : _expectedMicros <= min(_allowedMicros, tuning.maxAllowedMicros);
    _expectsEvents = false;
    if (!isWorthWaiting) return 0;
    if (_skipsLeft == 0) return 2 * _expectedMicros + tuning.slackMicros;
    _skipsLeft--;
    return 0;
  }

  /// Backs off while waits end empty-handed.
  void noteWait({required bool wasAnswered}) {
    if (wasAnswered) {
      _skipsAfterMiss = 0;
    } else {
      _skipsLeft = _skipsAfterMiss;
      _skipsAfterMiss = min(tuning.maxSkippedWaits, 2 * _skipsAfterMiss + 1);
    }
  }
}
