/// The little of the DOM that the page uses. None of it parses markup.
library;

// These have the browser's names.
// ignore_for_file: public_member_api_docs

import 'dart:async';
import 'dart:js_interop';

extension type Event._(JSObject _) implements JSObject {
  external String? get key;
  external bool get shiftKey;
  external bool get isComposing;
  external void preventDefault();
}

extension type EventTarget._(JSObject _) implements JSObject {
  external void addEventListener(String type, JSFunction listener);

  /// Errors of [listener] go to the current zone, which the browser knows nothing of.
  void on(String type, void Function(Event event) listener) => addEventListener(
    type,
    Zone.current.bindUnaryCallbackGuarded(listener).toJS,
  );
}

extension type Element._(JSObject _) implements EventTarget {
  external String className, textContent, value, href, dir;
  external String ariaCurrent, ariaPressed;
  external bool hidden, disabled, inert, open;
  external num scrollTop;
  external bool get isConnected;
  @JS('getBoundingClientRect')
  external Box box();
  external Element? querySelector(String selector);
  external void insertBefore(Element child, Element? next);
  external void remove();
  external void click();
  external void focus([JSAny? options]);
  external void scrollIntoView(JSAny? options);
}

extension type Box._(JSObject _) implements JSObject {
  external num top, bottom, height;
}

extension type Document._(JSObject _) implements Element {
  external Element get body;
  external Element createElement(String tag);
}

extension type Storage._(JSObject _) implements JSObject {
  external String? getItem(String key);
  external void setItem(String key, String value);
}

@JS()
external Storage get localStorage;

@JS()
external Document get document;

@JS()
external EventTarget get window;

@JS('location.hash')
external String hash;

@JS('history.replaceState')
external void replaceAddress(JSAny? state, String unused, String address);

@JS('document.querySelector')
external Element? find(String selector);

/// The element of `index.html` that has this [id].
Element byId(String id) => find('#$id')!;

/// A new element, such as `p` or `p.quote`, with [text] and then [children].
Element element(String name, String text, [List<Element> children = const []]) {
  final [tag, ...classes] = name.split('.');
  final element = document.createElement(tag)..textContent = text;
  if (classes.isNotEmpty) element.className = classes.join(' ');
  for (final child in children) {
    element.insertBefore(child, null);
  }
  return element;
}

/// A [count] with its noun, such as "1,200 messages".
String counted(int count, String one, [String? many]) =>
    '${counts.format(count)} ${count == 1 ? one : many ?? '${one}s'}';

/// These write a count, and a time in milliseconds since 1970, in the user's language.
final Format counts = _numberFormat(),
    times = _timeFormat(
      JSArray(),
      {'dateStyle': 'medium', 'timeStyle': 'short'}.jsify(),
    );

extension type Format._(JSObject _) implements JSObject {
  external String format(int value);
}

@JS('Intl.NumberFormat')
external Format _numberFormat();

@JS('Intl.DateTimeFormat')
external Format _timeFormat(JSArray<JSString> locales, JSAny? options);
