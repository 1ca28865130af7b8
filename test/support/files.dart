/// Temporary files, and the project's own paths.
library;

import 'dart:isolate';

import 'disk.dart' if (dart.library.js_interop) 'browser_storage.dart';
import 'runner.dart';

export 'disk.dart' if (dart.library.js_interop) 'browser_storage.dart';

/// The folder that holds `pubspec.yaml`, wherever the tests were started from.
final Uri projectRoot = Isolate.resolvePackageUriSync(
  Uri.parse('package:livelite/'),
)!.resolve('..');

/// Why a test of folders or links is skipped there.
const String noFolders = 'names in a browser have no folders or links';

/// Copies the file at [from] to [to].
Future<void> copyFile(String from, String to) async =>
    writeFile(to, await readFile(from));

/// The absolute form of a path that is [relative] to the project's root.
String projectPath(String relative) {
  skipInBrowser("a page cannot read the project's files");
  return projectRoot.resolve(relative).toFilePath();
}
