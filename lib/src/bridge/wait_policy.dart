import 'dart:math';

/// A clock that is cheap to read, in microseconds.
int get nowMicros => _clock.elapsedMicroseconds;
final Stopwatch _clock = Stopwatch()..start();

/// Decides how long the caller waits for a reply, rather than sleep and be
/// woken through its port, which takes longer than a quick statement does.
final class WaitPolicy {
  /// How long replies may follow each other without a turn of the event loop.
  static const int _turnMicros = 1000;

  /// Work that is expected to take longer is not waited for: waking would cost less.
  static const int _quickMicros = 120;

  /// A burst shares the wait, so each request in it allows a little more.
  static const int _microsPerRequest = 3;
  static const int _maxAllowedMicros = 400;
  static const int _slackMicros = 40;
  static const int _maxSkips = 64;

  int _turnStart = nowMicros;
  int _expectedMicros = 0;
  int _allowedMicros = _quickMicros;
  bool _expectsEvents = false;
  int _skipsLeft = 0;
  int _skipsAfterMiss = 0;

  /// Whether timers and frames have been kept waiting long enough.
  bool get isTurnOver => nowMicros - _turnStart > _turnMicros;

  /// Call when the event loop has had a turn.
  void startTurn() => _turnStart = nowMicros;

  /// Notes a request that took [micros] last time.
  void expect(int micros) {
    _expectedMicros += micros + 1;
    _allowedMicros = min(_maxAllowedMicros, _allowedMicros + _microsPerRequest);
  }

  /// Notes that live queries are about to emit.
  void expectEvents() => _expectsEvents = true;

  /// Notes that every request has been answered.
  void settle() {
    _expectedMicros = 0;
    _allowedMicros = _quickMicros;
  }

  /// The microseconds to wait in the next exchange.
  int patience() {
    final isWorthWaiting = _expectedMicros == 0
        ? _expectsEvents
        : _expectedMicros <= _allowedMicros;
    _expectsEvents = false;
    if (!isWorthWaiting) return 0;
    if (_skipsLeft == 0) return 2 * _expectedMicros + _slackMicros;
    _skipsLeft--;
    return 0;
  }

  /// Backs off while waits end empty-handed.
  void noteWait({required bool wasAnswered}) {
    if (wasAnswered) {
      _skipsAfterMiss = 0;
    } else {
      _skipsLeft = _skipsAfterMiss;
      _skipsAfterMiss = min(_maxSkips, 2 * _skipsAfterMiss + 1);
    }
  }
}
