/// One run of one statement. It never holds bound values.
final class QueryTrace {
  /// Creates a trace, as a mock would.
  const QueryTrace({
    required this.id,
    required this.sql,
    required this.queued,
    required this.running,
    required this.rows,
    this.causedBy,
    this.isPatch = false,
    this.error,
  });

  /// Unique in the process.
  final int id;

  /// For a live query's re-run, the [id] of the write that caused it, through
  /// any handle in this process. That write's own trace goes to its own handle.
  final int? causedBy;

  /// The statement's text.
  final String sql;

  /// How long it waited for a connection.
  final Duration queued;

  /// How long it ran.
  final Duration running;

  /// The rows that it returned, or for a write those that it affected.
  final int rows;

  /// Whether this run of a live query, or select of a watch, was a patch, which reads
  /// only what has changed. It is false for a full run, and for every other statement.
  /// [rows] counts the whole result either way.
  final bool isPatch;

  /// Why it failed, as a call would throw it. Null if it succeeded.
  final Object? error;

  @override
  String toString() =>
      'QueryTrace($id${causedBy == null ? '' : ', caused by $causedBy'}: '
      '$rows rows ${isPatch ? 'patched ' : ''}in ${running.inMicroseconds} µs, '
      'queued ${queued.inMicroseconds} µs) $sql'
      '${error == null ? '' : '\n  failed: $error'}';
}
