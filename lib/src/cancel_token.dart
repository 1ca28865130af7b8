import 'dart:async';

import 'errors.dart';

/// Tells one call of the app to give up, however many requests that takes.
final class CancelToken {
  /// A token that is cancelled with any of [parents], or after [timeout].
  CancelToken(List<CancelToken?> parents, [Duration? timeout]) {
    for (final parent in parents.nonNulls) {
      void follow() => _cancel(parent.reason!);
      parent.reason != null ? follow() : _cleanUps.add(parent.onCancel(follow));
    }
    if (timeout == null) return;
    void expire() => _cancel(const QueryCancelledException(timedOut: true));
    if (timeout <= Duration.zero) expire();
    _cleanUps.add(Zone.root.createTimer(timeout, expire).cancel);
  }

  CancelToken._triggered(Future<void> trigger) {
    trigger.whenComplete(() => _cancel(aborted)).ignore();
  }

  /// The token that is cancelled when [trigger] completes, also with an error.
  factory CancelToken.of(Future<void> trigger) =>
      _byTrigger[trigger] ??= CancelToken._triggered(trigger);

  /// A future never forgets a listener, so each trigger gets only one.
  static final Expando<CancelToken> _byTrigger = Expando<CancelToken>();

  final Set<void Function()> _reactions = {};
  final List<void Function()> _cleanUps = [];

  /// Why the call has to give up, once it does.
  QueryCancelledException? reason;

  /// Throws the [reason], if there is one.
  void throwIfCancelled() {
    if (reason case final reason?) throw reason;
  }

  /// Has [reaction] called on cancellation. Returns how to undo that.
  void Function() onCancel(void Function() reaction) {
    _reactions.add(reaction);
    return () => _reactions.remove(reaction);
  }

  /// Stops following the parents and the clock.
  void dispose() {
    for (final cleanUp in _cleanUps) {
      cleanUp();
    }
  }

  void _cancel(QueryCancelledException reason) {
    if (this.reason != null) return;
    this.reason = reason;
    for (final reaction in _reactions.toList()) {
      reaction();
    }
  }
}

/// Runs [work], but throws without waiting for it once [token] is cancelled.
Future<T> untilCancelled<T>(CancelToken? token, Future<T> Function() work) {
  if (token == null) return work();
  token.throwIfCancelled();
  final failed = Completer<T>();
  final stopListening = token.onCancel(
    () => failed.completeError(token.reason!),
  );
  return Future.any([failed.future, work()]).whenComplete(stopListening);
}
