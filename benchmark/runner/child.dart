import 'dart:async';
import 'dart:convert';
import 'dart:io';

/// A program that failed, or gave no answer.
final class ChildFailure implements Exception {
  const ChildFailure(this.message);

  final String message;
}

const Duration _timeLimit = Duration(seconds: 90);

/// Runs [command], and returns the JSON object on its last line of output.
Future<Map<String, Object?>> ask(
  List<String> command, {
  Map<String, String> environment = const {},
}) async {
  final Process process;
  try {
    process = await Process.start(
      command.first,
      command.sublist(1),
      environment: environment,
    );
  } on ProcessException catch (error) {
    throw ChildFailure('cannot run ${command.first}: ${error.message}');
  }
  final limit = Timer(_timeLimit, () => process.kill(ProcessSignal.sigkill));
  final (output, errors, code) = await (
    utf8.decodeStream(process.stdout),
    utf8.decodeStream(process.stderr),
    process.exitCode,
  ).wait;
  final isLate = !limit.isActive;
  limit.cancel();
  if (isLate) throw ChildFailure('no answer in ${_timeLimit.inSeconds} s');
  if (code != 0) throw ChildFailure('exit code $code\n${errors.trim()}');
  final lastLine = output.trim().split('\n').last;
  if (!lastLine.startsWith('{')) {
    throw ChildFailure('${command.first} ended without a result');
  }
  return jsonDecode(lastLine) as Map<String, Object?>;
}
