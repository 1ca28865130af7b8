import 'dart:io';

import '../../wire/options.dart';

/// [path] as of the current working directory, which may change before a
/// worker gets to it.
String absolutePath(String path) {
  requireFileName(path);
  return File(path).absolute.path;
}
