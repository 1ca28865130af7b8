import 'dart:async';

import '../errors.dart';

/// The timeout and abort trigger of a limited view.
final class Limits {
  /// A trigger that completes with an error aborts too.
  Limits(this._timeout, Future<void>? abortTrigger)
    : _abort = abortTrigger == null
          ? null
          : _aborts[abortTrigger] ??= Fuse._blownBy(abortTrigger);

  /// A future never forgets a listener, so all views with one trigger share one.
  static final Expando<Fuse> _aborts = Expando<Fuse>();

  final Duration? _timeout;
  final Fuse? _abort;

  /// Starts the clock for one call, which also ends when [outer] blows.
  Fuse light(Fuse? outer) {
    const timedOut = QueryCancelledException(timedOut: true);
    final fuse = _abort?.branch() ?? Fuse._();
    if (outer != null) fuse._follow(outer);
    if (_timeout case final timeout?) {
      if (timeout <= Duration.zero) fuse.blow(timedOut);
      final timer = Zone.root.createTimer(timeout, () => fuse.blow(timedOut));
      fuse._cleanUps.add(timer.cancel);
    }
    return fuse;
  }
}

/// The limit on one call, however many requests that takes.
final class Fuse {
  Fuse._();

  Fuse._blownBy(Future<void> trigger) {
    const aborted = QueryCancelledException(timedOut: false);
    trigger.whenComplete(() => blow(aborted)).ignore();
  }

  final Set<void Function()> _reactions = <void Function()>{};
  final List<void Function()> _cleanUps = <void Function()>[];

  /// Why the call has to give up, once it does.
  QueryCancelledException? reason;

  /// Has [reaction] called when this blows. Returns how to undo that.
  void Function() onBlow(void Function() reaction) {
    _reactions.add(reaction);
    return () => _reactions.remove(reaction);
  }

  /// A fuse for a part of the call, which blows when this one does.
  Fuse branch() => Fuse._().._follow(this);

  /// Makes the call give up.
  void blow(QueryCancelledException reason) {
    if (this.reason != null) return;
    this.reason = reason;
    for (final reaction in _reactions.toList()) {
      reaction();
    }
  }

  /// Call when the call has ended.
  void putOut() {
    for (final cleanUp in _cleanUps) {
      cleanUp();
    }
  }

  void _follow(Fuse other) {
    void catchFire() => blow(other.reason!);
    if (other.reason != null) return catchFire();
    _cleanUps.add(other.onBlow(catchFire));
  }
}
