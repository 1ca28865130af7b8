import 'phrases.dart';

/// Turns whatever a person has [typed] into an argument for FTS5's MATCH.
///
/// It finds the rows that hold every word, with or without its apostrophes and
/// hyphens. Nothing is taken as syntax: `OR`, `-` and `"` are text too. With
/// [prefix], a word may be unfinished unless it ends in a sign, as `C#` does.
/// Input without a word finds no rows.
///
/// Before another word, a number and `a`, `I`, `the`, `of`, `and`, `is`, `it`, `in` and
/// `to` count as finished. Signs are not indexed, so `C#` finds C and C++ too. Nor does
/// an index record what stood between two words, so `notebook` finds "note book". To
/// keep such matches rare, the part after an omitted hyphen must mostly be complete:
/// `wif` does not find Wi-Fi yet, and `task` never finds "don't ask". Only the first
/// eight words and the last are matched loosely, if they have at most 32 characters.
///
/// It works with any tokenizer, but asks for phrases, so it needs FTS5's default
/// `detail = full`. `trigram` ignores words under three characters, and FTS4 ignores
/// the prefix. To add to the result, put it in parentheses.
///
/// ```dart
/// db.select('SELECT * FROM search WHERE search MATCH ?', [ftsQuery(typed)]);
/// ```
String ftsQuery(String typed, {bool prefix = true}) {
  final List<Match> found = _word.allMatches(typed).toList();
  final List<_Word> words = [];
  for (final (int index, Match match) in found.indexed) {
    final bool isLast = index == found.length - 1;
    final bool isLoose = isLast || index < _maxLooseWords;
    final Ending ending = !prefix || !isLoose || match[2] != null
        ? Ending.finished
        : (isLast ? Ending.beingTyped : Ending.perhapsCut);
    final String text = match[1]!;
    words.add((
      text: text,
      typed: phraseOf(text, ending),
      others: isLoose ? otherPhrasesOf(text, ending) : const [],
    ));
  }
  if (words.isEmpty) return '""';
  if (words.every((word) => word.others.isEmpty)) return _asTyped(words);

  final List<_Word> long = words.where(_isLong).toList();
  final List<_Word> short = words.where((word) => !_isLong(word)).toList();
  return _all([
    if (short.isNotEmpty)
      _withShortWords(short, long.isEmpty ? null : long.removeAt(0)),
    ...long.map(_anyPhrase),
  ]);
}

/// Further words, but for the last, are searched for only as they were typed.
/// That keeps a pasted page about as cheap as it is to read.
const int _maxLooseWords = 8;

// FTS5 stops reading at U+0000, and half a surrogate pair is no character. Words
// around other punctuation, as in `don't`, are one phrase.
const String _stops = ',;!?，、。；：！？';
final RegExp _word = RegExp(
  '([^\\s\\x00\\ud800-\\udfff$_stops]+)([$_stops])?',
  unicode: true,
);

typedef _Word = ({String text, String typed, List<String> others});

/// Whether every tokenizer finds a token in [word]. `trigram` needs three
/// characters.
bool _isLong(_Word word) => word.text.runes.length >= 3 && hasLetter(word.text);

/// FTS5 ignores a phrase without a token only if it stands right beside another
/// phrase. Joined by AND, it would match nothing. So the [short] words are asked
/// for beside a [long] one first, and then with the other phrases.
String _withShortWords(List<_Word> short, _Word? long) {
  final String asTyped = _asTyped([...short, ?long]);
  final List<String> loose = [
    for (final _Word word in short)
      if (mayHaveToken(word.text)) _anyPhrase(word),
  ];
  if (short.any((word) => word.others.isNotEmpty)) {
    return _any([
      asTyped,
      _all([...loose, if (long != null) _anyPhrase(long)]),
    ]);
  }
  if (long == null || long.others.isEmpty) return asTyped;
  return _any([
    asTyped,
    _all([...loose, _any(long.others)]),
  ]);
}

String _asTyped(List<_Word> words) => words.map((word) => word.typed).join(' ');

String _anyPhrase(_Word word) => _any([word.typed, ...word.others]);

String _any(List<String> queries) => _joined(queries, ' OR ');

String _all(List<String> queries) => _joined(queries, ' AND ');

String _joined(List<String> queries, String operator) =>
    queries.length == 1 ? queries.single : '(${queries.join(operator)})';
