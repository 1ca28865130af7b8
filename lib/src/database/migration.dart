import 'dart:async';

import '../channel/recovery.dart';
import '../errors.dart';
import '../transport/platform.dart';
import '../wire/wire.dart';
import 'contexts.dart';
import 'handle_methods.dart';
import 'key_check.dart';
import 'migration_lock.dart';

/// One step from a version of the schema to the next.
///
/// A step's place in the list, counted from 1, is the `user_version` that it
/// leads to, so only ever add steps at the end. Each commits together with its
/// version. Foreign keys are off while it runs, so that a table can be rebuilt,
/// and if the database enforces them they are checked before it commits. It fails
/// for the faults that it adds, and not for those that the file already had.
/// For each key value, as many rows may lack a parent as did before the step.
final class Migration {
  /// A step that [run] carries out.
  Migration(Future<void> Function(Transaction tx) run)
    : _run = run,
      _runOutside = null;

  /// A step that is a SQL [script].
  Migration.sql(String script) : this((tx) => tx.executeScript(script));

  /// A step for what no transaction can hold, such as VACUUM, or ATTACH and DETACH.
  ///
  /// Each write of [run] commits by itself, with foreign keys as the database
  /// has them, and the version follows. If the step fails or is cut short, it
  /// runs again at the next open, so it must be safe to repeat. Other isolates
  /// and processes that migrate the file wait for it.
  /// They wait on a temporary file named `NAME-livelite-migration`.
  Migration.outsideTransaction(Future<void> Function(WriteContext db) run)
    : _run = null,
      _runOutside = run;

  final Future<void> Function(Transaction tx)? _run;
  final Future<void> Function(WriteContext db)? _runOutside;
}

/// Brings [database] to the version of the last of [migrations], if there are any.
///
/// One that [isCopy] is private, and is thrown away after a failure.
Future<void> migrate(
  HandleMethods database,
  List<Migration> migrations, {
  required bool isCopy,
}) async {
  if (migrations.isEmpty) return;
  final channel = database.handle.channel;
  final steps = _Steps(database, isShared: !isCopy && !channel.isInMemory);
  var version = await _readVersion(database);
  try {
    while (version != migrations.length) {
      if (version < 0 || version > migrations.length) {
        throw unknownVersion(version, isCopy: isCopy);
      }
      try {
        version = await steps.take(migrations[version], version);
      } on Object catch (error, trace) {
        final isLost = isWeb && steps.lock != null && channel.isDisposed;
        final cause = isLost ? outcomeUnknown : error;
        final failure = _failure(migrations[version], version, cause, isCopy);
        Error.throwWithStackTrace(failure, trace);
      }
    }
  } finally {
    if (steps.lock case final lock?) {
      recoveryOf(channel)?.endingError = null;
      await lock.release();
    }
  }
}

/// Runs migration steps. Each returns the version that the file has afterwards, since
/// another isolate or process may have got there first.
final class _Steps {
  _Steps(this._database, {required this.isShared});

  final HandleMethods _database;

  /// Whether another isolate, process or tab can open the database.
  final bool isShared;

  /// The zone around the steps. A call from a step's own zone would join its transaction.
  final Zone _outside = Zone.current;

  /// The lock is taken at the first step that has no transaction, and kept to the end.
  MigrationLock? lock;

  Future<int> take(Migration step, int from) async {
    if (step._runOutside case final run?) return await _takeOutside(run, from);
    final keys = await _database.select('PRAGMA foreign_keys');
    return await _advance(from, (tx) async {
      await step._run!(tx);
      if (keys.first.at(0) == 0) return;
      await refuseNewKeyFaults(
        tx,
        (body) => _outside.run(() => _database.readTransaction(body)),
      );
    });
  }

  Future<int> _advance(int from, [Future<void> Function(Transaction)? body]) =>
      _database.transact(Operation.beginMigration, (tx) async {
        final current = await _readVersion(tx);
        if (current != from) return current;
        await body?.call(tx);
        await tx.execute('PRAGMA user_version = ${from + 1}');
        return from + 1;
      });

  Future<int> _takeOutside(
    Future<void> Function(WriteContext db) run,
    int from,
  ) async {
    // The version is read in a transaction, so that a handle which cannot write gets no further.
    var current = await _database.transact(.beginMigration, _readVersion);
    if (current != from) return current;
    try {
      if (isShared) {
        final (path, handle) = ((await _files())['main']!, _database.handle);
        lock ??= await MigrationLock.take(path, handle.busyTimeout);
        // In a browser the lock goes with the engine, so the step must not carry on without it.
        recoveryOf(handle.channel)?.endingError = outcomeUnknown;
      }
    } on SqlException {
      // The lock's holder removes its file when it finishes, so the step may be done by now.
      if (await _readVersion(_database) == from) rethrow;
    }
    current = await _readVersion(_database);
    if (current != from) return current;
    final before = await _files();
    try {
      await run(_database);
    } on Object {
      // What the step attached would outlast this handle, and the next try attaches it again.
      for (final name in (await _files()).keys) {
        if (name == 'temp' || before.containsKey(name)) continue;
        await _database.execute('DETACH ?', <Object?>[name]);
      }
      rethrow;
    }
    return await _advance(from);
  }

  /// The path of each of the writer's files, by the name of its schema.
  Future<Map<String, String>> _files() async => <String, String>{
    for (final row in (await _database.execute('PRAGMA database_list')).rows)
      row['name']! as String: row['file']! as String,
  };
}

/// SQLite's ways to refuse VACUUM, some PRAGMAs and DETACH in a transaction.
final RegExp _needsNoTransaction = RegExp(
  '(from within|inside) a transaction|database (?!table ).+ is locked',
);

MigrationException _failure(
  Migration step,
  int from,
  Object cause,
  bool isCopy,
) {
  final advice = step._run == null && !isCopy
      ? ' What the step had committed stays too, and it runs again at the next open.'
      : step._run != null &&
            cause is SqlException &&
            cause.message.contains(_needsNoTransaction)
      ? ' A step is a transaction: use Migration.outsideTransaction for this.'
      : '';
  final outcome = isCopy
      ? ' on the given file, so that was not put in place'
      : ', so the database stays at version $from';
  return MigrationException(
    'Migration ${from + 1} failed$outcome.$advice',
    version: from + 1,
    cause: cause,
  );
}

Future<int> _readVersion(ReadContext context) async =>
    (await context.select('PRAGMA user_version')).first.at(0)! as int;
