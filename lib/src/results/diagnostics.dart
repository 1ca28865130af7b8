/// The state of a database at one moment. Counters start when the process first
/// opens the file.
final class Diagnostics {
  /// Creates a report, as a mock would.
  const Diagnostics({
    required this.sqliteVersion,
    required this.commits,
    required this.liveQueries,
    required this.liveQueryRuns,
    required this.walBytes,
    required this.memoryBytes,
    this.liveQueryPatches = 0,
  });

  /// The version of the SQLite that is compiled in.
  final String sqliteVersion;

  /// Write transactions committed. Writes that share a commit count once.
  final int commits;

  /// Distinct pairs of SQL and parameters that have a listener, and listeners
  /// of watches.
  final int liveQueries;

  /// How often the SQL of a live query has run. A watch's run counts once.
  final int liveQueryRuns;

  /// How many of [liveQueryRuns] were patches, which read only the rows that changed.
  /// A run of a watch is one if it has patched a query, and no other took long.
  final int liveQueryPatches;

  /// The size of the `-wal` file; 0 for an in-memory database.
  final int walBytes;

  /// The page caches of idle connections, and the results that live queries keep.
  final int memoryBytes;

  @override
  String toString() =>
      'Diagnostics(sqliteVersion: $sqliteVersion, commits: $commits, '
      'liveQueries: $liveQueries, liveQueryRuns: $liveQueryRuns, '
      'liveQueryPatches: $liveQueryPatches, '
      'walBytes: $walBytes, memoryBytes: $memoryBytes)';
}
