/// Headless Chromium, driven by its DevTools protocol.
library;

import 'dart:convert';
import 'dart:io';

import 'support.dart';

/// The browser's command, or null if none is on PATH.
final String? chromium = ['chromium', 'google-chrome'].where((command) {
  try {
    return Process.runSync(command, ['--version']).exitCode == 0;
  } on ProcessException {
    return false;
  }
}).firstOrNull;

/// A browser that is closed when the test ends.
final class Browser {
  Browser._(this._socket, this._ended)
    : _messages = _socket
          .map((text) => jsonDecode(text as String) as Map)
          .asBroadcastStream();

  final WebSocket _socket;
  final Future<void> Function() _ended;
  final Stream<Map> _messages;
  int _lastId = 0;

  /// Starts [chromium] on [profile], or on an empty one.
  static Future<Browser> start({Directory? profile}) async {
    final isRoot = '${Process.runSync('id', ['-u']).stdout}'.trim() == '0';
    final process = await Process.start(chromium!, [
      ...['--headless', '--disable-gpu', '--disable-quic', '--no-first-run'],
      ...['--disable-background-networking', '--disable-component-update'],
      ...['--disable-sync', '--remote-debugging-port=0'],
      '--user-data-dir=${(profile ?? tempFolder()).path}',
      // It refuses to start as root otherwise.
      if (isRoot) '--no-sandbox',
      'about:blank',
    ]);
    process.stdout.drain<void>().ignore();
    final log = Recorder(
      process.stderr.transform(utf8.decoder).transform(const LineSplitter()),
      patience: const Duration(minutes: 1),
    );
    addTearDown(() {
      process.kill();
      // Its children share the pipe, and write to the profile until they end.
      return log.done();
    });
    String? address;
    while (address == null) {
      address = RegExp(r'ws://\S+').stringMatch(await log.next());
    }
    final socket = await WebSocket.connect(address);
    addTearDown(socket.close);
    return Browser._(socket, log.done);
  }

  /// Quits, as a user does, and waits until the profile is free.
  Future<void> quit() {
    // It may end before it answers.
    _call('Browser.close', {}).ignore();
    return _ended();
  }

  /// Opens [page] in a new tab, and waits for it to load.
  Future<Tab> open(Uri page) async {
    final target = await _call('Target.createTarget', {'url': 'about:blank'});
    final session = await _call('Target.attachToTarget', {
      'targetId': target['targetId'],
      'flatten': true,
    });
    final tab = Tab._(this, session['sessionId'] as String);
    await tab.call('Page.enable', {});
    await tab._load('Page.navigate', {'url': '$page'});
    return tab;
  }

  Future<Map> _call(String method, Map parameters, [String? session]) async {
    final id = ++_lastId;
    final answer = _messages.firstWhere((message) => message['id'] == id);
    final call = {'id': id, 'method': method, 'params': parameters};
    _socket.add(jsonEncode({...call, 'sessionId': ?session}));
    return (await answer)['result'] as Map? ?? fail('${await answer}');
  }
}

/// One page of a [Browser].
final class Tab {
  Tab._(this._browser, this._session);

  final Browser _browser;
  final String _session;
  bool _isClosed = false;

  /// Calls a [method] of the protocol.
  Future<Map> call(String method, Map parameters) =>
      _browser._call(method, parameters, _session);

  /// Closes it, as a user does, unless that has been done.
  Future<void> close() async {
    if (_isClosed) return;
    _isClosed = true;
    final target = (await call('Target.getTargetInfo', {}))['targetInfo'];
    await _browser._call('Target.closeTarget', {
      'targetId': target['targetId'],
    });
  }

  /// The value of a JavaScript [expression].
  Future<Object?> evaluate(String expression) async {
    final answer = await call('Runtime.evaluate', {
      'expression': expression,
      'awaitPromise': true,
      'returnByValue': true,
    });
    expect(answer['exceptionDetails'], isNull);
    return answer['result']['value'];
  }

  /// Waits until [condition], in JavaScript, holds after a change to the page.
  Future<void> until(String condition) => evaluate('''
    new Promise((resolve) => {
      const check = () => ($condition) && resolve(observer.disconnect());
      const observer = new MutationObserver(check);
      observer.observe(document, { attributes: true, childList: true, subtree: true });
      check();
    })''');

  /// Loads the page again, and waits for that.
  Future<void> reload() => _load('Page.reload', {});

  Future<void> _load(String method, Map parameters) => Future.wait([
    _browser._messages.firstWhere(
      (message) =>
          message['method'] == 'Page.loadEventFired' &&
          message['sessionId'] == _session,
    ),
    call(method, parameters),
  ]);
}
