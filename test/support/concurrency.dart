/// Ways to keep a database busy, and to use it from other isolates.
library;

import 'dart:async';
import 'dart:isolate';

import 'package:livelite/livelite.dart';

import 'recorder.dart';
import 'runner.dart';

/// A query for one column, `n`, that counts from 1 to [last].
String countTo(int last) =>
    'WITH RECURSIVE c(n) AS '
    '(SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < $last) SELECT n FROM c';

/// A query that outlasts any test unless it is interrupted.
final String endlessQuery = 'SELECT count(*) FROM (${countTo(1000000000)})';

/// Lets timers and port messages that are already due be handled.
Future<void> nextEventLoopTurn() => Future<void>.delayed(Duration.zero);

/// Keeps a transaction open, after running [sql] in it. Gives the function
/// that commits it.
Future<Future<void> Function()> holdTransaction(Database db, [String? sql]) =>
    _hold(
      (wait) => db.transaction((tx) async {
        if (sql != null) await tx.execute(sql);
        await wait();
      }),
    );

/// Keeps a snapshot open. Gives the function that releases it.
Future<Future<void> Function()> holdSnapshot(Database db) => _hold(
  (wait) => db.readTransaction((snapshot) async {
    await snapshot.select('SELECT * FROM sqlite_schema');
    await wait();
  }),
);

Future<Future<void> Function()> _hold(
  Future<void> Function(Future<void> Function() wait) start,
) async {
  final (entered, released) = (Completer<void>(), Completer<void>());
  final ended = start(() {
    entered.complete();
    return released.future;
  });
  await Future.any([entered.future, ended]);
  Future<void> release() {
    if (!released.isCompleted) released.complete();
    return ended;
  }

  addTearDown(release);
  return release;
}

/// Repeats [step] in so many [loops] side by side. Gives the function that stops
/// them and waits for the steps in flight.
Future<void> Function() keepDoing(
  Future<void> Function() step, {
  int loops = 1,
}) {
  var stopped = false;
  Future<void> loop() async {
    while (!stopped) {
      await step();
    }
  }

  final running = Future.wait([for (var i = 0; i < loops; i++) loop()]);
  Future<void> stop() async {
    stopped = true;
    await running;
  }

  addTearDown(stop);
  return stop;
}

/// Why a test of isolates themselves is skipped there.
const String noIsolates = 'a browser has no isolates';

/// Why a test of calls beside a long one is skipped there.
const String oneThread = 'a browser runs one task at a time';

/// Runs [body] on a new isolate. A browser has none, and runs it here.
Future<T> elsewhere<T>(FutureOr<T> Function() body) =>
    isBrowser ? Future.sync(body) : Isolate.run(body);

/// Runs [body], a top-level function, on a new isolate's own handle to [path].
Future<T> inIsolate<T>(String path, Future<T> Function(Database db) body) =>
    elsewhere(() async {
      final db = await Database.open(path);
      try {
        return await body(db);
      } finally {
        await db.close();
      }
    });

/// Runs [sql] on a new isolate's own handle to [path].
Future<void> executeInIsolate(String path, String sql) =>
    inIsolate(path, (db) => db.execute(sql));

/// An isolate that opens a database and never closes it.
final class Guest {
  Guest._(this._isolate, this.messages, this.exited);

  final Isolate _isolate;

  /// What the isolate has sent, uncaught errors included.
  final Recorder<Object?> messages;

  /// Completes when the isolate has ended.
  final Future<void> exited;

  /// Runs [body], a top-level function, on a handle to [path].
  static Future<Guest> spawn(
    String path,
    Future<void> Function(Database db, SendPort host) body,
  ) async {
    skipInBrowser(noIsolates);
    final (messages, exit) = (ReceivePort(), ReceivePort());
    final isolate = await Isolate.spawn(
      _main,
      (path, body, messages.sendPort),
      onError: messages.sendPort,
      onExit: exit.sendPort,
    );
    final guest = Guest._(isolate, Recorder(messages), exit.first);
    addTearDown(guest.kill);
    return guest;
  }

  /// Ends the isolate at once, as a hot restart does.
  Future<void> kill() {
    _isolate.kill(priority: Isolate.immediate);
    return exited;
  }

  static Future<void> _main(
    (String, Future<void> Function(Database, SendPort), SendPort) message,
  ) async {
    final (path, body, host) = message;
    await body(await Database.open(path), host);
  }
}
