import 'dart:async';
import 'dart:collection';

/// What takes a turn.
enum TurnKind {
  /// A call of the session that may write.
  write,

  /// A live query, until its first result.
  start,

  /// A select. Nothing waits for it here.
  read,
}

/// Keeps the first result of a live query, which the session does not run, in
/// its place among the session's writes.
final class Turns {
  final List<int> _running = List<int>.filled(TurnKind.values.length, 0);
  final Queue<(TurnKind, Completer<void>)> _waiting = Queue();

  /// Waits for a turn of [kind], or returns null if it has one at once. Either way, call [end] after.
  Future<void>? begin(TurnKind kind) {
    if (_waiting.isEmpty && _tryToRun(kind)) return null;
    final turn = Completer<void>.sync();
    _waiting.add((kind, turn));
    return turn.future;
  }

  /// Ends a turn of [kind].
  void end(TurnKind kind) {
    _running[kind.index]--;
    while (_waiting.isNotEmpty && _tryToRun(_waiting.first.$1)) {
      _waiting.removeFirst().$2.complete();
    }
  }

  bool _tryToRun(TurnKind kind) {
    final isFree = switch (kind) {
      TurnKind.write => _running[TurnKind.start.index] == 0,
      TurnKind.start => _running[TurnKind.write.index] == 0,
      TurnKind.read => true,
    };
    if (isFree) _running[kind.index]++;
    return isFree;
  }
}
