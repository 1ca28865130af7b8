/// The fields of `native/src/wire/transfer.rs`: requests that move files and blobs.
library;

import 'dart:typed_data';

import 'encoder.dart';
import 'requests.dart';

/// Names one value of a table.
typedef BlobAddress = (String table, String column, int rowid);

void _encodeAddress(Encoder encoder, BlobAddress address) {
  final (table, column, rowid) = address;
  encoder
    ..text(table)
    ..text(column)
    ..i64(rowid);
}

/// Opens a cursor over the bytes of [address].
Fields openBlobFields(BlobAddress address, int start, int? end) => (encoder) {
  _encodeAddress(encoder, address);
  encoder
    ..i64(start)
    ..flag(end != null);
  if (end != null) encoder.i64(end);
};

/// Gives [address] the bytes of [stage], or with none, [bytes].
Fields writeBlobFields(BlobAddress address, {int? stage, Uint8List? bytes}) =>
    (encoder) {
      _encodeAddress(encoder, address);
      encoder.u32(stage ?? 0);
      if (bytes != null) encoder.raw(bytes);
    };

/// Makes a stage. [beside] is the path that a seed is for.
Fields newStageFields({required bool isForWrite, String? beside}) =>
    (encoder) => encoder
      ..flag(isForWrite)
      ..optionalText(beside);

/// Names a [stage], ahead of the [rest].
Fields stageFields(int stage, [Fields? rest]) => (encoder) {
  encoder.u32(stage);
  rest?.call(encoder);
};
