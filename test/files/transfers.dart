/// Files and blobs as streams, for the tests that move them.
library;

import 'dart:math';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'helpers.dart';

/// More than one part of an upload, and no whole number of chunks.
const int large = 600001;

/// [length] bytes, the same for each [seed].
Uint8List noise(int length, [int seed = 1]) {
  final (random, bytes) = (Random(seed), Uint8List(length));
  for (var i = 0; i < length; i++) {
    bytes[i] = random.nextInt(256);
  }
  return bytes;
}

/// [bytes] in chunks of an odd size.
Stream<List<int>> chunked(Uint8List bytes, [int size = 70001]) async* {
  for (var at = 0; at < bytes.length; at += size) {
    yield Uint8List.sublistView(bytes, at, min(at + size, bytes.length));
  }
}

/// Half of [bytes], and then a [FormatException].
Stream<List<int>> failingHalfway(Uint8List bytes) async* {
  yield bytes.sublist(0, bytes.length ~/ 2);
  throw const FormatException('the download broke');
}

/// Half of [bytes], and the rest once [meanwhile] is done.
Stream<List<int>> pausingHalfway(
  Uint8List bytes,
  Future<void> Function() meanwhile,
) async* {
  yield bytes.sublist(0, bytes.length ~/ 2);
  await meanwhile();
  yield bytes.sublist(bytes.length ~/ 2);
}

/// All of [chunks].
Future<Uint8List> gather(Stream<List<int>> chunks) async {
  final builder = BytesBuilder();
  await chunks.forEach(builder.add);
  return builder.takeBytes();
}

/// Matches just these [bytes], sooner than `equals` would.
Matcher isBytes(List<int> bytes) => predicate<List<int>>((actual) {
  if (actual.length != bytes.length) return false;
  for (var i = 0; i < bytes.length; i++) {
    if (actual[i] != bytes[i]) return false;
  }
  return true;
}, 'the ${bytes.length} bytes that were given');

/// The bytes of a closed database on which [script] has run.
Future<Uint8List> fileOf(
  String script, {
  Encryption? encryption,
  List<String> setup = const [],
  String? locale,
}) async {
  final path = tempPath();
  final db = await Database.open(
    path,
    encryption: encryption,
    setup: setup,
    locale: locale,
  );
  await db.executeScript(script);
  await db.close();
  return readFile(path);
}

/// Makes `t`, with so many [rows], and an index.
String filled(int rows) =>
    'CREATE TABLE t(v); CREATE INDEX by_end ON t(substr(v, -9)); ${fill(rows)}';

/// The path of a new file that holds [bytes].
Future<String> saved(List<int> bytes) async {
  final path = tempPath();
  await writeFile(path, bytes);
  return path;
}

/// Files that neither `restore` nor `seed` may take, with what the error says.
Map<String, (Uint8List, String)> spoilt(
  Uint8List sound, {
  required bool isPlain,
}) {
  final (damaged, foreign) = ('damaged or truncated', 'not a database');
  final end = sound.length;
  return {
    'empty': (Uint8List(0), foreign),
    'one byte': (sound.sublist(0, 1), foreign),
    'noise': (noise(end), foreign),
    'cut at a page': (sound.sublist(0, end - 8192), damaged),
    'cut in the last page': (sound.sublist(0, end - 3), damaged),
    'a page of zeros': (
      Uint8List.fromList(sound)..fillRange(end - 8192, end - 4096, 0),
      damaged,
    ),
    // Only a page's tag can tell this from an index that another SQLite built.
    if (!isPlain)
      'one bit': (Uint8List.fromList(sound)..[end - 4996] ^= 1, damaged),
  };
}

/// Gives a function that lists the temporary files which this process has opened
/// since, by paths that can be read. It finds them only on Linux.
List<String> Function() watchTemporaryFiles() {
  Map<String, String> current() => withoutLinux == null ? openFiles() : {};
  final known = current().values.toSet();
  return () => [
    for (final MapEntry(key: path, value: target) in current().entries)
      if (target.endsWith('(deleted)') && !known.contains(target)) path,
  ];
}

/// One of each format, with no stretching where the format allows.
final Map<String, Encryption?> everyFormat = {
  ...formats,
  ...saltedKeys,
  'sqlCipher3': Encryption.sqlCipher3(passphrase),
};
