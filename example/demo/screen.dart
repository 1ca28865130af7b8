/// Standard output, whether it is a terminal, a pipe or a file.
library;

import 'dart:async';
import 'dart:convert';
import 'dart:io';

import 'text.dart';

/// Where the demo prints. Close it, or it keeps the program alive.
final class Screen {
  /// With [catchesSignals], Ctrl-C and `kill` only [stop] it, which leaves the
  /// program time to clean up.
  Screen({required bool catchesSignals}) {
    stdout.encoding = utf8;
    stdout.done.then<void>((_) {}, onError: _giveUp);
    if (!catchesSignals) return;
    for (final signal in <ProcessSignal>[
      ProcessSignal.sigint,
      if (!Platform.isWindows) ...[ProcessSignal.sigterm, ProcessSignal.sighup],
    ]) {
      _signals.add(signal.watch().listen((_) => stop()));
    }
  }

  final List<StreamSubscription<void>> _signals = <StreamSubscription<void>>[];
  final Completer<void> _stopped = Completer<void>();
  int _drawnLines = 0;

  /// Whether [redraw] can be used, and [columns] and [rows] are known.
  final bool isTerminal =
      stdout.hasTerminal &&
      stdout.terminalColumns > 0 &&
      (Platform.isWindows
          ? stdout.supportsAnsiEscapes
          : Platform.environment['TERM'] != 'dumb');

  /// The terminal's width.
  int? get columns => isTerminal ? stdout.terminalColumns : null;

  /// The lines that [redraw] has room for.
  int get rows => stdout.terminalLines - 1;

  /// Completes on a signal, or when nobody reads the output any more.
  Future<void> get stopped => _stopped.future;

  /// Whether [stopped] has completed.
  bool get isStopped => _stopped.isCompleted;

  /// Completes [stopped].
  void stop() {
    if (!isStopped) _stopped.complete();
  }

  /// Prints [lines] for good.
  void show(Iterable<String> lines) {
    const blockLength = 1 << 16;
    final block = StringBuffer();
    for (final line in lines) {
      block.writeln(line);
      if (block.length < blockLength) continue;
      stdout.write(block);
      block.clear();
    }
    stdout.write(block);
    _drawnLines = 0;
  }

  /// Prints as much of [lines] as fits, in place of what it printed last time.
  void redraw(Iterable<String> lines) {
    const clearLine = '\x1b[2K', clearBelow = '\x1b[J';
    final frame = StringBuffer(_drawnLines == 0 ? '' : '\x1b[${_drawnLines}F');
    _drawnLines = 0;
    for (final line in lines.take(rows)) {
      frame.writeln('$clearLine${clip(line, columns!)}');
      _drawnLines++;
    }
    stdout.write('$frame$clearBelow');
  }

  /// Lets signals end the program again.
  Future<void> close() => Future.wait(_signals.map((one) => one.cancel()));

  void _giveUp(Object error) {
    const brokenPipe = 32;
    final cause = switch (error) {
      FileSystemException(:final osError) ||
      SocketException(:final osError) => osError,
      _ => null,
    };
    // A reader that has seen enough, such as `head`, is no failure.
    if (cause?.errorCode != brokenPipe) {
      stderr.writeln('demo: cannot print: ${cause?.message ?? error}');
      exitCode = 1;
    }
    stop();
  }
}
