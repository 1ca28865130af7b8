import '../results/results.dart';
import 'channel_database.dart';
import 'contexts.dart';
import 'database.dart';

/// Live queries beyond [Database.stream].
///
/// These need the engine: on a mock or a fake they throw an [UnsupportedError].
extension LiveQueries on Database {
  /// The value of [read], and then each new one. All its reads show the same
  /// commit, be they on `snapshot` or on this database.
  ///
  /// [read] runs again when a commit can have changed a query of its last run,
  /// and its value is emitted only if some query's result differs. What it
  /// throws is an error event. Otherwise this keeps the promises of [stream].
  ///
  /// Each listener has runs of its own. On a cancel or a close, a run under way
  /// is abandoned: its queries on `snapshot` stop, and never complete.
  /// Those on this database do finish.
  ///
  /// Reads through any handle on the file are followed, `readTransaction` too. Writes,
  /// a `transaction`, `stream(…).first` and calls in `outsideTransaction` are not.
  Stream<T> watch<T>(Future<T> Function(ReadContext snapshot) read) =>
      _engine('watch').startWatch(read);

  /// As [stream], with each result as a read-only list of objects.
  ///
  /// [map] is any closure. It runs on the caller, once for a row, when its element
  /// is first read. What it throws reaches that reader, and the next read tries
  /// again. A row whose values are unchanged keeps its object from one emission
  /// to the next, wherever it moves.
  ///
  /// Equal rows have an object each, and so has each listener. If the columns change,
  /// all objects are new. Copy the values out of the row, since an object that holds a
  /// [ResultRow] keeps its whole result in memory.
  Stream<List<T>> streamMapped<T>(
    String sql,
    Object parameters,
    T Function(ResultRow row) map,
  ) => _engine('streamMapped').startMapped(sql, parameters, map);

  /// Completes once every listener of this handle that is not paused has been
  /// given all commits that were made before the call.
  ///
  /// Await a write first, or it may commit later. This includes a [refresh].
  /// It is a [StateError] in the function of a [watch], which it would wait for.
  ///
  /// It covers `changes` too, and an error event counts as given. It waits for a write
  /// that is running, but not for later ones. In a transaction's body it leaves out the
  /// streams that have to wait for that transaction.
  Future<void> settled() => _engine('settled').settleListeners();

  /// How [stream] would keep this query live: whether writes are patched in, and
  /// which writes wake it.
  ///
  /// The answer goes by the query's shape and the indexes, whatever the size of
  /// the tables. This runs the query once, like [select], and starts no stream.
  ///
  /// In a transaction's body it sees that transaction's tables and indexes. It fails
  /// as the stream would, and does not count in `liveQueryRuns`.
  Future<StreamPlan> explainStream(
    String sql, [
    Object parameters = const <Object?>[],
  ]) => _engine('explainStream').readStreamPlan(sql, parameters);

  ChannelDatabase _engine(String method) => ChannelDatabase.of(this, method);
}
