import 'dart:async';
import 'dart:collection';

/// What takes a turn.
enum Party {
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
  final List<int> _running = List<int>.filled(Party.values.length, 0);
  final Queue<(Party, Completer<void>)> _waiting = Queue();

  /// Null if [party] may go on at once. Either way, it must call [end].
  Future<void>? begin(Party party) {
    if (_waiting.isEmpty && _tryToRun(party)) return null;
    final turn = Completer<void>.sync();
    _waiting.add((party, turn));
    return turn.future;
  }

  /// Ends a turn of [party].
  void end(Party party) {
    _running[party.index]--;
    while (_waiting.isNotEmpty && _tryToRun(_waiting.first.$1)) {
      _waiting.removeFirst().$2.complete();
    }
  }

  bool _tryToRun(Party party) {
    final isFree = switch (party) {
      Party.write => _running[Party.start.index] == 0,
      Party.start => _running[Party.write.index] == 0,
      Party.read => true,
    };
    if (isFree) _running[party.index]++;
    return isFree;
  }
}
