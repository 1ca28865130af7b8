import 'package:livelite/livelite.dart';

/// A database that runs nothing, and writes down each write as SQL for the
/// `sqlite3` shell. It has no reads, and its parameters are `:name`s.
final class ShellScript implements Database, Transaction {
  /// The script so far.
  final StringBuffer text = StringBuffer();

  static final _name = RegExp(r':(\w+)');

  /// Adds [sql], with literals in place of its [parameters].
  void add(String sql, [Object parameters = const <String, Object?>{}]) {
    final values = parameters as Map<String, Object?>;
    text
      ..write(sql.replaceAllMapped(_name, (name) => _literal(values, name[1]!)))
      ..writeln(';');
  }

  static String _literal(Map<String, Object?> values, String name) =>
      switch (values[name]) {
        final String text => "'${text.replaceAll("'", "''")}'",
        final int number => '$number',
        null when values.containsKey(name) => 'NULL',
        _ => throw ArgumentError('There is no literal for :$name.'),
      };

  @override
  Future<WriteResult> execute(
    String sql, [
    Object parameters = const <String, Object?>{},
  ]) async {
    add(sql, parameters);
    return WriteResult(affectedRows: 0, rows: _Unread());
  }

  @override
  Future<int> executeBatch(String sql, Iterable<Object> parameterSets) async {
    for (final parameters in parameterSets) {
      add(sql, parameters);
    }
    return 0;
  }

  @override
  Future<T> transaction<T>(Future<T> Function(Transaction tx) body) async {
    add('BEGIN');
    final result = await body(this);
    add('COMMIT');
    return result;
  }

  @override
  dynamic noSuchMethod(Invocation invocation) => super.noSuchMethod(invocation);
}

final class _Unread implements ResultSet {
  @override
  dynamic noSuchMethod(Invocation invocation) => super.noSuchMethod(invocation);
}
