import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import 'dice.dart';

/// What a query gave: rows or an error.
final class Outcome {
  /// A result.
  Outcome.of(ResultSet this._rows) : _error = null, _parts = null;

  /// A failure.
  Outcome.ofError(Object error)
    : _rows = null,
      _parts = null,
      _error = 'error: ${error is SqlException ? error.message : error}';

  /// What the queries of a watch gave.
  Outcome.all(List<Outcome> this._parts) : _rows = null, _error = null;

  final ResultSet? _rows;
  final String? _error;
  final List<Outcome>? _parts;

  /// How many rows it has.
  int get length => _rows?.length ?? 0;

  /// Whether [other] is the same, cell for cell and in order.
  bool matches(Outcome? other) {
    if (identical(this, other)) return true;
    if ((_parts, other?._parts) case (final a?, final b?)) {
      return a.length == b.length &&
          a.indexed.every((it) => it.$2.matches(b[it.$1]));
    }
    if ((_rows, other?._rows) case (final a?, final b?)) {
      return '${a.columns}' == '${b.columns}' && firstDifference(a, b) == null;
    }
    return _error != null && _error == other?._error;
  }

  /// Its rows from where they part from those of [other].
  String beside(Outcome? other) => switch ((_rows, other?._rows)) {
    (final a?, final b?) when a.columns.length == b.columns.length => _from(
      firstDifference(a, b) ?? 0,
    ),
    _ when _parts != null => [
      for (final (at, part) in _parts.indexed)
        part.beside(other?._parts?.elementAtOrNull(at)),
    ].join('\n      and '),
    _ => '$this',
  };

  @override
  String toString() => _from(0);

  String _from(int start) {
    if (_rows == null) return _error ?? _parts!.join('\n      and ');
    final shown = _rows
        .skip(start)
        .take(12)
        .map((row) => showRow(row, _rows.columns.length))
        .join(' | ');
    return '${_rows.length} of ${_rows.columns}, from $start: $shown';
  }
}

/// The cells of [row], as literals. Its `length` would count a repeated name once.
String showRow(ResultRow row, int width) =>
    Iterable.generate(width, (at) => _cell(row, at)).map(literal).join(', ');

/// The index of the first row that differs, or that only one list has.
int? firstDifference(List<ResultRow> a, ResultSet b) {
  final width = b.columns.length;
  for (var index = 0; index < a.length; index++) {
    if (index == b.length) return index;
    final (one, other) = (a[index], b[index]);
    for (var column = 0; column < width; column++) {
      if (!_isSame(_cell(one, column), _cell(other, column))) return index;
    }
  }
  return a.length == b.length ? null : a.length;
}

/// dart2js cannot read the widest integers, so there they all count as one.
Object? _cell(ResultRow row, int column) {
  try {
    return row.at(column);
  } on SqlException catch (error) {
    return error.message;
  }
}

bool _isSame(Object? a, Object? b) => switch (a) {
  int() => b is int && a == b,
  // Unlike ==, this tells 0.0 from -0.0.
  double() => b is double && a.compareTo(b) == 0,
  Uint8List() => literal(a) == literal(b),
  _ => a == b,
};

/// Applies [changes] to [rows], and throws unless that gives [result].
void applyChanges(
  List<RowChange> changes,
  List<ResultRow> rows,
  ResultSet result,
) {
  for (final change in changes) {
    final row = change.row;
    switch (change) {
      case RowInserted(:final index):
        rows.insert(index, row);
      case RowUpdated(:final index):
        rows[index] = row;
      case RowMoved(:final from, :final to):
        rows.insert(to, rows.removeAt(from));
      case RowRemoved(:final index):
        rows.removeAt(index);
    }
  }
  if (firstDifference(rows, result) case final index?) {
    final given = rows.skip(index).take(3);
    throw StateError('From row $index, the changes wrongly give $given.');
  }
  if (rows.isNotEmpty && '${rows.last.keys}' != '${result.last.keys}') {
    throw StateError('The changes leave rows with the old columns.');
  }
}
