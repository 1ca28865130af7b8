/// drift announces each of its writes as soon as that completes, or as its
/// transaction does. livelite names the tables of every commit, just before.
/// So a notice that follows a write at once is drift's own, and any other is the
/// app's, as from `markTablesUpdated`. A table that livelite has named and drift
/// has not is news: a trigger, a custom statement or another isolate changed it.
library;

import 'dart:async';

import 'package:drift/drift.dart';
import 'package:livelite/livelite.dart';

/// Compares drift's table notices with livelite's.
final class Notices {
  final Set<String> _unannounced = <String>{};
  Database? _db;
  StreamSubscription<void>? _changes;
  int _calls = 0;
  bool _expectsOne = false;
  bool _inTransaction = false;
  bool _isCheckDue = false;

  late final StreamController<Set<TableUpdate>> _all =
      StreamController<Set<TableUpdate>>.broadcast(
        sync: true,
        onListen: _follow,
        onCancel: _follow,
      );

  /// drift's notices, and one for each change that it misses.
  Stream<Set<TableUpdate>> get all => _all.stream;

  /// Notes that [db] is open.
  void attach(Database db) {
    _db = db;
    _follow();
  }

  /// Passes on a notice from drift. Returns true if no write of drift's explains it.
  bool announce(Set<TableUpdate> updates) {
    final isOwn = _expectsOne && !_inTransaction;
    if (updates.isEmpty || _all.isClosed) return false;
    if (isOwn) _expectsOne = false;
    if (_all.hasListener) {
      _unannounced.removeAll(updates.map((it) => it.table));
      _all.add(updates);
    }
    return !isOwn;
  }

  /// Notes a write that drift may announce.
  void expectOne() => _expectsOne = true;

  /// Notes that a call of the session is under way.
  void callBegan() => _calls++;

  /// Notes the end of such a call, before drift hears of it.
  void callEnded({required bool inTransaction}) {
    _calls--;
    _inTransaction = inTransaction;
    if (_expectsOne && !inTransaction || _unannounced.isNotEmpty) _checkSoon();
  }

  /// Ends [all].
  Future<void> close() => _all.close();

  /// livelite reports changes only while somebody listens.
  void _follow() {
    _changes?.cancel().ignore();
    _changes = null;
    _unannounced.clear();
    if (!_all.hasListener) return;
    _changes = Zone.root.run(
      // The statements and watches report a database that fails.
      () => _db?.changes.listen(_noteCommit, onError: (Object _) {}),
    );
  }

  void _noteCommit(Set<String> tables) {
    _unannounced.addAll(tables);
    if (_calls == 0) _checkSoon();
  }

  void _checkSoon() {
    if (_isCheckDue) return;
    _isCheckDue = true;
    Zone.root.scheduleMicrotask(_check);
  }

  void _check() {
    _isCheckDue = false;
    if (!_inTransaction) _expectsOne = false;
    if (_unannounced.isEmpty || _all.isClosed) return;
    final missed = _unannounced.map(TableUpdate.new).toSet();
    _unannounced.clear();
    _all.add(missed);
  }
}
