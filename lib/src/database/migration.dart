import 'dart:async';

import '../errors.dart';
import '../wire/wire.dart';
import 'contexts.dart';
import 'database.dart';
import 'key_check.dart';

/// One step from a version of the schema to the next.
///
/// A step's place in the list, counted from 1, is the `user_version` that it
/// leads to, so only ever add steps at the end. Each commits together with its
/// version. Foreign keys are off while it runs, so that a table can be rebuilt,
/// and are checked before it commits. It fails for the faults that it adds, and
/// not for those that the file already had.
final class Migration {
  /// A step that [run] carries out.
  Migration(Future<void> Function(Transaction tx) run) : _run = run;

  /// A step that is a SQL [script].
  Migration.sql(String script) : _run = ((tx) => tx.executeScript(script));

  final Future<void> Function(Transaction tx) _run;
}

/// Runs a body in a transaction that has foreign keys off.
typedef MigrationTransaction =
    Future<int> Function(Future<int> Function(Transaction tx) body);

/// Brings [database] to the version of the last of [migrations].
Future<void> migrate(
  Database database,
  MigrationTransaction transaction,
  List<Migration> migrations,
) async {
  // Calls from a step's own zone would join its transaction.
  final outside = Zone.current;
  Future<void> readCommitted(Future<void> Function(ReadContext) body) =>
      outside.run(() => database.readTransaction(body));

  var version = await _readVersion(database);
  while (version != migrations.length) {
    if (version < 0 || version > migrations.length) {
      throw unknownVersion(version);
    }
    final expected = version;
    try {
      version = await transaction((tx) async {
        // Another isolate or process may have got the lock first.
        final current = await _readVersion(tx);
        if (current != expected) return current;
        await migrations[current]._run(tx);
        await refuseNewKeyFaults(tx, readCommitted);
        await tx.execute('PRAGMA user_version = ${current + 1}');
        return current + 1;
      });
    } on Object catch (error, trace) {
      final failure = MigrationException(
        'Migration ${expected + 1} failed, so the database stays at version '
        '$expected.',
        version: expected + 1,
        cause: error,
      );
      Error.throwWithStackTrace(failure, trace);
    }
  }
}

Future<int> _readVersion(ReadContext context) async =>
    (await context.select('PRAGMA user_version')).first.at(0)! as int;
