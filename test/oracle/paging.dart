/// Scrolls and jumps while rows come, go and move, and checks each window against a twin
/// database that has no pager.
library;

import 'dart:async';
import 'dart:math';

import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'dice.dart';
import 'outcome.dart';
import 'paged_queries.dart';
import 'world.dart';

/// Runs the world that [seed] makes. Throws a [TestFailure] at the first fault.
Future<void> runPagingWorld(int seed, Tally tally) =>
    inWorld(seed, (dice, db, otherHandle, twin, _, log) async {
      final world = _World(dice, tally, db, otherHandle, twin, log);
      await world.run();
    });

final class _World {
  _World(
    this._dice,
    this._tally,
    this._db,
    this._otherHandle,
    this._twin,
    this._log,
  );

  final Dice _dice;
  final Tally _tally;
  final Database _db, _otherHandle, _twin;
  final List<String> _log;
  late final PagedTables _tables = PagedTables(_dice);
  final List<_Viewer> _viewers = [];
  late PagedQuery _query;
  late Pager _pager;
  late int _pageSize, _maxRows;

  /// The full result after each commit since the pager was made.
  final List<ResultSet> _states = [];

  Future<void> run() async {
    for (final db in [_twin, _db]) {
      await db.executeScript(_tables.schema);
    }
    for (var round = 0; round < 4; round++) {
      await _startPager();
      for (var step = 0; step < 25; step++, _tally.steps++) {
        await _step();
      }
      for (final viewer in _viewers) {
        if (viewer.subscription.isPaused) viewer.subscription.resume();
      }
      await _settle();
    }
    final diagnostics = await _db.diagnostics();
    _tally
      ..runs += diagnostics.liveQueryRuns
      ..patches += diagnostics.liveQueryPatches;
  }

  Future<void> _startPager() async {
    await Future.wait(_viewers.map((it) => it.subscription.cancel()));
    _query = PagedQuery(_dice);
    _pageSize = 1 + _dice.below(6);
    _maxRows = _pageSize + _dice.below(12);
    _log.add('page by $_pageSize up to $_maxRows: ${_query.sql}');
    _pager = _otherHandle.pager(
      _query.sql,
      [],
      key: 'id',
      pageSize: _pageSize,
      maxRows: _maxRows,
    );
    _states
      ..clear()
      ..add(await _twin.select(_query.sql));
    _viewers.clear();
    _join();
    _join();
    await _expectWindow(0, min(_pageSize, _states.last.length));
  }

  void _join() {
    _tally.listeners++;
    _viewers.add(_Viewer(_pager, _states, _maxRows, _tally));
  }

  /// The first viewer is never paused, and never leaves between two checks.
  Future<void> _step() async {
    switch (_dice.below(14)) {
      case < 4:
        await _checkedMove();
      case < 7:
        await _checkedWrite();
      case 7:
        _log.add('pause or resume');
        final other = _viewers.last.subscription;
        other.isPaused ? other.resume() : other.pause();
      case 8:
        _log.add('all leave');
        final (start, end) = await _settle();
        await Future.wait(_viewers.map((it) => it.subscription.cancel()));
        _viewers.clear();
        _join();
        _join();
        await _expectWindow(start, end);
      case 9 || 10:
        await _checkedHold();
      default:
        _log.add('race');
        final writes = [
          for (var i = _dice.below(4); i >= 0; i--) await _rehearse(),
        ];
        await Future.wait([
          for (final write in writes) ...[_db.executeScript(write), _anyMove()],
        ]);
        await _settle();
    }
  }

  Future<void> _anyMove() => _dice.pick([
    _pager.loadAfter,
    _pager.loadAfter,
    _pager.loadBefore,
    _pager.loadBefore,
    _pager.jumpToEnd,
    () => _pager.jumpTo([_dice.value()]),
  ])();

  /// Without a write in the way, a move has only one right outcome.
  Future<void> _checkedMove() async {
    var (start, end) = await _settle();
    final (full, kind) = (_states.last, _dice.below(6));
    if (kind < 2) {
      _log.add('loadAfter');
      await _pager.loadAfter();
      end = min(full.length, end + _pageSize);
      start = max(start, end - _maxRows);
    } else if (kind < 4) {
      _log.add('loadBefore');
      await _pager.loadBefore();
      start = max(0, start - _pageSize);
      end = min(end, start + _maxRows);
    } else if (kind == 4 && full.isNotEmpty) {
      final (values, target) = await _query.target(
        _twin,
        _dice.below(full.length),
      );
      _log.add('jumpTo ${values.map(literal)}');
      await _pager.jumpTo(values);
      (start, end) = (target, min(full.length, target + _pageSize));
    } else {
      _log.add('jumpToEnd');
      await _pager.jumpToEnd();
      (start, end) = (max(0, full.length - _pageSize), full.length);
    }
    // The call itself has to have waited for them.
    expect(_positions(), everyElement((start, end)));
  }

  /// A window keeps the ends that it touches, and the rows that were not written, if all fit.
  Future<void> _checkedWrite() async {
    final (start, end) = await _settle();
    final before = _states.last;
    final terms = await _query.termsById(_twin);
    await _db.executeScript(await _rehearse());
    final (newStart, newEnd) = await _settle();
    final (full, length) = (_states.last, newEnd - newStart);
    expect(
      length,
      greaterThanOrEqualTo([_pageSize, end - start, full.length].reduce(min)),
    );
    final (wasAtStart, wasAtEnd) = (start == 0, end == before.length);
    final (isAtStart, isAtEnd) = (newStart == 0, newEnd == full.length);
    if (wasAtStart && wasAtEnd && length == _maxRows) {
      return expect(isAtStart || isAtEnd, isTrue, reason: 'It left both ends.');
    }
    expect(isAtStart || !wasAtStart, isTrue, reason: 'It left the start.');
    expect(isAtEnd || !wasAtEnd, isTrue, reason: 'It left the end.');
    if (length == _maxRows) return;
    final newTerms = await _query.termsById(_twin);
    final shown = full.getRange(newStart, newEnd).map((row) => row['id']);
    for (final id in before.getRange(start, end).map((row) => row['id'])) {
      if (terms[id] == newTerms[id]) expect(shown, contains(id));
    }
  }

  /// No load or commit drops a held row, unless a commit gives it another place.
  Future<void> _checkedHold() async {
    final (start, end) = await _settle();
    if (start == end) return;
    final (pager, row) = (
      _pager as ListPager,
      _states.last[start + _dice.below(end - start)],
    );
    final (id, terms) = (row['id'], await _query.termsById(_twin));
    _log.add('hold $id, and load and write at once');
    await pager.hold(row);
    final write = await _rehearse();
    await Future.wait([
      _db.executeScript(write),
      for (var i = _dice.below(4); i > 0; i--)
        _dice.pick([pager.loadAfter, pager.loadBefore])(),
    ]);
    final (newStart, newEnd) = await _settle();
    if (terms[id] == (await _query.termsById(_twin))[id]) {
      expect(
        _states.last.getRange(newStart, newEnd).map((row) => row['id']),
        contains(id),
      );
    }
    await pager.hold(null);
  }

  /// Makes up a commit, and notes its state before the real database has it.
  Future<String> _rehearse() async {
    final sql = _tables.write();
    _log.add(sql);
    await _twin.executeScript(sql);
    _states.add(await _twin.select(_query.sql));
    _tally.writes++;
    return sql;
  }

  /// Where the window lies in the latest state, once all agree on that.
  Future<(int, int)> _settle() async {
    await _otherHandle.settled();
    final positions = _positions();
    expect(positions, everyElement(positions.first));
    return positions.first;
  }

  Future<void> _expectWindow(int start, int end) async =>
      expect(await _settle(), (start, end));

  List<(int, int)> _positions() => [
    for (final viewer in _viewers)
      if (!viewer.subscription.isPaused) viewer.position,
  ];
}

/// One listener, which checks each window as it comes.
final class _Viewer {
  _Viewer(Pager pager, this._states, this._maxRows, this._tally)
    : _state = _states.length - 1 {
    subscription = pager.stream.listen((page) {
      try {
        _check(page);
      } on Object catch (error) {
        _fault ??= error;
      }
    }, onError: (Object error) => _fault ??= error);
  }

  final List<ResultSet> _states;
  final int _maxRows;
  final Tally _tally;
  final List<ResultRow> _rows = [];
  late final StreamSubscription<PagedRows> subscription;

  /// The earliest state that it may still show.
  int _state;
  PagedRows? _shown;
  Object? _fault;

  /// Where its window starts and ends in the latest state.
  (int, int) get position {
    if (_fault case final fault?) fail('$fault');
    final shown = _shown ?? fail('It has had no window.');
    final start =
        _startIn(_states.last, shown) ?? fail('Stale: ${_describe(shown)}');
    return (start, start + shown.rows.length);
  }

  void _check(PagedRows page) {
    _tally.emissions++;
    applyChanges(page.changes, _rows, page.rows);
    expect(page.rows.length, lessThanOrEqualTo(_maxRows));
    if (_shown case final shown?
        when shown.hasBefore == page.hasBefore &&
            shown.hasAfter == page.hasAfter) {
      expect(
        firstDifference(shown.rows, page.rows),
        isNotNull,
        reason: 'It repeated a window.',
      );
    }
    _shown = page;
    final state = _states.indexWhere(
      (it) => _startIn(it, page) != null,
      _state,
    );
    if (state < 0) {
      fail('No run of one commit, or out of order: ${_describe(page)}');
    }
    _state = state;
  }

  String _describe(PagedRows page) =>
      '${Outcome.of(page.rows)}, with ${(page.hasBefore, page.hasAfter)} beyond\n'
      'The latest ids are ${_states.last.map((row) => row['id']).take(200).toList()}';
}

/// Where [page] starts in [full], if it is a run of that with true ends.
int? _startIn(ResultSet full, PagedRows page) {
  final rows = page.rows;
  if (rows.isEmpty) {
    return full.isEmpty && !page.hasBefore && !page.hasAfter ? 0 : null;
  }
  final start = full.indexWhere((row) => row['id'] == rows.first['id']);
  final end = start + rows.length;
  final isRun =
      start >= 0 &&
      end <= full.length &&
      firstDifference(full.sublist(start, end), rows) == null;
  final hasTrueEnds =
      (page.hasBefore, page.hasAfter) == (start > 0, end < full.length);
  return isRun && hasTrueEnds ? start : null;
}
