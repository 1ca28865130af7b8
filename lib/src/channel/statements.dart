/// What a tab has to know of SQL in order to recover from the loss of its engine.
///
/// The core cannot be asked: the engine that had the SQL has gone, and a session
/// may go on before there is another. So a doubt here ends in an error, never in a second write.
library;

/// Only these PRAGMAs are set again on a new engine. The others act once, on the file, or on speed alone.
final RegExp _setting = _pattern(
  r'\s*PRAGMA\s+(?:main\s*\.\s*)?(foreign_keys|recursive_triggers|query_only|'
  r'ignore_check_constraints|legacy_alter_table|case_sensitive_like|trusted_schema|'
  r'secure_delete|synchronous|max_page_count|reverse_unordered_selects)\s*[=(]',
);
final RegExp _pragma = _pattern('PRAGMA');
final RegExp _begin = _pattern(r'^\s*(BEGIN|SAVEPOINT)\b');
final RegExp _work = _pattern(r'^\s*(?!PRAGMA\b)\S');
final RegExp _loneSelect = _pattern(r'^\s*SELECT\b[^;]*;?\s*$');
final RegExp _boundary = _pattern(
  r'^\s*(BEGIN|COMMIT|END|ROLLBACK)\b(?![^]*\bTO\b)',
);

/// Matches a comment, a semicolon, or quoted text, which may hide either.
final RegExp _mark = RegExp(
  r"""(--[^\n]*|/\*[^]*?(?:\*/|$))|(;)|'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]""",
);

RegExp _pattern(String source) => RegExp(source, caseSensitive: false);

/// Whether [sql] is surely one SELECT, which can run twice.
bool isLoneSelect(String sql) => _loneSelect.hasMatch(sql);

/// The first word of [sql] if that begins or ends a whole transaction, and the statements after that one.
({String? verb, String rest}) transactionBoundary(String sql) {
  final [first, ...rest] = _statements(sql).toList();
  return (
    verb: _boundary.firstMatch(first)?[1]!.toUpperCase(),
    rest: rest.join(';'),
  );
}

/// The last statement of [sql] for each setting, by the setting's name.
///
/// `foreign_keys` does not outlast a transaction, nor a script that does other work.
/// So it is left out if [sql] ran [inTransaction] or begins one, or if it [isScript]
/// and has more than PRAGMAs.
Map<String, String> findSettings(
  String sql, {
  required bool inTransaction,
  bool isScript = false,
}) {
  if (!_pragma.hasMatch(sql)) return const <String, String>{};
  final settings = <String, String>{};
  var keepsForeignKeys = inTransaction;
  for (final statement in _statements(sql)) {
    keepsForeignKeys |= (isScript ? _work : _begin).hasMatch(statement);
    if (_setting.matchAsPrefix(statement) case final match?) {
      settings[match[1]!.toLowerCase()] = statement;
    }
  }
  if (keepsForeignKeys) settings.remove('foreign_keys');
  return settings;
}

/// The parts of [sql] between its semicolons, without comments.
Iterable<String> _statements(String sql) sync* {
  var (statement, start) = ('', 0);
  for (final mark in _mark.allMatches(sql)) {
    final (isComment, isEnd) = (mark[1] != null, mark[2] != null);
    if (!isComment && !isEnd) continue;
    statement += '${sql.substring(start, mark.start)} ';
    start = mark.end;
    if (isComment) continue;
    yield statement;
    statement = '';
  }
  yield statement + sql.substring(start);
}
