/// A link is *idle* until it has something to send, and then has a worker. It ends
/// that and is *suspended* while its page is frozen or cached, since other tabs
/// would wait for it. Whenever the engine is lost, its ends are told and start anew.
library;

import 'dart:js_interop';
import 'dart:math';

import '../../errors.dart';
import '../../wire/wire.dart';
import 'browser.dart';
import 'reply_spinner.dart';

/// Where Flutter serves the assets of this package.
Uri _assets = Uri(path: 'assets/packages/livelite/assets/');

/// Has workers start from [folder] from now on, unless it is null.
void useWebAssets(Uri? folder) {
  if (folder == null) return;
  final isFolder = folder.path.isEmpty || folder.path.endsWith('/');
  _assets = isFolder ? folder : folder.replace(path: '${folder.path}/');
}

/// A channel's end of a link.
abstract interface class LinkEnd {
  /// Takes an array that `assets/livelite_engine.js` describes.
  void receive(JSArray<JSAny?> message);

  /// Says that the engine has gone. With a [fault], no other will take its place.
  void lose(DatabaseException? fault);
}

/// The page's line to one of its workers, as `assets/livelite_worker.js` describes it.
final class WorkerLink {
  WorkerLink._({required bool hasFiles}) : _hasFiles = hasFiles {
    assert(_replaceEarlierLink());
    if (!hasFiles) return;
    _askToKeepStorage();
    self
      ..addEventListener('pagehide', _suspend.toJS)
      ..addEventListener('pageshow', _resume.toJS);
    document
      ?..addEventListener('freeze', _suspend.toJS)
      ..addEventListener('resume', _resume.toJS)
      ..addEventListener('visibilitychange', _tellVisibility.toJS);
  }

  /// The link to the engine that all tabs share.
  static final WorkerLink files = WorkerLink._(hasFiles: true);

  /// The link to an engine of the page's own, so that no other tab's end takes its data.
  static final WorkerLink memory = WorkerLink._(hasFiles: false);

  /// Keeps the page awake for the replies to quick reads.
  final ReplySpinner spinner = ReplySpinner();

  final bool _hasFiles;
  final Map<int, LinkEnd> _ends = <int, LinkEnd>{};
  int _lastNumber = 0;
  Worker? _worker;
  bool _isSuspended = false;
  bool _isReplaced = false;

  /// Whether the last worker found its assets stale, and fetched them anew.
  bool _hasFreshAssets = false;

  /// Whether the page is frozen or cached. Nothing is sent then, and the engine counts as lost after.
  bool get isSuspended => _isSuspended;

  /// Registers a channel, and returns its number, which lasts until the engine is lost.
  int add(LinkEnd end) {
    _ends[++_lastNumber] = end;
    return _lastNumber;
  }

  /// Frees a channel.
  void remove(int number) {
    if (_ends.remove(number) == null) return;
    _worker?.postMessage(<JSAny>[number.toJS].toJS);
  }

  /// Sends [message], and hands over the buffers in [transfer].
  void send(JSArray<JSAny?> message, [JSArray<JSAny>? transfer]) {
    if (_isSuspended || _isReplaced) return;
    final worker = _worker ??= _start();
    transfer == null
        ? worker?.postMessage(message)
        : worker?.postMessage(message, transfer);
  }

  Worker? _start() {
    final random = Random.secure();
    final tab = [for (var i = 0; i < 4; i++) random.nextInt(1 << 30)].join('-');
    final url = Uri.parse(
      document?.baseURI ?? location,
    ).resolveUri(_assets).resolve('livelite_worker.js');
    void refuse([String? cause]) => _fail(
      'Cannot start $url${cause == null ? '' : ' ($cause)'}. '
      'Run `dart run livelite:web FOLDER`, and serve that '
      "folder at `webAssets`, from the page's own origin.",
    );
    final start = {
      'version': webVersion,
      'tab': _hasFiles ? tab : null,
      'mayRetry': !_hasFreshAssets,
    };
    _hasFreshAssets = false;
    final Worker worker;
    try {
      worker = Worker('$url');
    } on Object {
      refuse();
      return null;
    }
    void receive(MessageEvent event) => _receive(worker, tab, event.data);
    void onError(ErrorEvent event) {
      // Without this, the failure would also count as an uncaught error of the page.
      event.preventDefault();
      refuse(event.message);
    }

    worker
      ..onerror = onError.toJS
      ..onmessage = receive.toJS
      ..postMessage(start.jsify())
      ..postMessage(_visibility);
    return worker;
  }

  JSString get _visibility => (document?.visibilityState ?? 'visible').toJS;

  void _tellVisibility() => _worker?.postMessage(_visibility);

  void _receive(Worker worker, String tab, JSAny message) {
    if (!message.isA<JSString>()) {
      spinner.noteArrival();
      final array = message as JSArray<JSAny?>;
      return _ends[(array[0]! as JSNumber).toDartInt]?.receive(array);
    }
    switch ((message as JSString).toDart) {
      case 'started':
        _replaceOnceEnded(worker, 'livelite:tab:$tab');
      case 'lost':
        worker.postMessage('resumed'.toJS);
        _loseEnds(null);
      case 'stale':
        _hasFreshAssets = true;
        _endWorker();
        _loseEnds(null);
      case 'ended':
        _replaceWorker();
      case final failure:
        _fail(failure.substring('failed:'.length));
    }
  }

  /// Replaces [worker] once it has let go of its [lock], as when the browser ends it.
  void _replaceOnceEnded(Worker worker, String lock) {
    void onEnd() => _worker == worker ? _replaceWorker() : null;
    // After the storage has been cleared, Chromium keeps the page's locks apart from
    // those of new workers. The lock then looks free from the start, and says nothing.
    void onFirstLook(JSAny? granted) {
      if (granted != null) return;
      requestLock(lock, {'mode': 'shared'}.jsify(), onEnd.toJS);
    }

    final now = {'mode': 'shared', 'ifAvailable': true};
    requestLock(lock, now.jsify(), onFirstLook.toJS);
  }

  void _replaceWorker() {
    _endWorker();
    _loseEnds(_hasFiles ? null : _memoryLost);
  }

  void _fail(String cause) {
    _endWorker();
    _loseEnds(SqlException(cause, extendedCode: ResultCode.cannotOpen));
  }

  void _endWorker() {
    _worker
      ?..onmessage = null
      ..onerror = null
      ..terminate();
    _worker = null;
  }

  void _loseEnds(DatabaseException? fault) {
    final ends = _ends.values.toList();
    _ends.clear();
    for (final end in ends) {
      end.lose(fault);
    }
  }

  void _suspend() {
    _isSuspended = true;
    _endWorker();
  }

  void _resume() {
    if (!_isSuspended || _isReplaced) return;
    _isSuspended = false;
    _loseEnds(null);
  }

  /// A hot restart keeps the page, so the last run's worker would keep its transactions.
  bool _replaceEarlierLink() {
    void stop() {
      _isReplaced = true;
      _endWorker();
    }

    if (!_hasFiles) return true;
    _stopLink?.callAsFunction();
    _stopLink = stop.toJS;
    return true;
  }
}

/// Asks the browser not to evict the origin's storage. Firefox would put that
/// question to the user, so there it is left to the app.
void _askToKeepStorage() {
  // Only a page can ask, and only one that may have storage at all.
  if (document == null || userAgent.contains('Firefox/')) return;
  storage?.persist().toDart.ignore();
}

@JS('liveliteStopLink')
external JSFunction? _stopLink;

const SqlException _memoryLost = SqlException(
  "livelite's worker crashed or ran out of memory, and this page's in-memory "
  'databases went with it.',
  extendedCode: ResultCode.internal,
);
