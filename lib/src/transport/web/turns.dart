import 'dart:async';
import 'dart:collection';
import 'dart:js_interop';

import 'browser.dart';

final Queue<void Function()> _waiting = Queue<void Function()>();
final MessageChannel _loop = MessageChannel()..port1.onmessage = _runNext.toJS;

void _runNext() => _waiting.removeFirst()();

/// Runs [task] once frames and input have had their turn. A timer would take
/// 4 ms, and a second in a hidden tab.
void inNextTurn(void Function() task) {
  _waiting.add(task);
  _loop.port2.postMessage(null);
}

/// Completes once frames and input have had their turn.
Future<void> nextTurn() {
  final turn = Completer<void>();
  inNextTurn(turn.complete);
  return turn.future;
}
