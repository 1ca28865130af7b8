// ignore_for_file: invalid_use_of_internal_member

import 'dart:async';

import 'package:drift/drift.dart';

import 'backend.dart';
import 'internals.dart';
import 'watch.dart';

/// Serves `watch()` and `tableUpdates()`, except in a transaction, which has a
/// store of drift's own.
final class LiveStreams extends StreamQueryStore {
  /// The streams of [_backend].
  LiveStreams(this._backend);

  final Backend _backend;
  final Set<Watch<Object>> _watches = <Watch<Object>>{};
  bool _isClosed = false;

  @override
  Stream<T> registerStream<T extends Object>(
    QueryStreamFetcher<T> fetcher,
    DatabaseConnectionUser database,
  ) => Stream<T>.multi(isBroadcast: true, (listener) {
    if (_isClosed) return listener.closeSync();
    final watch = Watch<T>(_backend, database, fetcher, listener);
    _watches.add(watch);
    listener.onCancel = () {
      _watches.remove(watch);
      watch.stop();
    };
  });

  @override
  Stream<Set<TableUpdate>> updatesForSync(TableUpdateQuery query) => _backend
      .notices
      .all
      .map((updates) => updates.where(query.matches).toSet())
      .where((updates) => updates.isNotEmpty);

  @override
  void handleTableUpdates(Set<TableUpdate> updates) {
    if (!_backend.notices.announce(updates)) return;
    // The app may know of a commit by another process.
    if (_backend.isOpen) _backend.db.refresh().ignore();
    for (final watch in _watches) {
      watch.startOverFor(updates);
    }
  }

  @override
  Future<void> close() async {
    _isClosed = true;
    for (final watch in _watches.toList()) {
      watch.close();
    }
    await _backend.notices.close();
    await super.close();
  }
}
