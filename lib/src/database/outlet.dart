import 'dart:async';

/// The stream of a cursor or an export. It ends at once, and a listener's cancel
/// completes later, when the core has let go of all that the stream held.
final class Outlet<T> {
  /// One that feeds [_controller], and calls [_onStop] as it ends.
  Outlet(this._controller, this._callerTrace, this._onStop) {
    _controller
      ..onResume = _wake
      ..onCancel = () {
        stop(null);
        return _released.future;
      };
  }

  final MultiStreamController<T> _controller;
  final StackTrace _callerTrace;
  final void Function() _onStop;
  final Completer<void> _released = Completer<void>();
  Completer<void>? _woken;

  /// Whether it has ended.
  bool isStopped = false;

  /// Whether the listener wants nothing for now.
  bool get isPaused => !isStopped && _controller.isPaused;

  /// Completes when the listener resumes, or the stream ends.
  Future<void> nextWake() => (_woken = Completer<void>()).future;

  /// Gives [value] to the listener, unless the stream has ended.
  void add(T value) {
    if (!isStopped) _controller.addSync(value);
  }

  /// Ends the stream, with [error] if there is one.
  void stop(Object? error) {
    if (isStopped) return;
    isStopped = true;
    _onStop();
    _wake();
    if (error != null) _controller.addError(error, _callerTrace);
    _controller.close().ignore();
  }

  /// Says that the core holds nothing more for it.
  void release() => _released.complete();

  void _wake() {
    _woken?.complete();
    _woken = null;
  }
}
