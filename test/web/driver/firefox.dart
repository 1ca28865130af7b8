import 'dart:convert';
import 'dart:io';

import '../../support/support.dart';
import 'browsers.dart';

/// Turns off all that would leave this machine.
const Map<String, Object> _preferences = {
  'app.normandy.enabled': false,
  'app.shield.optoutstudies.enabled': false,
  'app.update.disabledForTesting': true,
  'browser.aboutwelcome.enabled': false,
  'browser.discovery.enabled': false,
  'browser.newtab.preload': false,
  'browser.newtabpage.enabled': false,
  'browser.newtabpage.activity-stream.feeds.telemetry': false,
  'browser.newtabpage.activity-stream.feeds.system.topstories': false,
  'browser.newtabpage.activity-stream.showSponsoredTopSites': false,
  'browser.region.network.url': '',
  'browser.region.update.enabled': false,
  'browser.safebrowsing.blockedURIs.enabled': false,
  'browser.safebrowsing.downloads.enabled': false,
  'browser.safebrowsing.malware.enabled': false,
  'browser.safebrowsing.phishing.enabled': false,
  'browser.safebrowsing.provider.mozilla.updateURL': '',
  'browser.search.update': false,
  'browser.startup.homepage_override.mstone': 'ignore',
  'browser.startup.page': 0,
  'browser.topsites.contile.enabled': false,
  'browser.urlbar.merino.endpointURL': '',
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'datareporting.usage.uploadEnabled': false,
  'dom.push.connection.enabled': false,
  'extensions.blocklist.enabled': false,
  'extensions.getAddons.cache.enabled': false,
  'extensions.systemAddon.update.enabled': false,
  'extensions.update.enabled': false,
  'geo.provider.network.url': '',
  'identity.fxaccounts.enabled': false,
  'media.gmp-manager.updateEnabled': false,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'network.dns.disablePrefetch': true,
  'network.http.speculative-parallel-limit': 0,
  'network.trr.mode': 5,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  'telemetry.fog.test.localhost_port': -1,
  'toolkit.telemetry.enabled': false,
  'toolkit.telemetry.server': '',
  'toolkit.telemetry.unified': false,
};

/// Headless Firefox, driven by WebDriver BiDi.
final class Firefox implements WebBrowser {
  Firefox._(this._socket)
    : _messages = _socket
          .map((text) => jsonDecode(text as String) as Map)
          .asBroadcastStream();

  final WebSocket _socket;
  final Stream<Map> _messages;
  int _lastId = 0;

  /// Starts [command], until the test ends.
  static Future<Firefox> start(String command) async {
    final profile = tempFolder().path;
    File('$profile/user.js').writeAsStringSync(
      [
        for (final MapEntry(:key, :value) in _preferences.entries)
          'user_pref("$key", ${jsonEncode(value)});\n',
      ].join(),
    );
    final process = await Process.start(
      command,
      [
        '--headless',
        '--no-remote',
        '--profile',
        profile,
        '--remote-debugging-port=0',
      ],
      environment: {
        'HOME': profile,
        'MOZ_CRASHREPORTER_DISABLE': '1',
        'MOZ_DISABLE_NONLOCAL_CONNECTIONS': '1',
      },
    );
    process.stdout.drain<void>().ignore();
    final log = Recorder(
      process.stderr.transform(utf8.decoder).transform(const LineSplitter()),
      patience: const Duration(minutes: 1),
    );
    addTearDown(() {
      process.kill();
      return log.done();
    });
    String? address;
    while (address == null) {
      address = RegExp(r'ws://\S+').stringMatch(await log.next());
    }
    final socket = await WebSocket.connect('$address/session');
    addTearDown(socket.close);
    final firefox = Firefox._(socket);
    await firefox._call('session.new', {'capabilities': {}});
    return firefox;
  }

  @override
  Future<BrowserTab> newTab() async {
    final tab = await _call('browsingContext.create', {'type': 'tab'});
    return _FirefoxTab(this, tab['context'] as String);
  }

  Future<Map> _call(String method, Map parameters) async {
    final id = ++_lastId;
    final answer = _messages.firstWhere((message) => message['id'] == id);
    _socket.add(jsonEncode({'id': id, 'method': method, 'params': parameters}));
    return (await answer)['result'] as Map? ?? fail('${await answer}');
  }
}

final class _FirefoxTab implements BrowserTab {
  _FirefoxTab(this._firefox, this._context);

  final Firefox _firefox;
  final String _context;

  @override
  Future<void> navigate(String url) => _firefox._call(
    'browsingContext.navigate',
    {'context': _context, 'url': url},
  );

  @override
  Future<void> close() =>
      _firefox._call('browsingContext.close', {'context': _context});

  @override
  Future<void> devTools(String method, Map parameters) =>
      skipTest('Firefox has no $method');
}
