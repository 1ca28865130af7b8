import '../errors.dart';
import 'protocol.dart';

/// The error for an allocation that failed on this side.
const SqlException outOfMemory = SqlException(
  'out of memory',
  extendedCode: ResultCode.noMemory,
);

/// On the web, the error for a write whose engine has gone.
const SqlException outcomeUnknown = SqlException(
  'The tab that ran the database went away during this call, so its outcome is '
  'unknown. It may or may not have committed.',
  extendedCode: ResultCode.outcomeUnknown,
);

/// On the web, the error for lost work that cannot have changed anything.
const SqlException workLost = SqlException(
  'The tab that ran the database went away, which ended this read, transfer or '
  'transaction. It changed nothing, so try again.',
  extendedCode: ResultCode.workLost,
);

/// On the web, the error for work that has been started again too often.
const SqlException keepsCrashing = SqlException(
  'The database was lost again and again while this ran, so it may be what '
  'crashes the worker or exhausts its memory.',
  extendedCode: ResultCode.ioError,
);

/// What ends a handle that has outlived its engine, and finds a new file at its path.
const SqlException fileReplaced = SqlException(
  'The database was deleted while this tab had it open, and another has its '
  'name now. Open it again.',
  extendedCode: ResultCode.cannotOpen,
);

/// The error for a file whose [version] is not among the app's migrations.
MigrationException unknownVersion(
  int version, {
  bool isCopy = false,
}) => MigrationException(
  'The ${isCopy ? 'given file' : 'database'} is at version $version, which this app has no migration for. '
  'A newer release of the app may have written it.',
  version: version,
);

/// [error] as the fault of set [number] of a batch. Its message stays, since apps compare it.
SqlException inParameterSet(SqlException error, int number) => SqlException(
  error.message,
  extendedCode: error.extendedCode,
  sql: error.sql,
  offset: error.offset,
  parameterSet: number,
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
