import 'dart:async';
import 'dart:typed_data';

import '../errors.dart';
import '../wire/wire.dart';
import 'handle.dart';
import 'stage.dart';

/// One listener of `export`. The core writes the whole copy into a stage, and this
/// reads that a chunk at a time. A cancel or a close ends the stream at once.
final class Export {
  /// An export of [_handle]'s database that feeds [_controller].
  Export(this._handle, this._controller, this._callerTrace);

  final Handle _handle;
  final MultiStreamController<Uint8List> _controller;
  final StackTrace _callerTrace;
  Stage? _stage;
  Completer<void>? _resumed;
  bool _isStopped = false;

  /// Runs to the end, or until it is stopped. Never throws.
  Future<void> run(Encryption? encryption) async {
    void onClose() => _stop(const DatabaseClosedException());
    if (_handle.isClosing) return onClose();
    final released = Completer<void>();
    _handle
      ..hold()
      ..cursorEndings.add(onClose);
    _controller
      ..onResume = _wake
      ..onCancel = () {
        _stop(null);
        return released.future;
      };
    try {
      await Stage.use(
        _handle.channel,
        isForWrite: false,
        (stage) => _feed(_stage = stage, encryption),
      );
    } on Object catch (error) {
      _stop(error);
    }
    _stop(null);
    _handle
      ..cursorEndings.remove(onClose)
      ..release();
    released.complete();
  }

  Future<void> _feed(Stage stage, Encryption? encryption) async {
    if (_isStopped) return;
    void key(Encoder encoder) => encodeEncryption(encoder, encryption);
    await stage.requestSecretly(Operation.export, key);
    for (var offset = 0; !_isStopped;) {
      final (:bytes, :hasMore) = await stage.read(offset);
      if (!_isStopped) _controller.addSync(bytes);
      if (!hasMore) return;
      offset += bytes.length;
      while (!_isStopped && _controller.isPaused) {
        await (_resumed = Completer<void>()).future;
      }
    }
  }

  void _wake() {
    _resumed?.complete();
    _resumed = null;
  }

  void _stop(Object? error) {
    if (_isStopped) return;
    _isStopped = true;
    _stage?.drop().ignore();
    _wake();
    if (error != null) _controller.addError(error, _callerTrace);
    _controller.close().ignore();
  }
}
