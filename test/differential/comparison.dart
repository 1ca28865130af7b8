/// Finds the first row in which livelite and the shell differ.
library;

import 'dart:convert';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'stock.dart';
import 'workload.dart';

const int _newline = 10;

/// Fails unless the lines of [what] are equal. [note] goes with the failure.
void compareLines(
  String what,
  List<String> ours,
  List<String> stock, {
  required String note,
}) {
  for (var at = 0; at < ours.length || at < stock.length; at++) {
    final (our, its) = (ours.elementAtOrNull(at), stock.elementAtOrNull(at));
    if (our != its) fail('${_difference(what, at, our, its)}\n$note');
  }
}

/// Fails unless every row of every table is as in [answer]. It compares bytes,
/// since making strings of them would take longer than the workload.
Future<void> compareTables(Database db, Answer answer) async {
  for (final MapEntry(key: table, value: sql) in tableQueries.entries) {
    final stock = answer.table(table);
    var (index, start) = (0, 0);
    Never differ(Uint8List? ours) {
      final end = stock.indexOf(_newline, start);
      final its = end < 0 ? null : stock.sublist(start, end);
      fail(_difference('Table $table', index, _text(ours), _text(its)));
    }

    await for (final chunk in db.selectChunks(sql)) {
      for (final row in chunk) {
        final ours = row.at(0)! as Uint8List;
        if (!_isLineAt(stock, start, ours)) differ(ours);
        index++;
        start += ours.length + 1;
      }
    }
    if (start < stock.length) differ(null);
  }
}

bool _isLineAt(Uint8List text, int start, Uint8List line) {
  final end = start + line.length;
  if (end >= text.length || text[end] != _newline) return false;
  for (var at = 0; at < line.length; at++) {
    if (text[start + at] != line[at]) return false;
  }
  return true;
}

String? _text(Uint8List? bytes) =>
    bytes == null ? null : utf8.decode(bytes, allowMalformed: true);

String _difference(String what, int index, String? ours, String? stock) {
  String shown(String? line) => switch (line) {
    null => 'nothing',
    String(length: > 300) => '${line.substring(0, 300)}…',
    _ => line,
  };
  return '$what differs at row ${index + 1}.\n'
      '  livelite: ${shown(ours)}\n'
      '  sqlite3:  ${shown(stock)}';
}
