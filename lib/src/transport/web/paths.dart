import '../../wire/options.dart';

/// [path] from the root of the origin's storage, which has no working directory.
String absolutePath(String path) {
  requireFileName(path);
  return path.startsWith('/') ? path : '/$path';
}

/// Does nothing: a name in a browser may hold slashes, but there are no folders.
Future<void> createFolderOf(String path) async {}
