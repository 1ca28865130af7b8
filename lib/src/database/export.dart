import 'dart:async';
import 'dart:typed_data';

import '../errors.dart';
import '../wire/wire.dart';
import 'handle.dart';
import 'outlet.dart';
import 'stage.dart';

/// The stream of `export`.
Stream<Uint8List> exportStream(Handle handle, Encryption? encryption) {
  final callerTrace = StackTrace.current;
  return Stream.multi((it) => _feed(handle, encryption, it, callerTrace));
}

/// Serves one listener, and never throws. The core writes the whole copy into
/// a stage, and this reads that a chunk at a time. A cancel or a close ends the stream at once.
Future<void> _feed(
  Handle handle,
  Encryption? encryption,
  MultiStreamController<Uint8List> controller,
  StackTrace callerTrace,
) async {
  Stage? stage;
  final outlet = Outlet<Uint8List>(
    controller,
    callerTrace,
    () => stage?.drop().ignore(),
  );
  void onClose() => outlet.stop(const DatabaseClosedException());

  Future<void> feed(Stage stage) async {
    if (outlet.isStopped) return;
    await stage.export(encryption);
    for (var offset = 0; !outlet.isStopped;) {
      final (:bytes, :hasMore) = await stage.read(offset);
      outlet.add(bytes);
      if (!hasMore) return;
      offset += bytes.length;
      while (outlet.isPaused) {
        await outlet.nextWake();
      }
    }
  }

  if (handle.isClosing) {
    onClose();
    return outlet.release();
  }
  handle
    ..hold()
    ..onClose.add(onClose);
  try {
    await Stage.use(
      handle.channel,
      isForWrite: false,
      (it) => feed(stage = it),
    );
  } on Object catch (error) {
    outlet.stop(error);
  }
  outlet.stop(null);
  handle
    ..onClose.remove(onClose)
    ..release();
  outlet.release();
}
