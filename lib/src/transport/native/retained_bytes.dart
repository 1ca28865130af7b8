import 'dart:ffi';
import 'dart:typed_data';

import '../../wire/reply.dart';
import 'bindings.dart';

/// Bytes that can cross to another isolate without a copy. Exactly one of
/// [open] and [discard] must be called, in one isolate.
final class RetainedBytes {
  /// Copies the data of [reply] if it is in the frame, or else retains its buffer.
  RetainedBytes(Reply reply)
    : _copy = reply.isShared ? null : reply.takeBytes(),
      _address = reply.isShared ? reply.sharedAddress : 0,
      _buffer = reply.isShared ? reply.sharedBuffer : 0,
      _length = reply.dataBytes {
    if (_copy == null) retain(Pointer.fromAddress(_buffer));
  }

  final Uint8List? _copy;
  final int _address;
  final int _buffer;
  final int _length;

  /// The bytes, which the garbage collector now owns.
  Uint8List open() {
    if (_copy case final copy?) return copy;
    final bytes = Pointer<Uint8>.fromAddress(_address).asTypedList(_length);
    _attachFinalizer(bytes, Pointer.fromAddress(_buffer), _length, _release);
    return bytes;
  }

  /// Frees the bytes.
  void discard() {
    if (_copy == null) release(nullptr, Pointer.fromAddress(_buffer));
  }
}

typedef _Release = NativeFunction<Void Function(Pointer<Void>, Pointer<Void>)>;
final Pointer<Void> _release = Native.addressOf<_Release>(release).cast();

/// One signature for the C side and the Dart side.
typedef _Attach<Value, Bytes> =
    Pointer<Void> Function(Value, Pointer<Void>, Bytes, Pointer<Void>);

/// The finalizer of `asTypedList` runs when its isolate exits, even if
/// `Isolate.exit` has passed the bytes on. This one waits for the collector.
final _Attach<Object, int> _attachFinalizer = _dartApi(
  'Dart_NewFinalizableHandle',
).cast<NativeFunction<_Attach<Handle, IntPtr>>>().asFunction();

/// Finds a function in the table that `dart_api_dl.h` is built on.
Pointer<Void> _dartApi(String name) {
  final units = <int>[...name.codeUnits, 0];
  final table = NativeApi.initializeApiDLData.cast<_ApiTable>().ref;
  for (var entry = table.entries; entry.ref.name != nullptr; entry += 1) {
    final found = entry.ref.name;
    if (units.indexed.every((unit) => found[unit.$1] == unit.$2)) {
      return entry.ref.function;
    }
  }
  throw UnsupportedError('This Dart runtime lacks $name.');
}

final class _ApiTable extends Struct {
  @Int()
  external int major;

  @Int()
  external int minor;

  external Pointer<_ApiEntry> entries;
}

final class _ApiEntry extends Struct {
  external Pointer<Uint8> name;
  external Pointer<Void> function;
}
