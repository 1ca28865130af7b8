/// @docImport '../errors.dart';
library;

import '../results/results.dart';
import '../wire/options.dart';
import 'contexts.dart';
import 'migration.dart';
import 'opening.dart';

/// A SQLite database whose work runs on native threads, or in a Web Worker.
///
/// A handle belongs to the isolate that opened it. Other isolates open the same
/// path: all handles on one file share one writer and wake each other's streams.
///
/// This interface can be mocked. It may gain members, so give a fake `noSuchMethod`.
abstract interface class Database implements WriteContext {
  /// Opens or creates the file at [path], or a private in-memory database for
  /// `:memory:`.
  ///
  /// * [migrations] bring the file to version `migrations.length`. With none,
  ///   its `user_version` is left alone.
  /// * [seed] gives the bytes of a database to start from, plain or under
  ///   [encryption]. It is called only if [path] is missing. The file appears
  ///   once they have been checked, encrypted and migrated.
  /// * [encryption] is the file's key, if it has one or is to get one.
  /// * [readOnly] refuses writes, and creates the file only from a [seed].
  /// * [readers] is how many reads can run at once; the default is 4.
  /// * [durability] says whether a commit also survives power loss. Left null, it
  ///   is as the file's first opener chose, or else [Durability.synced].
  /// * [groupCommit] lets writes that wait together share a commit. Each still
  ///   succeeds or fails as it would alone.
  /// * [busyTimeout] is how long to wait for another process's lock, or for
  ///   another handle's transaction that has gone idle.
  /// * [pollExternalChanges] calls [refresh] at that interval while a stream
  ///   has a listener. Streams follow other processes without it, but a short
  ///   one shows their commits sooner.
  /// * [foreignKeys] says whether they are enforced.
  /// * [doubleQuotedStrings] lets `"text"` be a string where no column has that
  ///   name. By default that is an error, except in the schema that a file
  ///   already stores.
  /// * [locale], such as `sv` or `de-DE`, gives `COLLATE LOCALIZED` its order.
  ///   Left null, it is the file's, or else the root locale. A change rebuilds
  ///   the indexes that use that collation.
  /// * [setup] is SQL to run on every connection, such as PRAGMA or ATTACH.
  /// * [extensions] are loaded into every connection, before [setup].
  ///   A browser can load none.
  /// * [webAssets] is the folder that serves livelite's worker, on the web. Left
  ///   null, it is the last one given, or else Flutter's for this package.
  ///
  /// Left null, [foreignKeys] and [doubleQuotedStrings] are as the file's first
  /// opener in this process chose, or else on and off.
  ///
  /// If the file is open already, a different [encryption], [durability],
  /// [foreignKeys], [doubleQuotedStrings], [locale], [setup] or [extensions] is
  /// a [DatabaseException].
  ///
  /// [locale] is a language tag, such as `zh-Hant` or `de-u-co-phonebk`, or what
  /// `Platform.localeName` gives. An unknown language is an [ArgumentError].
  ///
  /// [setup] runs before the migrations. It cannot write rows or change the file's
  /// schema. An error names the entry, as `setup[1]`.
  ///
  /// A [seed] is copied to `PATH-livelite-seed` and renamed, and then stays even if the
  /// open fails. The next open or delete removes what a kill left. It keeps its own
  /// locale, unless [locale] is given. When several openers seed one path the first to
  /// finish wins, so give the seed in every process that may come first.
  static Future<Database> open(
    String path, {
    List<Migration> migrations = const <Migration>[],
    Stream<List<int>> Function()? seed,
    Encryption? encryption,
    bool readOnly = false,
    int? readers,
    Durability? durability,
    bool groupCommit = true,
    Duration busyTimeout = const Duration(seconds: 5),
    Duration? pollExternalChanges,
    bool? foreignKeys,
    bool? doubleQuotedStrings,
    String? locale,
    List<String> setup = const <String>[],
    List<SqliteExtension> extensions = const <SqliteExtension>[],
    Uri? webAssets,
  }) => openDatabase(
    path,
    List.of(migrations),
    pollExternalChanges,
    seed,
    webAssets,
    (
      newestVersion: migrations.length,
      encryption: encryption,
      readOnly: readOnly,
      readers: readers,
      durability: durability,
      groupCommit: groupCommit,
      busyTimeout: busyTimeout,
      foreignKeys: foreignKeys,
      doubleQuotedStrings: doubleQuotedStrings,
      locale: locale,
      setup: List.of(setup),
      extensions: List.of(extensions),
    ),
  );

  /// Deletes the database at [path] with its `-wal` and `-shm` files, if it exists.
  ///
  /// It is a [StateError] if this process has the database open, or on the web any
  /// tab. [webAssets] is as for [open].
  ///
  /// It needs no key, and also removes a `-journal` and unfinished copies. It fails with
  /// code 5 if another process has a lock, which an open file in WAL mode always has.
  static Future<void> delete(String path, {Uri? webAssets}) =>
      deleteDatabase(path, webAssets);

  /// A query's current result, and then each new one.
  ///
  /// It emits committed states only, in order. It may skip states, but never
  /// the last, and it emits no result equal to the one before, unless an error
  /// came between them. After an error event it stays open, and recovers.
  /// It does nothing until it has a
  /// listener, and can have many; equal SQL and parameters share one run.
  ///
  /// A paused listener gets only the latest result when it resumes, and a run that is
  /// still due then follows as another. Cancelling the last listener stops a run that is
  /// under way.
  Stream<ResultSet> stream(String sql, [Object parameters = const <Object?>[]]);

  /// Like [stream], with the edits that lead from each result to the next.
  ///
  /// Rows are matched by the column [key], which must be unique and not null.
  ///
  /// A key that is missing, null or repeated is an error event. Of two columns with its
  /// name, the last counts. The edits are computed on a native thread, and for a patched
  /// query from the changed rows alone.
  Stream<ResultDiff> streamDiffs(
    String sql,
    Object parameters, {
    required String key,
  });

  /// The tables that each commit changed, through any handle on this file.
  ///
  /// An attached table is named `schema.table`. After a commit by another
  /// process, all tables are named.
  Stream<Set<String>> get changes;

  /// Does now what live queries would do by themselves a little later: looks for
  /// commits by other processes, and runs those again that read the clock or met
  /// a fault that may pass.
  Future<void> refresh();

  /// Runs [body] so that its calls, and the listeners and timers that it starts,
  /// join no transaction or watch that is open around it.
  ///
  /// A write from there waits for that transaction, so do not await one in the
  /// transaction's body: it would fail after the busy timeout.
  T outsideTransaction<T>(T Function() body);

  /// Gives [body] one unchanging snapshot to read, without blocking writers.
  ///
  /// Calls on the database itself stay ordinary there. Inside a transaction or
  /// a watch, [body] reads through that.
  Future<T> readTransaction<T>(Future<T> Function(ReadContext snapshot) body);

  /// A view of this database whose calls give up with a
  /// [QueryCancelledException], [timeout] after each began or once
  /// [abortTrigger] completes.
  ///
  /// A waiting call is dropped, and a running one is interrupted. The limit on
  /// a transaction covers its whole body. Interrupting a write inside a
  /// transaction rolls all of that transaction back.
  WriteContext limited({Duration? timeout, Future<void>? abortTrigger});

  /// Copies one committed state of the database to [path], under the same key.
  ///
  /// Writes go on meanwhile. A file at [path] is replaced only by a whole copy.
  ///
  /// The copy gets the database's permissions. It is built as `PATH-livelite-backup-…`,
  /// synced and renamed, and the next backup or delete of [path] removes what a kill
  /// left. A target is refused if it is open, or if a crash left a WAL or journal beside
  /// it. Two backups of one database run at once, and others wait. When two processes
  /// back up to one target at once, the earlier fails.
  Future<void> backup(
    String path, {
    void Function(double fraction)? onProgress,
  });

  /// Rewrites the file under a new key, or none, for every handle on it.
  ///
  /// Other calls wait meanwhile, and streams stay alive. It needs room for a
  /// second copy, and fails if another process has the file open. If it is cut
  /// short, the file is whole under either the old key or the new one.
  ///
  /// The copy, `NAME-livelite-rekey`, keeps the rowids, and is checked before it is
  /// renamed over the file. The next open removes an unfinished one. Attached files and
  /// earlier backups keep their keys. From an encrypted file to a SQLCipher format with
  /// another page size, the whole database passes through memory.
  ///
  /// It waits up to the busy timeout for snapshots, cursors and backups to end. It is
  /// refused while there are TEMP tables or attached files that did not come from
  /// `setup`.
  Future<void> rekey(Encryption? encryption);

  /// Moves everything from the WAL into the file, and empties the WAL.
  ///
  /// This also happens by itself once writes pause. It fails if a snapshot,
  /// cursor or other process still needs the WAL after the busy timeout (code 5).
  Future<void> checkpoint();

  /// Counters and sizes, shared by all handles on this file.
  Future<Diagnostics> diagnostics();

  /// Each statement that this handle runs, and each run of its live queries.
  ///
  /// While it has a listener, traces also go to the DevTools timeline. Without
  /// one it costs nothing.
  Stream<QueryTrace> get traces;

  /// Lets accepted work finish, ends streams and cursors, and lets go of the files.
  ///
  /// Later calls fail with [DatabaseClosedException]. It may be called twice.
  ///
  /// An open database with no pending work and no listener does not keep its isolate
  /// alive.
  Future<void> close();
}
