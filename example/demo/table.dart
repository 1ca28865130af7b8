/// Results as tables of text.
library;

import 'dart:math';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import 'text.dart';

const String _gap = '  ';

/// No column is narrowed beyond this, even if the table then does not fit.
const int _narrowest = 12;

/// Where nothing is cut, a longer value sticks out and leaves other rows alone.
const int _widestPadding = 80;

/// A heading, a rule and a line for each of the first [maxRows] of [rows].
///
/// Values are cut only to fit a [maxWidth].
Iterable<String> tableLines(
  ResultSet rows, {
  int? maxWidth,
  int? maxRows,
}) sync* {
  if (rows.columns.isEmpty) return;
  final shown = rows.take(maxRows ?? rows.length);
  final headings = rows.columns.map(printable).toList();
  final widths = headings.map(widthOf).toList();
  final isNumeric = List<bool>.filled(widths.length, shown.isNotEmpty);
  for (final row in shown) {
    for (var column = 0; column < widths.length; column++) {
      final value = row.at(column);
      widths[column] = max(widths[column], widthOf(_cell(value, maxWidth)));
      if (value is! num?) isNumeric[column] = false;
    }
  }
  _fit(widths, isNumeric, maxWidth);

  String line(String Function(int column) textAt) =>
      List<String>.generate(widths.length, (column) {
        final width = widths[column];
        final text = maxWidth == null
            ? textAt(column)
            : clip(textAt(column), width);
        final padding = ' ' * (width - widthOf(text));
        if (isNumeric[column]) return '$padding$text';
        return column == widths.length - 1 ? text : '$text$padding';
      }).join(_gap);

  yield line((column) => headings[column]);
  yield line((column) => '-' * widths[column]);
  for (final row in shown) {
    yield line((column) => _cell(row.at(column), maxWidth));
  }
}

/// Each of [rows] as a paragraph with a line per column, cut to [maxWidth].
Iterable<String> recordLines(ResultSet rows, int maxWidth) sync* {
  final names = rows.columns.map(printable).toList();
  final nameWidth = names.map(widthOf).fold(0, max);
  for (final row in rows) {
    for (final (column, name) in names.indexed) {
      final padding = ' ' * (nameWidth - widthOf(name));
      final value = _cell(row.at(column), maxWidth);
      yield clip('$padding$name$_gap$value', maxWidth);
    }
    yield '';
  }
}

/// Such as `1 row` or `3,503 rows`.
String rowCount(int count) => '${grouped(count)} row${count == 1 ? '' : 's'}';

/// Narrows the widest columns first, and never one of numbers.
void _fit(List<int> widths, List<bool> isNumeric, int? maxWidth) {
  void limitTo(int limit) {
    for (var column = 0; column < widths.length; column++) {
      if (!isNumeric[column]) widths[column] = min(widths[column], limit);
    }
  }

  if (maxWidth == null) return limitTo(_widestPadding);
  int total() => widths.reduce((sum, width) => sum + _gap.length + width);
  for (var limit = max(maxWidth, _narrowest); limit >= _narrowest; limit--) {
    limitTo(limit);
    if (total() <= maxWidth) return;
  }
}

String _cell(Object? value, int? maxWidth) => switch (value) {
  null => 'NULL',
  'NULL' => "'NULL'",
  String() => printable(value),
  Uint8List() => "x'${value.take(maxWidth ?? value.length).map(_hex).join()}'",
  _ => '$value',
};

String _hex(int byte) => byte.toRadixString(16).padLeft(2, '0');
