import 'dart:io';

import '../harness/lane.dart';
import '../livelite/livelite_driver.dart';
import 'child.dart';

/// The files that lanes start from. Each seed is made once in a run, and copied.
final class Seeds {
  final Map<Seed, Directory> _folders = {};

  Future<void> copy(Seed seed, String folder) async {
    final source = _folders[seed] ??= await _make(seed);
    for (final file in source.listSync().whereType<File>()) {
      // Flushed now, or the lane's first checkpoint would pay for the copy.
      file
          .copySync('$folder/${file.uri.pathSegments.last}')
          .openSync(mode: FileMode.append)
        ..flushSync()
        ..closeSync();
    }
  }

  Future<Directory> _make(Seed seed) async {
    final folder = Directory.systemTemp.createTempSync('livelite-seed-');
    try {
      await seed(Stage(const LiveliteDriver(), folder.path));
      return folder;
    } catch (error) {
      folder.deleteSync(recursive: true);
      throw ChildFailure('cannot make its files: $error');
    }
  }

  void delete() {
    for (final folder in _folders.values) {
      folder.deleteSync(recursive: true);
    }
  }
}
