import 'dart:async';
import 'dart:io';
import 'dart:isolate';

/// Ends the process when a test blocks the runner's own thread, where the
/// runner's timers cannot fire.
final class Watchdog {
  Watchdog._(this._port);

  final SendPort _port;

  /// Starts the isolate that keeps the time.
  static Future<Watchdog> start() async {
    final ready = ReceivePort();
    await Isolate.spawn(_keepTime, ready.sendPort);
    return Watchdog._(await ready.first as SendPort);
  }

  /// Gives the test [name] until [limit], or until the next call.
  void watch(String name, Duration limit) => _port.send((name, limit));

  static void _keepTime(SendPort ready) {
    final requests = ReceivePort();
    ready.send(requests.sendPort);
    Timer? timer;
    requests.cast<(String, Duration)>().listen((request) {
      final (name, limit) = request;
      timer?.cancel();
      timer = Timer(limit, () {
        stderr.writeln('FAIL $name\n     It blocked the thread. Giving up.');
        exit(1);
      });
    });
  }
}
