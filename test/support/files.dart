/// Temporary folders and the project's own paths.
library;

import 'dart:io';
import 'dart:isolate';

import 'runner.dart';

/// The folder that holds `pubspec.yaml`, wherever the tests were started from.
final Uri projectRoot = Isolate.resolvePackageUriSync(
  Uri.parse('package:livelite/'),
)!.resolve('..');

/// The absolute form of a path that is [relative] to the project's root.
String projectPath(String relative) =>
    projectRoot.resolve(relative).toFilePath();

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
