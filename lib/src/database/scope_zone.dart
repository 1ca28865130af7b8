import 'dart:async';

import '../wire/wire.dart';
import 'handle.dart';
import 'reader_permits.dart';
import 'scope.dart';

/// The zone value that names a scope whose body the code runs in.
final class _ScopeChain {
  _ScopeChain(this.scope, this.outer, {this.isJoined = true});

  final Scope scope;
  final _ScopeChain? outer;

  /// This is false in `outsideTransaction`, whose calls the body may still be waiting for.
  final bool isJoined;
  Zone? zone;
}

final Object _key = Object();

/// Runs [body] in a zone of [scope]. That is how a call on the database itself
/// finds the transaction or watch to join.
T runInScope<T>(Scope scope, T Function() body) {
  // Scopes that have ended are left out, or a loop of late callbacks would chain them all.
  var zone = Zone.current;
  var outer = zone[_key] as _ScopeChain?;
  while (outer != null && outer.scope.hasEnded) {
    if (identical(zone, outer.zone)) zone = zone.parent!;
    outer = outer.outer;
  }
  final link = _ScopeChain(scope, outer);
  return (link.zone = zone.fork(zoneValues: {_key: link})).run(body);
}

/// Runs [body] in a zone where [joinedScope] finds none of the present scopes.
T runUnjoined<T>(T Function() body) {
  _ScopeChain? unjoined(_ScopeChain? link) => switch (link) {
    null => null,
    _ScopeChain(scope: Scope(hasEnded: true), :final outer) => unjoined(outer),
    _ => _ScopeChain(link.scope, unjoined(link.outer), isJoined: false),
  };
  final link = unjoined(Zone.current[_key] as _ScopeChain?);
  if (link == null) return body();
  return (link.zone = Zone.current.fork(zoneValues: {_key: link})).run(body);
}

/// A child of the current zone that is in no scope's body.
Zone forkOutsideScopes(ZoneSpecification specification) =>
    Zone.current.fork(specification: specification, zoneValues: {_key: null});

/// A cheap test: if it is false, [enclosingScope] would find nothing.
bool mayBeInScope(Zone zone) => zone[_key] != null;

/// The innermost scope around [zone] that is still open and passes [test].
Scope? enclosingScope(Zone zone, [bool Function(Scope scope)? test]) =>
    _innermost(zone, test)?.scope;

/// The innermost transaction or watch, through any handle of this engine, that
/// calls from [zone] are part of. Writes pass false for [orWatch].
Scope? joinedScope(Zone zone, Object engineId, {required bool orWatch}) {
  final link = _innermost(
    zone,
    (scope) =>
        (scope.isTransaction || orWatch && scope.isWatched) &&
        scope.handle.engineId == engineId,
  );
  return link != null && link.isJoined ? link.scope : null;
}

/// The transaction, through any handle of this engine, whose body [zone] is in.
Scope? enclosingTransaction(Zone zone, Object engineId) => enclosingScope(
  zone,
  (scope) => scope.isTransaction && scope.handle.engineId == engineId,
);

/// The flags of a call from [zone] that is part of no transaction. One from the
/// body of a transaction must not wait for it for good, since the body may await it.
int flagsOfLoneCall(Zone zone, Object engineId) =>
    mayBeInScope(zone) && enclosingTransaction(zone, engineId) != null
    ? RequestFlag.besideTransaction
    : 0;

/// Queues for a reader. A scope's body needs no permit, since the holders may be waiting for it.
ReaderPermit? takeReaderPermit(Handle handle) =>
    enclosingScope(Zone.current) == null ? handle.readerPermits.take() : null;

_ScopeChain? _innermost(Zone zone, bool Function(Scope scope)? test) {
  for (var link = zone[_key] as _ScopeChain?; link != null; link = link.outer) {
    final scope = link.scope;
    if (!scope.hasEnded && (test == null || test(scope))) return link;
  }
  return null;
}
