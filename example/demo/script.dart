/// Reads SQL scripts as editors and shells save them.
library;

import 'dart:convert';
import 'dart:typed_data';

/// A script that cannot be read or run.
final class ScriptException implements Exception {
  /// Creates an exception that says [message].
  const ScriptException(this.message);

  /// What went wrong, and where.
  final String message;
}

/// The text of the script [name], which is in UTF-8 or UTF-16.
///
/// Older encodings cannot be told apart, so they are refused and not guessed.
String decodeScript(String name, Uint8List bytes) {
  final text = switch (bytes) {
    [0xff, 0xfe, 0, 0, ...] || [0, 0, ...] => throw _unreadable(name),
    [0xff, 0xfe, ...] || [_, 0, ...] => _utf16(name, bytes, Endian.little),
    [0xfe, 0xff, ...] || [0, _, ...] => _utf16(name, bytes, Endian.big),
    _ => _utf8(name, bytes),
  };
  // Old Mac tools end lines with CR alone, and DOS tools end files with Ctrl-Z.
  final lines = text.contains('\n') ? text : text.replaceAll('\r', '\n');
  return lines.endsWith('\x1a') ? lines.substring(0, lines.length - 1) : lines;
}

String _utf8(String name, Uint8List bytes) {
  try {
    return utf8.decode(bytes);
  } on FormatException catch (error) {
    final before = bytes.take(error.offset ?? 0);
    final line = 1 + before.where((byte) => byte == 0x0a).length;
    throw _unreadable('$name: line $line');
  }
}

String _utf16(String name, Uint8List bytes, Endian endian) {
  if (bytes.length.isOdd) throw _unreadable(name);
  final data = ByteData.sublistView(bytes);
  final units = Uint16List(bytes.length ~/ 2);
  for (var index = 0; index < units.length; index++) {
    units[index] = data.getUint16(index * 2, endian);
  }
  return String.fromCharCodes(units, units.first == 0xfeff ? 1 : 0);
}

ScriptException _unreadable(String place) => ScriptException(
  '$place is neither UTF-8 nor UTF-16. Save the script as UTF-8.',
);
