/// A Markdown table under a heading.
///
/// Leaves out the columns that are empty, and the table if all of them are.
/// A column of figures is aligned to the right.
String? table(String heading, List<String> header, List<List<String>> rows) {
  if (rows.isEmpty) return null;
  String cell(List<String> row, int column) =>
      row.elementAtOrNull(column) ?? '';
  final columns = [
    for (var column = 0; column < header.length; column++)
      if (rows.any((row) => cell(row, column).isNotEmpty)) column,
  ];
  final figure = RegExp(r'^[\d.,]+(x| [nµm]?s$| [KM]B$)');
  String rule(int column) =>
      rows.any((row) => figure.hasMatch(cell(row, column))) ? '---:' : '---';
  String line(List<String> row) =>
      '| ${columns.map((column) => cell(row, column)).join(' | ')} |';
  return [
    '### $heading\n',
    line(header),
    '|${columns.map(rule).join('|')}|',
    ...rows.map(line),
    '',
  ].join('\n');
}
