/// A build that cannot go on, with a [message] that tells a person what to do.
final class BuildFailure implements Exception {
  const BuildFailure(this.message);

  final String message;

  @override
  String toString() => 'livelite: $message';
}
