import 'dart:typed_data';

import 'channel_database.dart';
import 'contexts.dart';
import 'methods.dart';

/// Reads a value that is too large to hold.
///
/// This needs the engine: on a mock or a fake it throws an [UnsupportedError].
extension BlobReads on ReadContext {
  /// The bytes of [column] in the row of [table] that has [rowid], from [start]
  /// up to [end], in chunks. Text comes as UTF-8.
  ///
  /// Each listener reads one snapshot, at its own pace. It keeps a connection
  /// until it has read all or cancels. A table of an attached file can be named
  /// `schema.table`.
  ///
  /// A missing row or a range outside the value is an [ArgumentError], and a
  /// null or a number is a [StateError].
  ///
  /// In a transaction, a change to the row ends the read with a [StateError]. The value
  /// is held in memory only if the column is a virtual generated one, or holds text in a
  /// UTF-16 file.
  Stream<Uint8List> readBlob(
    String table,
    String column,
    int rowid, {
    int start = 0,
    int? end,
  }) => _engine<ReadMethods>(
    this,
    'readBlob',
  ).blobChunks((table: table, column: column, rowid: rowid), start, end);
}

/// Writes a value that is too large to hold.
///
/// This needs the engine: on a mock or a fake it throws an [UnsupportedError].
extension BlobWrites on WriteContext {
  /// Sets [column] to [bytes] in the row of [table] that has [rowid], all or
  /// nothing, as an UPDATE does.
  ///
  /// The write takes its turn once the stream has ended, so other writes go on
  /// meanwhile. More or fewer bytes than [length], or a missing row, is an
  /// [ArgumentError].
  ///
  /// The stream may stall, or use the database. From 256 KB its bytes wait in an
  /// encrypted temporary file. Await this before a write that must follow it. `close`
  /// waits for it, as for a `restore`, so end a stalled stream first.
  ///
  /// It takes little memory, unless a key, an index, a CHECK, a generated column or a
  /// trigger uses the column. The value is also held whole if a trigger uses a virtual
  /// table, and some virtual table has a column of that name or reads a view.
  Future<void> writeBlob(
    String table,
    String column,
    int rowid,
    Stream<List<int>> bytes, {
    required int length,
  }) => _engine<WriteMethods>(
    this,
    'writeBlob',
  ).replaceBlob((table: table, column: column, rowid: rowid), bytes, length);
}

T _engine<T extends ReadMethods>(Object context, String method) =>
    context is T ? context : ChannelDatabase.of(context, method) as T;
