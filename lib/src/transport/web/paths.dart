import '../../wire/options.dart';

/// [path] from the root of the origin's storage, which has no working directory.
String absolutePath(String path) {
  requireFileName(path);
  return path.startsWith('/') ? path : '/$path';
}

/// A name may hold slashes, but there are no folders to create.
Future<void> createFolderOf(String path) async {}
