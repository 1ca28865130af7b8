import 'dart:collection';
import 'dart:ffi';
import 'dart:typed_data';

import '../errors.dart';
import '../results/columns.dart';
import 'bindings.dart';
import 'encoder.dart';
import 'protocol.dart';

/// SQL text that the core knows by a number, and what its last run showed.
final class SqlSlot {
  SqlSlot._(this.number);

  /// Its number, until another statement takes it.
  final int number;

  /// How long it last ran, in microseconds.
  int micros = 0;

  /// The columns of its last result.
  Columns? columns;
}

/// Frames of `native/src/wire/request.rs`, written straight into native memory.
final class Outbox extends Encoder {
  /// Writes to the outbox of the native channel at [_channel].
  Outbox(this._channel) : super(0);

  /// Longer SQL is rarely sent twice, so it takes the one slot that is not cached.
  static const int _maxCachedLength = 16 << 10;

  Pointer<Void> _channel;
  final LinkedHashMap<String, SqlSlot> _slots =
      LinkedHashMap<String, SqlSlot>();
  bool _isMeasuringSecret = false;

  /// Zeroes [bytes].
  static void wipe(Uint8List bytes) => bytes.fillRange(0, bytes.length, 0);

  @override
  Uint8List allocate(int capacity) {
    if (_channel == nullptr) throw const DatabaseClosedException();
    // Growing may move the bytes, and free the old ones as they are.
    if (_isMeasuringSecret) wipe(view);
    final size = capacity < outboxBytes ? outboxBytes : capacity;
    final bytes = outboxOf(_channel, length, size);
    if (bytes == nullptr) {
      throw outOfMemory;
    }
    return bytes.asTypedList(size);
  }

  /// Hands the frames to the core; see [exchange].
  @pragma('vm:prefer-inline')
  int submit(int patience) {
    final submitted = length;
    length = 0;
    // The core keeps a grown buffer, rather than copy it.
    if (capacity > outboxBytes && submitted > 0) use(Uint8List(0));
    return exchange(_channel, submitted, patience);
  }

  /// Lets go of the native memory, which is about to be freed.
  void detach() {
    _channel = nullptr;
    length = 0;
    use(Uint8List(0));
  }

  /// Starts a frame, which [closeLength] ends.
  @pragma('vm:prefer-inline')
  int openFrame(Operation operation, int id, int session, int flags) {
    final start = openLength();
    u8(operation.index);
    u8(flags);
    u32(id);
    u32(session);
    return start;
  }

  /// Writes a whole frame, or nothing if [body] throws.
  void frame(
    Operation operation,
    int id, {
    int flags = 0,
    void Function(Encoder)? body,
  }) {
    final before = length;
    try {
      final start = openFrame(operation, id, 0, flags);
      body?.call(this);
      closeLength(start);
    } on Object {
      length = before;
      rethrow;
    }
  }

  /// Grows the outbox, which must be empty, so that it will not move while a
  /// frame with this [body] is written. Returns the bytes that the frame will take.
  Uint8List roomForSecret(Operation operation, void Function(Encoder) body) {
    _isMeasuringSecret = true;
    try {
      openFrame(operation, 0, 0, 0);
      body(this);
      return view;
    } finally {
      wipe(view);
      length = 0;
      _isMeasuringSecret = false;
    }
  }

  /// The core's number for [sql]. Sends the text first if it is new.
  @pragma('vm:prefer-inline')
  SqlSlot slotFor(String sql) => _slots[sql] ?? _define(sql);

  SqlSlot _define(String sql) {
    final isCached = sql.length <= _maxCachedLength;
    final isFull = _slots.length == statementSlots - 1;
    final oldest = isCached && isFull ? _slots.entries.first : null;
    final slot = isCached ? oldest?.value.number ?? _slots.length + 1 : 0;
    frame(
      Operation.define,
      0,
      body: (encoder) => encoder
        ..u32(slot)
        ..text(sql),
    );
    _slots.remove(oldest?.key);
    return isCached ? _slots[sql] = SqlSlot._(slot) : SqlSlot._(slot);
  }
}
