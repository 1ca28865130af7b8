import 'dart:async';

import 'package:livelite/livelite.dart';

import 'dice.dart';
import 'queries.dart';

/// What [query] gives now, as text that tells any two outcomes apart.
Future<String> stateOf(Database db, Query query) =>
    db.select(query.sql, query.parameters).then(_ofRows, onError: _ofError);

String _ofRows(ResultSet rows) {
  final text = StringBuffer(rows.columns);
  for (final row in rows) {
    for (var column = 0; column < rows.columns.length; column++) {
      text.write('${column == 0 ? ' | ' : ', '}${literal(row.at(column))}');
    }
  }
  return '$text';
}

String _ofError(Object error) =>
    'error: ${error is SqlException ? error.message : error}';

/// One listener, and the committed states that it may still emit.
final class Follower {
  /// [current] is the state of [query] now. [_onEvent] is called after each
  /// event, with what was wrong with it, if anything.
  Follower(this.query, String current, this._onEvent, {required this.usesDiffs})
    : _states = [current];

  /// What it listens to.
  final Query query;

  /// Whether it builds its rows from `streamDiffs`.
  final bool usesDiffs;

  final void Function(String? fault) _onEvent;

  /// From the one emitted last, to the latest.
  final List<String> _states;
  final List<String> _diffedRows = [];
  StreamSubscription<Object>? _subscription;

  /// The state that it emitted last.
  String? shown;

  /// Whether it is paused.
  bool get isPaused => _subscription?.isPaused ?? false;

  /// Whether it shows the latest state.
  bool get isCurrent => shown == _states.last;

  /// Notes the state after a commit that is about to be made.
  void allow(String state) {
    if (state != _states.last) _states.add(state);
  }

  /// Starts listening, unless it has.
  void listenTo(Database db) {
    final Query(:sql, :parameters) = query;
    _subscription ??=
        (usesDiffs
                ? db.streamDiffs(sql, parameters, key: 'id').map(_apply)
                : db.stream(sql, parameters))
            .map(_ofRows)
            .listen(_check, onError: (Object error) => _check(_ofError(error)));
  }

  /// Pauses it, or resumes it.
  void togglePause() =>
      isPaused ? _subscription?.resume() : _subscription?.pause();

  /// Stops listening.
  Future<void> leave() async => _subscription?.cancel();

  @override
  String toString() =>
      '${usesDiffs ? 'streamDiffs' : 'stream'} $query\n'
      '  shows     $shown\n  committed ${_states.join('\n  then      ')}';

  void _check(String state) {
    final position = _states.indexOf(state);
    if (state == shown) return _onEvent('It repeated a result: $this');
    if (position < 0) {
      return _onEvent('Not committed, or out of order: $state\nfrom $this');
    }
    _states.removeRange(0, position);
    shown = state;
    _onEvent(null);
  }

  /// A wrong diff throws, and so comes out as a state that was never committed.
  ResultSet _apply(ResultDiff diff) {
    for (final change in diff.changes) {
      final row = _ofKeyedRow(change.row);
      switch (change) {
        case RowInserted(:final index):
          _diffedRows.insert(index, row);
        case RowUpdated(:final index):
          _diffedRows[index] = row;
        case RowMoved(:final from, :final to):
          _diffedRows.insert(to, _diffedRows.removeAt(from));
        case RowRemoved(:final index):
          _diffedRows.removeAt(index);
      }
    }
    if (_diffedRows.join() != diff.rows.map(_ofKeyedRow).join()) {
      throw StateError('The changes give $_diffedRows, not ${diff.rows}.');
    }
    return diff.rows;
  }
}

String _ofKeyedRow(ResultRow row) =>
    '${row.map((name, value) => MapEntry(name, literal(value)))}';
