/// What SQLite's date functions read, given a date. Also Dart's years of six
/// digits, and ISO 8601's shorter zones.
final RegExp _format = RegExp(
  r'^(-?\d{4}|[+-]\d{6})-(\d\d)-(\d\d)'
  r'(?:[ T]+(\d\d):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,6})\d*)?)?'
  r' *(?:[Zz]|([+-])(0\d|1[0-4])(?::?([0-5]\d))?)?)? *$',
);

/// Any day of such a year fits in a [DateTime].
const int _farthestYear = 270000;

/// The moment that [text] names, in UTC, or null if it names none.
///
/// [DateTime.parse] would take a time without a zone for a local one, and
/// 30 February for a day in March.
DateTime? parseDateText(String text) {
  final match = _format.firstMatch(text);
  if (match == null) return null;
  int part(int group) => int.parse(match[group] ?? '0');
  final (year, month, day) = (part(1), part(2), part(3));
  if (year.abs() > _farthestYear) return null;
  final date = DateTime.utc(year, month, day);
  final time = Duration(
    hours: part(4),
    minutes: part(5),
    seconds: part(6),
    microseconds: int.parse((match[7] ?? '').padRight(6, '0')),
  );
  // 24:00 is the end of a day.
  if (date.month != month || time > const Duration(days: 1)) return null;
  final offset = Duration(hours: part(9), minutes: part(10));
  return date.add(match[8] == '-' ? time + offset : time - offset);
}
