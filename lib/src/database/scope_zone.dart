import 'dart:async';

import 'scope.dart';

/// The zone value that names a scope whose body the code runs in.
final class _Link {
  _Link(this.scope, this.outer);

  final Scope scope;
  final _Link? outer;
  late final Zone zone;
}

final Object _key = Object();

/// Runs [body] in a zone of [scope]. That is how a call on the database itself
/// finds the transaction to join.
T runInScope<T>(Scope scope, T Function() body) {
  // Ended ones are left out, or a loop of late callbacks would chain them all.
  var zone = Zone.current;
  var outer = zone[_key] as _Link?;
  while (outer != null && outer.scope.hasEnded) {
    if (identical(zone, outer.zone)) zone = zone.parent!;
    outer = outer.outer;
  }
  final link = _Link(scope, outer);
  link.zone = zone.fork(zoneValues: {_key: link});
  return link.zone.run(body);
}

/// A child of the current zone that is in no scope's body.
Zone forkOutsideScopes(ZoneSpecification specification) =>
    Zone.current.fork(specification: specification, zoneValues: {_key: null});

/// False where [enclosingScope] would find nothing, and cheaper to ask.
bool mayBeInScope(Zone zone) => zone[_key] != null;

/// The innermost scope around [zone] that is still open and passes [test].
Scope? enclosingScope(Zone zone, [bool Function(Scope scope)? test]) {
  for (var link = zone[_key] as _Link?; link != null; link = link.outer) {
    final scope = link.scope;
    if (!scope.hasEnded && (test == null || test(scope))) return scope;
  }
  return null;
}

/// The transaction, through any handle of this engine, whose body [zone] is in.
Scope? enclosingTransaction(Zone zone, Object engineId) => enclosingScope(
  zone,
  (scope) => scope.isTransaction && scope.handle.engineId == engineId,
);
