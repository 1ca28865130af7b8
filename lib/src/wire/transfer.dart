/// The fields of `native/src/wire/transfer.rs`: requests that move files and blobs.
library;

import 'dart:typed_data';

import 'encoder.dart';
import 'requests.dart';

/// One value of a table.
typedef Cell = (String table, String column, int rowid);

void _encodeCell(Encoder encoder, Cell cell) {
  final (table, column, rowid) = cell;
  encoder
    ..text(table)
    ..text(column)
    ..i64(rowid);
}

/// Opens a cursor over the bytes of [cell].
Fields openBlobFields(Cell cell, int start, int? end) => (encoder) {
  _encodeCell(encoder, cell);
  encoder
    ..i64(start)
    ..flag(end != null);
  if (end != null) encoder.i64(end);
};

/// Gives [cell] the bytes of [stage], or with none, [bytes].
Fields writeBlobFields(Cell cell, {int? stage, Uint8List? bytes}) => (encoder) {
  _encodeCell(encoder, cell);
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
