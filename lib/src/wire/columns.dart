import 'dart:convert';
import 'dart:typed_data';

import 'protocol.dart';

/// The columns of a result. Results of one statement share them.
final class Columns {
  Columns._(this._encoded, List<String> names)
    : names = List<String>.unmodifiable(names),
      indexes = <String, int>{
        for (final (index, name) in names.indexed) name: index,
      },
      _spellings = List<String>.filled(names.length + 1, _unseen());

  /// Reads the columns of an encoded result, unless they are those of [known].
  factory Columns.of(Uint8List result, ByteData data, Columns? known) {
    final end = data.getUint32(8, Endian.little);
    final count = data.getUint32(4, Endian.little);
    if (known != null && known._matches(data, count, end)) return known;
    final names = <String>[];
    for (var at = rowsHeaderBytes; names.length < count;) {
      final length = data.getUint32(at, Endian.little);
      at += 4;
      names.add(const Utf8Codec().decoder.convert(result, at, at += length));
    }
    final encoded = result.sublist(rowsHeaderBytes, end);
    return Columns._(Int32List.sublistView(encoded), names);
  }

  /// No columns at all.
  static final Columns none = Columns._(Int32List(0), const <String>[]);

  /// The names in the result's order, repeats included.
  final List<String> names;

  /// The position of the last column of each name.
  final Map<String, int> indexes;

  /// How many cells the app has read since a select last gave it these columns.
  int cellsRead = 0;

  final Int32List _encoded;

  /// For each column, the very object that it was last looked up by. Code reads
  /// rows with the same literals in the same order, so one comparison finds most.
  final List<String> _spellings;

  /// The column that the next look-up tries first. Past the last, [_spellings] has a spare entry.
  int _next = 0;

  bool _matches(ByteData data, int count, int end) {
    if (count != names.length ||
        end != rowsHeaderBytes + _encoded.lengthInBytes) {
      return false;
    }
    for (var word = 0; word < _encoded.length; word++) {
      final at = rowsHeaderBytes + word * 4;
      if (data.getInt32(at, Endian.host) != _encoded[word]) return false;
    }
    return true;
  }

  /// The position of the column called [name], or -1.
  @pragma('vm:prefer-inline')
  @pragma('vm:unsafe:no-bounds-checks')
  int indexOf(Object? name) =>
      identical(_spellings[_next], name) ? _next++ : _search(name);

  /// Whether a column is called [name]. Quick for the one just looked up, as `get` needs.
  @pragma('vm:prefer-inline')
  bool contains(Object? name) =>
      _next > 0 && identical(_spellings[_next - 1], name) ||
      indexes.containsKey(name);

  int _search(Object? name) {
    final spellings = _spellings;
    var index = 0;
    while (index < spellings.length && !identical(spellings[index], name)) {
      index++;
    }
    if (index == spellings.length) {
      index = indexes[name] ?? -1;
      if (index < 0) return index;
      spellings[index] = name! as String;
    }
    _next = index + 1;
    return index;
  }
}

/// A string that no caller has, since it is made anew.
String _unseen() => String.fromCharCodes(const <int>[0, 0]);
