/// Text as a terminal shows it.
library;

import 'package:livelite/livelite.dart';

/// Controls, line separators, and the marks that reorder or hide in text.
final RegExp _unprintable = RegExp(
  r'[\p{Cc}\u2028-\u202e\u2066-\u2069\ufeff]',
  unicode: true,
);

/// One character as the eye counts them, with its accents and joined emoji.
final RegExp _character = RegExp(
  r'\p{RI}{2}|.(?:[\p{Mn}\p{Me}\p{Emoji_Modifier}]|\u200d\p{Extended_Pictographic})*',
  unicode: true,
  dotAll: true,
);
final RegExp _wide = RegExp(
  r'[\p{Emoji_Presentation}\ufe0f\u1100-\u115f\u2e80-\u303e\u3041-\ua4cf'
  r'\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6'
  r'\u{20000}-\u{3fffd}]',
  unicode: true,
);
final RegExp _invisible = RegExp(r'^[\p{Mn}\p{Me}\p{Cf}]', unicode: true);

/// [text] with escapes for whatever would break a line or steer the terminal.
String printable(String text) => text.replaceAllMapped(
  _unprintable,
  (match) => switch (match[0]!) {
    '\n' => r'\n',
    '\r' => r'\r',
    '\t' => r'\t',
    final other => '\\u{${other.codeUnitAt(0).toRadixString(16)}}',
  },
);

/// The columns that printable [text] takes up.
int widthOf(String text) => text.codeUnits.every((unit) => unit < 0x300)
    ? text.length
    : _characters(text).fold(0, (sum, one) => sum + _characterWidth(one));

/// Printable [text], ending in an ellipsis if it is wider than [width].
String clip(String text, int width) {
  if (widthOf(text) <= width) return text;
  var used = 0;
  final kept = _characters(
    text,
  ).takeWhile((one) => (used += _characterWidth(one)) < width);
  return '${kept.join()}…';
}

Iterable<String> _characters(String text) =>
    _character.allMatches(text).map((match) => match[0]!);

int _characterWidth(String character) {
  if (_invisible.hasMatch(character)) return 0;
  return _wide.hasMatch(character) ? 2 : 1;
}

/// [number] with commas between its thousands.
String grouped(int number) =>
    '$number'.replaceAll(RegExp(r'\B(?=(\d{3})+$)'), ',');

/// What went wrong, with a caret under the token at fault if SQLite names one.
String explain(Object error) => switch (error) {
  SqlException(:final message, :final sql?, :final offset?) =>
    // A no-break space, as pasted from a web page, is not a space to SQLite.
    '${printable(message).replaceAll('\u00a0', r'\u{a0}')}\n'
        '${_pointAt(sql, offset)}',
  DatabaseException(:final message) => printable(message),
  ArgumentError(:final Object? message) =>
    'The query must be one statement that only reads, without parameters.\n'
        '  livelite says: ${printable('$message')}',
  _ => printable('$error'),
};

String _pointAt(String sql, int offset) {
  const reach = 36;
  final earlier = printable(sql.substring(0, offset).split('\n').last).runes;
  final before = earlier.length > reach
      ? '…${String.fromCharCodes(earlier.skip(earlier.length - reach))}'
      : String.fromCharCodes(earlier);
  final after = clip(printable(sql.substring(offset).split('\n').first), reach);
  return '  $before$after\n  ${' ' * widthOf(before)}^';
}
