/// Lints the core as it is built for browsers. See tool/lint.
library;

import 'dart:io';

import 'native_build/build_failure.dart';
import 'native_build/web_module.dart';

Future<void> main() => reportingFailure(() {
  final Uri root = Platform.script.resolve('../');
  final WebToolchain tools = WebToolchain(root, root.resolve('native/target/'));
  return tools.cargo('clippy', ['--', '-D', 'warnings']);
});
