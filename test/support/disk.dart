/// Files on the VM. `browser_storage.dart` has the same names.
library;

import 'dart:io';
import 'dart:typed_data';

import 'files.dart' show projectPath;
import 'runner.dart';

/// A new, empty folder that is deleted when the test ends.
Directory tempFolder() {
  final folder = Directory.systemTemp.createTempSync('livelite_test_');
  addTearDown(() {
    while (folder.existsSync()) {
      try {
        folder.deleteSync(recursive: true);
      } on PathNotFoundException {
        // The engine of a killed isolate was removing its WAL at the same time.
      }
    }
  });
  return folder;
}

/// The path of a file that does not exist yet, in a new [tempFolder].
String tempPath([String name = 'a.db']) => '${tempFolder().path}/$name';

/// The bytes of the file at [path].
Future<Uint8List> readFile(String path) async => File(path).readAsBytesSync();

/// Makes or replaces the file at [path].
Future<void> writeFile(String path, List<int> bytes) async =>
    File(path).writeAsBytesSync(bytes);

/// The length of the file at [path], or null if there is none.
Future<int?> fileLength(String path) async =>
    File(path).existsSync() ? File(path).lengthSync() : null;

/// The sorted names of all files in the folder of [path].
Future<List<String>> namesBeside(String path) async => [
  for (final file in File(path).parent.listSync()) file.uri.pathSegments.last,
]..sort();

/// The text of a file whose path is [relative] to the project's root.
Future<String> projectText(String relative) =>
    File(projectPath(relative)).readAsString();
