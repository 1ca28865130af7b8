/// The phrases that stand for one typed word.
///
/// The spellings here split into tokens differently, so a tokenizer cannot offer
/// them as synonyms. The `fold` tokenizer offers those that can be.
library;

import 'hangul.dart';

/// What may follow the letters of a typed word.
enum Ending {
  /// Nothing follows: the word is whole.
  finished,

  /// Another word follows, as in `hel wor`.
  perhapsCut,

  /// The next key may even change its last character.
  beingTyped,
}

/// A longer word is searched for only as it was typed.
const int _maxLength = 32;

/// Unicode counts these apostrophes as letters, so they stay inside a token.
const String _letterApostrophes = 'ʼʻʹʽʾʿˈꞌ';

// A character that is newer than Dart counts as a letter, as it does in `fold`.
// The Arabic stroke that stretches a word, U+0640, folds to nothing.
const String _letters = r'\p{L}\p{N}\p{Co}\p{Cn}';
final RegExp _letter = _pattern('(?!\\u0640)[$_letters]');
final RegExp _emoji = _pattern(
  r'[\p{Extended_Pictographic}\p{Regional_Indicator}]',
);
final RegExp _endsInLetter = _pattern('[$_letters\\p{M}\\p{Cf}]\$');
final RegExp _apostrophe = _pattern("['’‘‛`´′＇׳՚$_letterApostrophes]");
final RegExp _joiner = _pattern(
  '(?<=[\\p{L}\\p{M}])(?:[-‐‑–]|${_apostrophe.pattern})(?=[\\p{L}\\p{N}])',
);
final RegExp _endsInShortPart = _pattern('[^$_letters\\p{M}\\p{Cf}].{1,2}\$');

/// A number, or a character that is a whole token.
final RegExp _endsInWhole = _pattern(
  r'[\p{N}\p{sc=Hangul}\p{sc=Hiragana}\p{sc=Katakana}]$',
);

/// A word of an alphabet that has hyphens, and the signs around it.
final RegExp _unbroken = _pattern(
  r'^\p{P}*([\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}0-9]+)\p{P}*$',
);
final RegExp _twoDigits = RegExp(r'\d\d');

/// The letters between which Ukrainian can have an apostrophe.
final RegExp _ukrainianPair = RegExp('[бвгджзкмнпрстфхш][яюєї]');

/// What follows the apostrophe in `it's`, `don't` and their kind.
const Set<String> _clitics = {'s', 't', 'd', 'm', 'll', 're', 've'};

/// These words are meant as they stand, and as prefixes would cost the most.
const Set<String> _commonWords = {
  'a', 'i', 'the', 'of', 'and', 'is', 'it', 'in', 'to', //
};

/// No word is split at these: `along` is not `a long`, nor is `sand` the end of `it's and`.
const Set<String> _neverHalves = {'a', 'i', 'the', 'of', 'and', 'is', 's'};

RegExp _pattern(String source) => RegExp(source, unicode: true);

/// Whether [word] has a letter or a digit.
bool hasLetter(String word) => word.contains(_letter);

/// Whether a tokenizer of words can find anything in [word].
bool mayHaveToken(String word) => hasLetter(word) || word.contains(_emoji);

/// [word] as it was typed, in FTS5's syntax.
String phraseOf(String word, Ending ending) =>
    _quoted(word, isPrefix: _isOpen(word, ending));

/// What else an index may hold for [word], in FTS5's syntax.
List<String> otherPhrasesOf(String word, Ending ending) {
  if (word.length > _maxLength || !hasLetter(word)) return const [];
  final bool isOpen = _isOpen(word, ending);
  final Set<String> phrases = {
    if (ending == Ending.beingTyped)
      for (final String next in hangulContinuations(word))
        phraseOf(next, ending),
    if (word.contains(_apostrophe))
      for (final String mark in "'$_letterApostrophes".split(''))
        phraseOf(word.replaceAll(_apostrophe, mark), ending),
    if (word.contains(_joiner))
      _quoted(
        word.replaceAll(_joiner, ''),
        // `I'm` is not the start of `image`.
        isPrefix: isOpen && !word.contains(_endsInShortPart),
      ),
    if (_unbroken.firstMatch(word) case final Match match)
      ..._halved(match[1]!.toLowerCase(), isOpen: isOpen),
  };
  return (phrases..remove(phraseOf(word, ending))).toList();
}

String _quoted(String text, {bool isPrefix = false}) =>
    '"${text.replaceAll('"', '""')}"${isPrefix ? '*' : ''}';

bool _isOpen(String word, Ending ending) => switch (ending) {
  Ending.finished => false,
  Ending.beingTyped => word.contains(_endsInLetter),
  Ending.perhapsCut =>
    word.contains(_endsInLetter) &&
        !word.contains(_endsInWhole) &&
        !word.contains(_endsInShortPart) &&
        !_commonWords.contains(word.toLowerCase()),
};

/// [word] with an apostrophe or a hyphen put in, wherever one may have been left
/// out. An index does not record which sign stood there, or if it was a space.
/// So the second half is a prefix only where the first is seldom a word.
Iterable<String> _halved(String word, {required bool isOpen}) sync* {
  if (_commonWords.contains(word)) return;
  for (int at = 1; at < word.length; at++) {
    final (String head, String tail) = (
      word.substring(0, at),
      word.substring(at),
    );
    final String pair = word.substring(at - 1, at + 1);
    // A single letter of Cyrillic or Greek is mostly a preposition or an article.
    final bool isCommonHead =
        _clitics.contains(head) || at == 1 && head.codeUnitAt(0) > 0x36F;
    final String? clitic = _clitics
        .where((it) => isOpen ? it.startsWith(tail) : it == tail)
        .firstOrNull;
    if (clitic != null && (clitic != 't' || head.endsWith('n'))) {
      yield* _withApostrophe(head, clitic, isPrefix: false);
    } else if (pair.contains(_ukrainianPair)) {
      yield* _withApostrophe(head, tail, isPrefix: isOpen);
    } else if (word.length < 3 ||
        pair.contains(_twoDigits) ||
        _neverHalves.contains(head) ||
        _neverHalves.contains(tail) ||
        // `task` is not `don't ask`, but `tshirt` is `T-shirt`.
        isCommonHead && tail.length < 5) {
      continue;
    } else if (at > 1) {
      yield _quoted('$head $tail');
    } else {
      yield* _withApostrophe(head, tail, isPrefix: isOpen && tail.length >= 3);
    }
  }
}

Iterable<String> _withApostrophe(
  String head,
  String tail, {
  required bool isPrefix,
}) => [
  for (final String mark in ["'", _letterApostrophes[0]])
    _quoted('$head$mark$tail', isPrefix: isPrefix),
];
