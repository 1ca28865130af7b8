/// The little that the tests ask of a browser itself.
library;

import '../../support/browser.dart';

/// A browser with an empty profile.
abstract interface class WebBrowser {
  /// Opens an empty tab.
  Future<BrowserTab> newTab();
}

/// A tab of a [WebBrowser].
abstract interface class BrowserTab {
  /// Starts to load [url].
  Future<void> navigate(String url);

  /// Closes it, as a user does.
  Future<void> close();

  /// Calls a [method] of the DevTools protocol, or skips the test for lack of that.
  Future<void> devTools(String method, Map parameters);
}

/// Headless Chromium.
final class Chromium implements WebBrowser {
  Chromium._(this._browser);

  final Browser _browser;

  /// Starts it, until the test ends.
  static Future<Chromium> start() async => Chromium._(await Browser.start());

  @override
  Future<BrowserTab> newTab() async =>
      _ChromiumTab(await _browser.open(Uri.parse('about:blank')));
}

final class _ChromiumTab implements BrowserTab {
  _ChromiumTab(this._tab);

  final Tab _tab;

  @override
  Future<void> navigate(String url) => devTools('Page.navigate', {'url': url});

  @override
  Future<void> close() => _tab.close();

  @override
  Future<void> devTools(String method, Map parameters) =>
      _tab.call(method, parameters);
}
