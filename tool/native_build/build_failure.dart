import 'dart:io';

/// A build that cannot go on, with a [message] that tells a person what to do.
final class BuildFailure implements Exception {
  const BuildFailure(this.message);

  /// The build for [target] lacks [what], and [command] installs it.
  const BuildFailure.missing(String target, String what, String command)
    : message = 'building for $target needs $what. Run:\n\n  $command\n';

  final String message;

  @override
  String toString() => 'livelite: $message';
}

/// Runs a [program], ending it on a [BuildFailure]'s message and no stack trace.
Future<void> reportingFailure(Future<void> Function() program) async {
  try {
    await program();
  } on BuildFailure catch (failure) {
    stderr.writeln(failure);
    exitCode = 1;
  }
}
