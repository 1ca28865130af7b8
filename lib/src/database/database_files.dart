/// @docImport '../errors.dart';
library;

import 'dart:typed_data';

import '../wire/options.dart';
import 'channel_database.dart';
import 'database.dart';

/// A whole database as a stream of bytes, out and in.
///
/// These need the engine: on a mock or a fake they throw an [UnsupportedError].
extension DatabaseFiles on Database {
  /// One committed state of the main database as the bytes of a file, under
  /// [encryption], or plain for null. Free pages are left out.
  ///
  /// Each listener gets the state from when it began, at its own pace. The copy
  /// waits in an encrypted temporary file, so a slow listener holds up nothing.
  Stream<Uint8List> export({required Encryption? encryption}) =>
      ChannelDatabase.of(this, 'export').startExport(encryption);

  /// Replaces all that the main database holds by [file], whose key is [encryption].
  ///
  /// The file is checked, brought to the database's own key, and migrated by this
  /// handle's migrations. Only then does it take effect, as one commit. After any
  /// error, or a kill before that commit, the database is as it was.
  ///
  /// Other calls go on meanwhile, and what they write before that commit is
  /// replaced too. Streams, other handles and other processes carry on.
  ///
  /// A bad file or key is a [SqlException], and a file that is newer than the
  /// migrations is a [MigrationException].
  ///
  /// A file that has none of this database's tables, or another `application_id`,
  /// is a [SqlException] too, unless you pass [allowUnrelated]. [onProgress] gets
  /// an estimate of the fraction done, and 1 at the end.
  ///
  /// A table counts as this database's by its name and most of its columns, or if the
  /// migrations rename or drop it. A database without tables takes any file.
  ///
  /// The commit waits for open transactions, and is synced whatever the durability.
  /// Snapshots and cursors keep the old state, and `changes` names every table. The
  /// database keeps its page size and locale. What a failed migration wrote to an
  /// attached file stays.
  Future<void> restore(
    Stream<List<int>> file, {
    Encryption? encryption,
    bool allowUnrelated = false,
    void Function(double fraction)? onProgress,
  }) => ChannelDatabase.of(
    this,
    'restore',
  ).restoreFrom(file, encryption, allowUnrelated, onProgress);

  /// Frees pooled buffers, and the cached pages of every connection to this
  /// database. One that is in the middle of a read frees them when that ends.
  /// Call it when the system is short of memory.
  Future<void> releaseMemory() =>
      ChannelDatabase.of(this, 'releaseMemory').releaseCaches();
}
