/// The little of the DOM that the page uses. None of it parses markup.
library;

// These have the browser's names.
// ignore_for_file: public_member_api_docs

import 'dart:async';
import 'dart:js_interop';

extension type Event._(JSObject _) implements JSObject {
  external String? get key;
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
  external String className;
  external String textContent;
  external String value;
  external bool hidden;
  external bool disabled;
  external num scrollTop;
  external num get scrollHeight;
  external num get clientHeight;
  external Element? get firstElementChild;
  external Element? get nextElementSibling;
  external Element? querySelector(String selector);
  external void setAttribute(String name, String value);
  external void append(Element child);
  external void insertBefore(Element child, Element? next);
  external void remove();
  external void focus();

  /// Makes [children] the only ones. Those that stay in place keep the focus.
  void showOnly(Iterable<Element> children) {
    var next = firstElementChild;
    for (final child in children) {
      child == next
          ? next = child.nextElementSibling
          : insertBefore(child, next);
    }
    while (next != null) {
      final stale = next;
      next = stale.nextElementSibling;
      stale.remove();
    }
  }
}

extension type Document._(JSObject _) implements EventTarget {
  external bool get hidden;
  external Element get body;
  external Element createElement(String tag);
  external Element? getElementById(String id);
}

@JS()
external Document get document;

@JS()
external EventTarget get window;

@JS('location.hash')
external String hash;

/// The element of `index.html` that has this [id].
Element byId(String id) => document.getElementById(id)!;

/// A new element, such as `p` or `p.quote`, with [text] and then [children].
Element element(
  String name, {
  String text = '',
  List<Element> children = const [],
}) {
  final [tag, ...classes] = name.split('.');
  final element = document.createElement(tag)..textContent = text;
  if (classes.isNotEmpty) element.className = classes.join(' ');
  for (final child in children) {
    element.append(child);
  }
  return element;
}

/// [count] as the user's language writes it.
String formatted(int count) => _numbers.format(count);

/// A time in [milliseconds] since 1970, as the user's language writes it.
String formattedTime(int milliseconds) => _times.format(milliseconds);

final _NumberFormat _numbers = _NumberFormat();
final _DateTimeFormat _times = _DateTimeFormat(
  JSArray<JSString>(),
  {'dateStyle': 'medium', 'timeStyle': 'short'}.jsify(),
);

@JS('Intl.NumberFormat')
extension type _NumberFormat._(JSObject _) implements JSObject {
  external factory _NumberFormat();

  external String format(int number);
}

@JS('Intl.DateTimeFormat')
extension type _DateTimeFormat._(JSObject _) implements JSObject {
  external factory _DateTimeFormat(JSArray<JSString> locales, JSAny? options);

  external String format(num milliseconds);
}
