import 'dart:convert';
import 'dart:ffi';
import 'dart:typed_data';

import '../errors.dart';
import '../results/buffer_rows.dart';
import 'outbox.dart';
import 'protocol.dart';
import 'retained_bytes.dart';

/// The current frame of an inbox, in the format of `native/src/wire/reply.rs`.
/// It is valid only until its receiver runs any of the app's code.
final class Reply {
  /// Reads the inbox at [inbox].
  Reply(Pointer<Uint8> inbox) : this._(inbox.asTypedList(inboxBytes));

  Reply._(this._bytes) : _data = _bytes.buffer.asByteData();

  static const int _headerBytes = 40;
  static const int _shared = 1;
  static const int _hasSecond = 2;
  static const int _wokeStreams = 4;

  /// Up to this size, a copy in the Dart heap costs less than a finalizer.
  static const int _maxCopiedBytes = 64 << 10;

  final Uint8List _bytes;
  final ByteData _data;

  /// Where the frame starts.
  int position = 0;

  /// What a cancelled request reports. The core does not know why it was.
  QueryCancelledException cancellation = const QueryCancelledException(
    timedOut: false,
  );

  /// The length of the frame.
  int get frameBytes => _data.getUint32(position, Endian.little);

  /// The request or listener that it is for.
  int get id => _data.getUint32(position + 4, Endian.little);

  /// What it is.
  ReplyKind get kind => ReplyKind.values[_bytes[position + 8]];

  /// Whether live queries are running because of this request.
  bool get wokeStreams => _has(_wokeStreams);

  /// Whether its data is in a buffer that the core holds until the next exchange.
  bool get isShared => _has(_shared);

  /// How long the request ran.
  int get micros => _data.getUint32(position + 12, Endian.little);

  /// A number whose meaning depends on the request.
  int get first => _data.getInt64(position + 16, Endian.little);

  /// Another one, if there is one.
  int? get second =>
      _has(_hasSecond) ? _data.getInt64(position + 24, Endian.little) : null;

  int get _length => _data.getInt64(position + 32, Endian.little);

  bool _has(int flag) => _bytes[position + 9] & flag != 0;

  /// The frame's data, to keep.
  Uint8List takeBytes() {
    final (start, length) = (position + _headerBytes, _length);
    if (!isShared) {
      return Uint8List(length)..setRange(0, length, _bytes, start);
    }
    if (length > _maxCopiedBytes) return retainBytes().open();
    final address = _data.getInt64(start, Endian.little);
    return Uint8List.fromList(
      Pointer<Uint8>.fromAddress(address).asTypedList(length),
    );
  }

  /// The frame's data, for another isolate to keep.
  RetainedBytes retainBytes() {
    if (!isShared) return RetainedBytes.copied(takeBytes());
    final start = position + _headerBytes;
    return RetainedBytes.shared(
      address: _data.getInt64(start, Endian.little),
      length: _length,
      token: _data.getInt64(start + 8, Endian.little),
    );
  }

  /// The frame's rows. They share their columns with the last in [slot].
  BufferRows takeRows(SqlSlot? slot) {
    if (_length == 0) return BufferRows.empty;
    final rows = BufferRows(takeBytes(), slot?.columns);
    slot?.columns = rows.shape;
    return rows;
  }

  /// The frame's data, to read field by field.
  Decoder takeFields() => Decoder._(takeBytes());

  /// The error of a [ReplyKind.failed] frame.
  Failure takeFailure() {
    final (kind, code) = (FailureKind.values[first], second ?? 0);
    final fields = takeFields();
    final (message, offset) = (fields.text(), fields.u32() - 1);
    final sql = fields.flag() ? fields.text() : null;
    final set = fields.u32();
    return Failure(parameterSet: set == 0 ? null : set, switch (kind) {
      FailureKind.sql => SqlException(
        message,
        extendedCode: code,
        sql: sql,
        offset: offset < 0 ? null : offset,
      ),
      FailureKind.argument => ArgumentError(message),
      FailureKind.state => StateError(message),
      FailureKind.closed => const DatabaseClosedException(),
      FailureKind.cancelled => cancellation,
      FailureKind.newerFile => unknownVersion(code),
    });
  }
}

/// The error for a file whose [version] is not among the app's migrations.
MigrationException unknownVersion(int version) => MigrationException(
  'The database is at version $version, which this app has no migration for. '
  'A newer release of the app may have written it.',
  version: version,
);

/// An error that is passed as a value. Throwing it only in the function that
/// the app awaits gives it the app's stack trace, at no cost to calls that succeed.
final class Failure {
  /// Wraps [error].
  const Failure(this.error, {this.parameterSet});

  /// An [Exception] or an [Error].
  final Object error;

  /// Which set of one batch request is at fault, counted from 1.
  final int? parameterSet;
}

/// What [compute] returns, or a [Failure] of what it throws.
Object? attempt(Object? Function() compute) {
  try {
    return compute();
  } on Object catch (error) {
    return Failure(error);
  }
}

/// [outcome] as a [T]; throws if it is a [Failure].
@pragma('vm:prefer-inline')
T unwrap<T>(Object? outcome) => outcome is Failure
    ? Error.throwWithStackTrace(outcome.error, StackTrace.current)
    : outcome as T;

/// Reads the primitives of `native/src/wire/bytes.rs`.
final class Decoder {
  Decoder._(this._bytes) : _data = ByteData.sublistView(_bytes);

  final Uint8List _bytes;
  final ByteData _data;
  int _position = 0;

  /// Reads a flag.
  bool flag() => _bytes[_position++] != 0;

  /// Reads 32 bits.
  int u32() => _data.getUint32((_position += 4) - 4, Endian.little);

  /// Reads 64 bits.
  int i64() => _data.getInt64((_position += 8) - 8, Endian.little);

  /// Reads text.
  String text() {
    final length = u32();
    return utf8.decoder.convert(_bytes, _position, _position += length);
  }
}
