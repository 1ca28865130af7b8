import '../bridge/reply.dart';
import '../errors.dart';
import 'contexts.dart';

/// One step from a version of the schema to the next.
///
/// A step's place in the list, counted from 1, is the `user_version` that it
/// leads to, so only ever add steps at the end. Each commits together with its
/// version. Foreign keys are off while it runs, so that a table can be rebuilt,
/// and are checked before it commits.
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
  ReadContext database,
  MigrationTransaction transaction,
  List<Migration> migrations,
) async {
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
        await _checkForeignKeys(tx);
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

Future<void> _checkForeignKeys(Transaction tx) async {
  const foreignKeyConstraint = 787;
  final violation = await tx.selectFirst('PRAGMA main.foreign_key_check');
  if (violation == null) return;
  throw SqlException(
    'FOREIGN KEY constraint failed: a row of ${violation['table']} has no '
    'parent in ${violation['parent']}',
    extendedCode: foreignKeyConstraint,
  );
}
