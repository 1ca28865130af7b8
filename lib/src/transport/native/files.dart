import 'dart:io';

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
