import '../../tuning.dart' as tuning;
import 'browser.dart';
import 'turns.dart';

/// Keeps the page's event loop turning while quick reads follow each other, since
/// waking its thread takes longer than a point read. Frames and input still go first.
final class ReplySpinner {
  static final bool _hasSpareCore = hardwareConcurrency > 1;

  final Stopwatch _clock = Stopwatch()..start();
  int _sentAt = 0;
  bool _wasQuick = false;
  bool _isWaiting = false;
  bool _isTurning = false;

  bool get _isRecent =>
      _clock.elapsedMicroseconds - _sentAt < tuning.spinMicros;

  /// Notes a read on its way to the worker.
  void noteSent() {
    _isWaiting = _wasQuick && _hasSpareCore && _isRecent;
    _sentAt = _clock.elapsedMicroseconds;
    if (!_isTurning) _turn();
  }

  /// Notes any message from the worker.
  void noteArrival() {
    _wasQuick = _isRecent;
    _isWaiting = false;
  }

  void _turn() {
    _isTurning = _isWaiting && _isRecent;
    if (_isTurning) inNextTurn(_turn);
  }
}
