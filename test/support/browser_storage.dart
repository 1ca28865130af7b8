/// Files in a browser, by `test/web/static/storage.js`. `disk.dart` has the same names.
library;

import 'dart:io';
import 'dart:js_interop';
import 'dart:math';
import 'dart:typed_data';

import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import 'files.dart' show noFolders;
import 'runner.dart';

@JS('storage.names')
external JSPromise<JSArray<JSString>> _names();

@JS('storage.read')
external JSPromise<JSUint8Array> _read(String path);

@JS('storage.length')
external JSPromise<JSNumber?> _length(String path);

@JS('storage.write')
external JSPromise _write(String path, JSUint8Array bytes);

@JS('fetchText')
external JSPromise<JSString> _fetchText(String path);

/// Skips the test.
Directory tempFolder() => skipTest(noFolders);

/// A name that no file has. All that start alike are deleted when the test ends.
String tempPath([String name = 'a.db']) {
  final folder = '/${Random().nextInt(1 << 30)}/';
  addTearDown(() async {
    for (final name in await namesBeside(folder)) {
      // As natively, it may still be open or attached.
      await Database.delete('$folder$name').catchError((_) {});
    }
  });
  return '$folder$name';
}

/// The bytes of the file at [path].
Future<Uint8List> readFile(String path) async =>
    Uint8List.fromList((await _read(path).toDart).toDart);

/// Makes or replaces the file at [path]. Open databases move to a new engine.
Future<void> writeFile(String path, List<int> bytes) async {
  await _write(path, Uint8List.fromList(bytes).toJS).toDart;
  // By its answer, they have all heard of that.
  await fileExists(path);
}

/// The length of the file at [path], or null if there is none.
Future<int?> fileLength(String path) async =>
    (await _length(path).toDart)?.toDartInt;

/// The sorted names of all files in the folder of [path].
Future<List<String>> namesBeside(String path) async {
  final folder = path.substring(0, path.lastIndexOf('/') + 1);
  return [
    for (final name in (await _names().toDart).toDart)
      if (name.toDart.startsWith(folder)) name.toDart.substring(folder.length),
  ]..sort();
}

/// The text of a fixture whose path is [relative] to the project's root.
Future<String> projectText(String relative) async =>
    (await _fetchText(relative).toDart).toDart;
