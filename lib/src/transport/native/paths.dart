import 'dart:io';

import '../../wire/options.dart';

/// [path] as of the current working directory, which may change before a
/// worker gets to it.
String absolutePath(String path) {
  if (path.isEmpty || path == inMemoryPath || path.contains('\u0000')) {
    throw ArgumentError.value(path, 'path', 'Must name a file');
  }
  return File(path).absolute.path;
}
