/// What a workload is made of. `stock.dart` and `player.dart` each run all kinds.
library;

/// Where the steps of a workload run.
enum Setting {
  /// Each commits by itself.
  alone,

  /// Several share a transaction.
  transactions,

  /// Several share a savepoint, inside a transaction.
  savepoints,

  /// Several share a migration, in which foreign keys are off.
  migrations,
}

/// A statement with the values for its `?`s.
typedef Call = (String sql, List<Object?> values);

/// How a failure stands among the lines that a step gives.
String errorLine(int primaryCode) => 'error $primaryCode';

/// Whether [line] is an [errorLine].
bool isErrorLine(String line) => line.startsWith('error ');

/// One thing that an app does. It gives lines of text, on which livelite and
/// the shell must agree. The workload goes on after a step that fails.
sealed class Step {
  Step(this.name, {this.fails = false});

  /// Says what it is for.
  final String name;

  /// Whether it is written to give an error.
  final bool fails;
}

/// An `execute`. It gives the number of rows affected.
final class Statement extends Step {
  Statement(super.name, this.sql, {super.fails});

  final String sql;
}

/// An `executeScript`.
final class Script extends Step {
  Script(super.name, this.sql, {super.fails});

  final String sql;
}

/// A `selectChunks` of one column. It gives the rows.
final class Query extends Step {
  Query(super.name, this.sql);

  final String sql;
}

/// An `executeBatch`. It gives the number of rows affected.
final class Batch extends Step {
  Batch(super.name, this.sql, this.sets, {super.fails});

  final String sql;
  final List<List<Object?>> sets;
}

/// Many an `execute`, none of which waits for the last. It gives a line for each.
final class Burst extends Step {
  Burst(super.name, this.calls, {super.fails});

  final List<Call> calls;
}

/// A transaction, a migration, or inside either a savepoint. It fails if its
/// commit does.
final class Block extends Step {
  Block(super.name, this.steps, {this.rollsBack = false, super.fails});

  final List<Step> steps;
  final bool rollsBack;
}

/// Steps during which a snapshot stays open, so that the WAL cannot be reused.
final class BesideSnapshot extends Step {
  BesideSnapshot(super.name, this.steps);

  final List<Step> steps;
}

/// A `checkpoint`, which empties the WAL.
final class Checkpoint extends Step {
  Checkpoint() : super('checkpoint');
}

/// [steps] and those within them, in the order in which they start.
Iterable<Step> flatten(List<Step> steps) sync* {
  for (final step in steps) {
    yield step;
    if (step case Block(:final steps) || BesideSnapshot(:final steps)) {
      yield* flatten(steps);
    }
  }
}
