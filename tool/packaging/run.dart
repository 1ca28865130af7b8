import 'dart:convert';
import 'dart:io';

import '../native_build/build_failure.dart';

/// What [program] prints. It is a [BuildFailure] if it is missing or fails.
String run(
  String program,
  List<String> arguments, {
  Uri? folder,
  Encoding encoding = utf8,
}) {
  final ProcessResult result;
  try {
    result = Process.runSync(
      program,
      arguments,
      workingDirectory: folder?.toFilePath(),
      stdoutEncoding: encoding,
    );
  } on ProcessException {
    throw BuildFailure('packaging needs `$program` on PATH.');
  }
  if (result.exitCode == 0) return '${result.stdout}';
  throw BuildFailure(
    '`$program ${arguments.join(' ')}` failed:\n${result.stdout}${result.stderr}',
  );
}
