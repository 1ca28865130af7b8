/// How a query is kept live, as `explainStream` reports it.
final class StreamPlan {
  /// Creates a plan, as a mock would.
  const StreamPlan({
    required this.tables,
    this.whyNotPatched,
    this.caveats = const <String>[],
  });

  /// Which writes wake the query, for each table under the name that `changes`
  /// gives it. If every commit does, the only entry is `*`.
  final Map<String, Tracking> tables;

  /// Why some or all writes run it in full, and what to change, in words for people.
  /// Null if it [isPatched].
  final String? whyNotPatched;

  /// For a query that [isPatched]: each table that a patch may have to scan,
  /// and what would mend that, in words for people.
  final List<String> caveats;

  /// Whether ordinary writes to each of its tables are patched in, going by the rows
  /// that they have now. A query that is quick anyway may just run again.
  bool get isPatched => whyNotPatched == null;

  /// A report for people. Its wording may change.
  @override
  String toString() => <String>[
    if (isPatched) 'Patched.' else 'Not patched. $whyNotPatched',
    ...caveats,
    for (final MapEntry(key: table, value: tracking) in tables.entries)
      switch (tracking) {
        Tracking.rows => 'Woken by writes to certain rows of $table.',
        Tracking.columns => 'Woken by writes to certain columns of $table.',
        Tracking.table => 'Woken by any write to $table.',
        Tracking.everyCommit => 'Woken by every commit.',
      },
  ].join('\n');
}

/// Which writes to a table wake a live query, from the fewest to the most.
enum Tracking {
  /// Those to the rows that can meet its conditions.
  rows,

  /// Those to the columns that it reads, in any row, and every insert and delete.
  columns,

  /// Any that changes the table.
  table,

  /// Every commit, whichever table it changes.
  everyCommit,
}
