import 'dart:io';

import '../../wire/options.dart';

/// [path] as of the current working directory, which may change before a
/// worker gets to it.
String absolutePath(String path) {
  requireFileName(path);
  return File(path).absolute.path;
}

/// Creates the folder that is to hold the file at [path], and those above it.
///
/// A failure is left for `Database.open` to report.
Future<void> createFolderOf(String path) async {
  try {
    await File(path).parent.create(recursive: true);
  } on FileSystemException {
    // The folder is still missing, which is what opening will say.
  }
}
