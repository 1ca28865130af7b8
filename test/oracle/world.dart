/// Checks live queries against a twin database that has none.
///
/// Each write goes to the twin first, one commit at a time, and plain selects
/// there give the states that a listener may emit.
library;

import 'dart:async';
import 'dart:io';

import 'package:livelite/livelite.dart';

import '../support/databases.dart';
import '../support/expect.dart';
import 'dice.dart';
import 'follower.dart';
import 'queries.dart';
import 'schemas.dart';
import 'writes.dart';

/// A world lasts this long, so that a failure is quick to repeat.
const int stepsPerWorld = 250;

const int _stepsPerLargeWorld = 50;
const int _mostFollowers = 10;
const Duration _patience = Duration(seconds: 15);

/// How much a run did.
final class Tally {
  /// Each is a write, a burst of them, or a listener's move.
  int steps = 0;

  /// Calls that wrote without an error, and with one.
  int writes = 0, failedWrites = 0;

  /// Commits of one call that changed more rows than are tracked one by one.
  int largeCommits = 0;

  /// Listeners that joined, and the events that they checked.
  int listeners = 0, emissions = 0;

  @override
  String toString() =>
      '$steps steps: $writes writes, $failedWrites that failed or rolled back, '
      '$largeCommits large commits, $listeners listeners, $emissions emissions';
}

/// Runs the world that [seed] makes. Throws a [TestFailure] at the first fault.
Future<void> runWorld(int seed, Tally tally) async {
  final dice = Dice(seed);
  final folder = Directory.systemTemp.createTempSync('livelite_oracle_');
  final path = dice.oneIn(3) ? ':memory:' : '${folder.path}/a.db';
  final db = await Database.open(
    path,
    readers: 1 + dice.below(4),
    groupCommit: !dice.oneIn(4),
  );
  final watched = path == ':memory:' ? db : await Database.open(path);
  final twin = await Database.open(':memory:', readers: 1);
  final world = _World(dice, tally, db, watched, twin);
  try {
    await world.run();
  } on TestFailure catch (failure) {
    fail('${world.log.join('\n')}\n\nIn the world of seed $seed:\n$failure');
  } finally {
    await Future.wait([db.close(), watched.close(), twin.close()]);
    folder.deleteSync(recursive: true);
  }
}

final class _World {
  _World(this._dice, this._tally, this._db, this._otherHandle, this._twin);

  final Dice _dice;
  final Tally _tally;
  final Database _db, _otherHandle, _twin;
  final List<Follower> _followers = [];
  final List<String> log = [];
  late final Writes _writes = Writes(_dice, _beforeCommit);

  /// Starts a listener that is to join in the middle of a write.
  void Function()? _joinLate;
  Completer<void>? _event;
  String? _fault;

  Future<void> run() async {
    for (final sql in schema(_dice)) {
      Future<Object?> send(WriteContext context) => context.execute(sql);
      await _write([
        (text: sql, send: send, parts: [send]),
      ]);
    }
    await _write(tables.map(_writes.batch).toList());
    if (_dice.isLarge) await _write(tables.map(_writes.ballast).toList());
    while (_followers.length < _mostFollowers ~/ 2) {
      (await _admit())();
    }
    final steps = _dice.isLarge ? _stepsPerLargeWorld : stepsPerWorld;
    for (var step = 0; step < steps; step++, _tally.steps++) {
      await _step();
      // Otherwise the next step races with this one's re-runs.
      if (!_dice.oneIn(3)) await _catchUp();
    }
    for (final follower in _followers.where((one) => one.isPaused)) {
      follower.togglePause();
    }
    await _catchUp();
    await _db.settle();
    await _catchUp();
    for (final follower in _followers) {
      final fresh = await stateOf(_db, follower.query);
      expect(follower.shown, fresh, reason: 'At the end of $follower');
    }
  }

  Future<void> _step() async {
    final hasRoom = _followers.length < _mostFollowers;
    switch (_dice.below(40)) {
      case < 2 when hasRoom:
        (await _admit())();
      case < 4 when hasRoom:
        _joinLate = await _admit();
        await _write(_dice.several(1, 3, _writes.any));
      case < 7 when _followers.length > _mostFollowers ~/ 2:
        final follower = _followers.removeAt(_dice.below(_followers.length));
        log.add('leave ${follower.query}');
        await follower.leave();
      case 7 || 8:
        final paused = _followers.where((one) => one.isPaused).firstOrNull;
        final follower = (paused ?? _dice.pick<Follower>(_followers))
          ..togglePause();
        log.add('${paused == null ? 'pause' : 'resume'} ${follower.query}');
      case 9 || 10 || 11:
        await _write(_dice.several(2, 6, _writes.any));
      default:
        await _write([_writes.any()]);
    }
  }

  /// Adds a follower, and gives the function that makes it listen.
  Future<void Function()> _admit() async {
    final isShared = _followers.isNotEmpty && _dice.oneIn(5);
    final query = isShared ? _dice.pick(_followers).query : Query(_dice);
    final follower = Follower(
      query,
      await stateOf(_twin, query),
      _onEvent,
      usesDiffs: query.hasKey && _dice.oneIn(2),
    );
    final handle = _dice.pick([_db, _otherHandle]);
    _followers.add(follower);
    _tally.listeners++;
    log.add('join $query');
    // As code outside a transaction would, even if one is open then.
    return Zone.current.bindCallback(() => follower.listenTo(handle));
  }

  /// Sends [writes] all at once.
  Future<void> _write(List<Write> writes) async {
    final expected = [for (final write in writes) await _rehearse(write)];
    final outcomes = Future.wait([
      for (final write in writes) outcomeOf(write.send(_db)),
    ]);
    if (!writes.first.text.startsWith('transaction')) _joinLate?.call();
    expect(await outcomes, expected, reason: 'The twin did otherwise.');
    _joinLate?.call();
    _joinLate = null;
    log.add('');
  }

  Future<String> _rehearse(Write write) async {
    var outcome = '';
    for (final part in write.parts) {
      outcome = await outcomeOf(part(_twin));
      await Future.wait([
        for (final one in _followers) stateOf(_twin, one.query).then(one.allow),
      ]);
      if (outcome.startsWith('failed')) break;
    }
    outcome.startsWith('failed') ? _tally.failedWrites++ : _tally.writes++;
    final affected = int.tryParse(outcome.replaceFirst('done: ', '')) ?? 0;
    if (affected > manyRows && _followers.isNotEmpty) _tally.largeCommits++;
    log.add('${write.text} -- $outcome');
    return outcome;
  }

  /// Lets a late listener join while there are uncommitted rows to leak.
  Future<void> _beforeCommit(WriteContext outer) async {
    if (!identical(outer, _db) || _joinLate == null) return;
    _joinLate!();
    await Future<void>.delayed(Duration.zero);
  }

  void _onEvent(String? fault) {
    _tally.emissions++;
    _fault ??= fault;
    _event?.complete();
    _event = null;
  }

  Future<void> _catchUp() async {
    while (true) {
      if (_fault case final fault?) fail(fault);
      final behind = _followers.where((one) => !one.isPaused && !one.isCurrent);
      if (behind.isEmpty) return;
      await (_event = Completer()).future.timeout(
        _patience,
        onTimeout: () => fail('Stale: ${behind.first}'),
      );
    }
  }
}
