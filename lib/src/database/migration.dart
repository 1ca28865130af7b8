import 'dart:async';

import '../channel/channel.dart';
import '../errors.dart';
import '../wire/wire.dart';
import 'contexts.dart';
import 'database.dart';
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

/// Runs a body in a transaction that has foreign keys off.
typedef MigrationTransaction =
    Future<int> Function(Future<int> Function(Transaction tx) body);

/// Brings [database] to the version of the last of [migrations].
///
/// [lockTimeout] is how long to wait for a step that another process runs outside
/// a transaction. It is null where nobody else can open the database. One that
/// [isCopy] is thrown away after a failure. In a browser, the lock for such a step
/// goes with the engine, so the database's [channel] then ends too.
Future<void> migrate(
  Database database,
  MigrationTransaction transaction,
  List<Migration> migrations, {
  Duration? lockTimeout,
  bool isCopy = false,
  Channel? channel,
}) async {
  final steps = _Steps(database, transaction, lockTimeout, channel);
  var version = await _readVersion(database);
  try {
    while (version != migrations.length) {
      if (version < 0 || version > migrations.length) {
        throw unknownVersion(version, isCopy: isCopy);
      }
      try {
        version = await steps.take(migrations[version], version);
      } on Object catch (error, trace) {
        final isLost = steps.lock != null && (channel?.isDisposed ?? false);
        final cause = isLost ? outcomeUnknown : error;
        final failure = _failure(migrations[version], version, cause, isCopy);
        Error.throwWithStackTrace(failure, trace);
      }
    }
  } finally {
    channel?.endWithEngine(null);
    await steps.lock?.release();
  }
}

/// Takes steps. Each gives the version that the file has afterwards, since
/// another isolate or process may have got there first.
final class _Steps {
  _Steps(this._database, this._transaction, this._lockTimeout, this._channel);

  final Database _database;
  final MigrationTransaction _transaction;
  final Duration? _lockTimeout;
  final Channel? _channel;

  /// Calls from a step's own zone would join its transaction.
  final Zone _outside = Zone.current;

  /// Held from the first step that has no transaction.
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
      _transaction((tx) async {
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
    // In a transaction, so that a handle which cannot write gets no further.
    var current = await _transaction(_readVersion);
    if (current != from) return current;
    try {
      if (_lockTimeout case final timeout?) {
        lock ??= await MigrationLock.take((await _files())['main']!, timeout);
        _channel?.endWithEngine(outcomeUnknown);
      }
    } on SqlException {
      // The process that held it removes its file, once it has finished.
      if (await _readVersion(_database) == from) rethrow;
    }
    current = await _readVersion(_database);
    if (current != from) return current;
    final before = await _files();
    try {
      await run(_database);
    } on Object {
      // Another handle may keep the writer, and the next try will attach them again.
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
