/// A listener of `watch` sleeps until the core says that a run is due. Once it
/// is not paused and has a permit, it runs the app's function on a snapshot, and
/// emits the outcome if that is news. The core says nothing more until that run
/// ends, so a slow or paused listener skips states.
library;

import 'dart:async';
import 'dart:typed_data';

import '../cancel_token.dart';
import '../channel/call.dart';
import '../channel/wait_policy.dart';
import '../errors.dart';
import '../live/listeners.dart';
import '../results/results.dart';
import '../tuning.dart' as tuning;
import '../wire/wire.dart';
import 'contexts.dart';
import 'handle.dart';
import 'methods.dart';
import 'reader_permits.dart';
import 'scope.dart';
import 'scope_zone.dart';

/// The stream of `watch`.
Stream<T> watchStream<T>(
  Handle handle,
  Listeners listeners,
  Future<T> Function(ReadContext snapshot) read,
) => listeners.stream<T>(wantsPolling: true, (controller) {
  // Another watch may be waiting for its first value, and holding a permit.
  final needsPermit = !isInWatch();
  // Runs go on under a test's fake clock, as a stream's do.
  const realMicrotasks = ZoneSpecification(scheduleMicrotask: _scheduleInRoot);
  return forkOutsideScopes(realMicrotasks).run(() {
    final watcher = _Watcher<T>(
      handle,
      listeners,
      controller,
      read,
      needsPermit,
    );
    return (watcher..start()).stop;
  });
});

void _scheduleInRoot(Zone _, ZoneDelegate _, Zone zone, void Function() task) =>
    Zone.root.scheduleMicrotask(zone.bindCallbackGuarded(task));

/// Whether this code runs in the function of a watch.
bool isInWatch() =>
    enclosingScope(Zone.current, (scope) => scope.isWatched) != null;

/// Does the work of `readTransaction` in the function of a watch, whose scope is [run].
Future<T> readInWatch<T>(
  Scope run,
  Future<T> Function(ReadContext snapshot) body,
) async {
  final finish = run.beginLongCall();
  final scope = Scope.watched(run.handle, run.id);
  try {
    return await runInScope(scope, () => body(SnapshotMethods(scope)));
  } finally {
    scope.hasEnded = true;
    if (scope.longCalls case final calls?) await Future.wait(calls);
    finish();
  }
}

/// What a run gave. It has no digest if its snapshot failed.
typedef _Outcome<T> = ({T? value, AsyncError? failure, Digest? digest});

final class _Watcher<T> implements Resumable, Rerunner {
  _Watcher(
    this._handle,
    this._listeners,
    this._controller,
    this._read,
    this._needsPermit,
  );

  final Handle _handle;
  final Listeners _listeners;
  final MultiStreamController<T> _controller;
  final Future<T> Function(ReadContext snapshot) _read;
  final Completer<void> _stopped = Completer<void>();
  late final CancelToken _token = CancelToken.of(_stopped.future);
  late final int _id;

  bool _needsPermit;
  ReaderPermit? _permit;
  bool _isDue = true;
  bool _isSlow = false;
  Completer<void>? _woken;

  /// Runs count as passed on once their outcome is emitted, or is no news.
  int _runsStarted = 0;
  int _runsPassedOn = 0;

  /// How many runs in a row went with their engine.
  int _lostRuns = 0;

  /// Of the last event. Its value is not kept.
  ({Object? error, Digest? digest})? _seen;

  @override
  int get nextRun => _runsStarted + 1;

  @override
  bool owes(int run) =>
      !_stopped.isCompleted &&
      !_controller.isPaused &&
      _runsPassedOn < run &&
      (_isDue || _runsPassedOn < _runsStarted);

  void start() {
    _id = _handle.channel.addReceiver(this);
    _listeners.rerunners.add(this);
    _controller.onResume = _wake;
    _handle.hold();
    // Not within `listen`, which may be in the middle of a frame.
    scheduleMicrotask(_follow);
  }

  void stop() {
    _stopped.complete();
    _listeners.rerunners.remove(this);
    _permit?.end();
    _wake();
  }

  Future<void> _follow() async {
    _Outcome<T>? latest;
    while (!_stopped.isCompleted) {
      if (_controller.isPaused || (!_isDue && latest == null)) {
        await (_woken = Completer<void>()).future;
        continue;
      }
      if (_isDue) latest = await _runWithPermit() ?? latest;
      if (latest == null || _controller.isPaused) continue;
      if (_stopped.isCompleted || _controller.isClosed) break;
      _emitIfNews(latest);
      latest = null;
      _runsPassedOn = _runsStarted;
      _listeners.tellObservers();
    }
    // Only now, since the start of a run would add it to the core again.
    _handle.channel
      ..forget(_id)
      ..notify(Operation.unlisten, _id);
    _handle.release();
  }

  /// Null if it was stopped while it waited, or its engine has gone, which makes another due.
  Future<_Outcome<T>?> _runWithPermit() async {
    final permits = _isSlow ? _handle.slowWatchPermits : _handle.watchPermits;
    _permit = _needsPermit ? permits.take() : null;
    _needsPermit = true;
    if (_permit?.wait case final wait?) await wait;
    if (_stopped.isCompleted) return null;
    _isDue = false;
    _runsStarted++;
    try {
      final outcome = await _run();
      _lostRuns = 0;
      return outcome;
    } on Object catch (error, trace) {
      if (identical(error, workLost)) {
        if (++_lostRuns == tuning.maxLostEngines && !_controller.isClosed) {
          abort(const Failure(keepsCrashing));
        }
        return null;
      }
      _handle.channel.notify(Operation.retryWatch, _id);
      return (value: null, failure: AsyncError(error, trace), digest: null);
    } finally {
      _permit?.end();
      _permit = null;
    }
  }

  /// Throws only if the snapshot cannot begin or end.
  Future<_Outcome<T>> _run() async {
    final (begin, end) = (Call(), Call((reply, _) => reply.takeBytes()));
    final begun = Scope.ordinary(
      _handle,
    ).send(begin, Operation.beginWatchRun, _token, fields: watchFields(_id));
    unwrap<void>(await begun);
    final (scope, started) = (
      Scope.watched(_handle, begin.id, _token),
      nowMicros,
    );
    // Reads on the database are not abandoned with the run: a repository may have
    // handed their futures to other callers.
    final joined = Scope.watched(_handle, begin.id);
    T? value;
    AsyncError? failure;
    try {
      value = await untilCancelled(
        _token,
        () => runInScope(joined, () async {
          final snapshot = _Snapshot(scope);
          final value = await _read(snapshot);
          snapshot.isDone = true;
          return value;
        }),
      );
    } on Object catch (error, trace) {
      failure = AsyncError(error, trace);
    }
    scope.hasEnded = joined.hasEnded = true;
    if (joined.longCalls case final calls?) await Future.wait(calls);
    _isSlow = nowMicros - started > tuning.slowWatchMicros;
    final fields = endWatchRunFields(hasThrown: failure != null);
    final ended = scope.send(end, Operation.endWatchRun, null, fields: fields);
    final digest = Digest(unwrap<Uint8List>(await ended));
    return (value: value, failure: failure, digest: digest);
  }

  void _emitIfNews(_Outcome<T> outcome) {
    final (:value, :failure, :digest) = outcome;
    final seen = _seen;
    _seen = (error: failure?.error, digest: digest);
    final hasSameResults = switch ((digest, seen?.digest)) {
      (final now?, final before?) => now.hasResultsOf(before),
      (final now, final before) => seen != null && now == before,
    };
    if (hasSameResults && _gist(failure?.error) == _gist(seen?.error)) return;
    failure == null
        ? _controller.addSync(value as T)
        : _controller.addErrorSync(failure.error, failure.stackTrace);
  }

  void _wake() {
    _woken?.complete();
    _woken = null;
  }

  @override
  void receive(Reply reply) => resume();

  @override
  void resume() {
    _isDue = true;
    _wake();
  }

  @override
  void abort(Failure failure) => _controller
    ..addError(failure.error)
    ..close().ignore();
}

/// Equal for errors that say the same. SQLite gives one fault with or without an offset.
String? _gist(Object? error) =>
    error is SqlException ? error.message : error?.toString();

/// Once its listener has gone, its calls never complete. They could only fail,
/// and one that is not awaited yet would be an uncaught error.
final class _Snapshot extends SnapshotMethods {
  _Snapshot(super.scope);

  /// Whether the function has returned. A call that comes later is a mistake.
  bool isDone = false;

  bool get _isAbandoned => !isDone && scope.token!.reason != null;

  Future<T> _quiet<T>(Future<T> call) => call.catchError(
    (Object _) => Completer<T>().future,
    test: (_) => _isAbandoned,
  );

  @override
  Future<ResultSet> select(String sql, [Object parameters = noParameters]) =>
      _quiet(super.select(sql, parameters));

  @override
  Future<ResultRow?> selectFirst(
    String sql, [
    Object parameters = noParameters,
  ]) => _quiet(super.selectFirst(sql, parameters));

  @override
  Future<Uint8List> selectBytes(
    String sql, [
    Object parameters = noParameters,
  ]) => _quiet(super.selectBytes(sql, parameters));

  @override
  Future<List<T>> selectMapped<T>(
    String sql,
    Object parameters,
    T Function(ResultRow row) map,
  ) => _quiet(super.selectMapped(sql, parameters, map));

  @override
  Stream<ResultSet> selectChunks(
    String sql, [
    Object parameters = noParameters,
    int rowsPerChunk = 1000,
  ]) => super
      .selectChunks(sql, parameters, rowsPerChunk)
      .transform(
        StreamTransformer<ResultSet, ResultSet>.fromHandlers(
          handleError: (error, trace, sink) {
            if (!_isAbandoned) sink.addError(error, trace);
          },
          handleDone: (sink) {
            if (!_isAbandoned) sink.close();
          },
        ),
      );
}
