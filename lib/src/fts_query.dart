/// Turns whatever a person has [typed] into an argument for FTS5's MATCH.
///
/// It finds the rows that hold every word. Nothing is taken as syntax: `OR`,
/// `-` and `"` are text too. With [prefix], the last word may be unfinished.
/// Input without a word finds no rows.
///
/// ```dart
/// db.select('SELECT * FROM search WHERE search MATCH ?', [ftsQuery(typed)]);
/// ```
String ftsQuery(String typed, {bool prefix = true}) {
  final phrases = [
    for (final word in typed.split(_gap))
      if (word.isNotEmpty) '"${word.replaceAll('"', '""')}"',
  ];
  if (phrases.isEmpty) return '""';
  return '${phrases.join(' ')}${prefix ? '*' : ''}';
}

// FTS5 stops reading at U+0000, and half a surrogate pair is no character. Words
// around other punctuation, as in `don't`, are one phrase.
final RegExp _gap = RegExp(r'[\s\x00\ud800-\udfff,;!?，、。；：！？]+', unicode: true);
