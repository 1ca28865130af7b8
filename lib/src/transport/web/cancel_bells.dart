import 'dart:js_interop';

import 'browser.dart';

/// Cancels a channel's running statements where no message can reach a busy worker. A *bell*
/// is a blob URL, which the page revokes and `assets/livelite_bells.js` polls.
final class CancelBells {
  /// Whether this browser needs them.
  static final bool areNeeded = suspending == null;

  /// Bells that were never rung serve again, since making one is slow.
  static final List<String> _spare = <String>[];

  final Map<int, String> _urls = <int, String>{};

  /// Gives request [id] a bell, and returns its URL.
  JSString take(int id) =>
      (_urls[id] = _spare.isEmpty
              ? createObjectUrl(Blob())
              : _spare.removeLast())
          .toJS;

  /// Rings the bell of request [id], or else takes it back.
  void end(int id, {required bool rings}) {
    if (_urls.remove(id) case final url?) {
      rings ? revokeObjectUrl(url) : _spare.add(url);
    }
  }

  /// Stops whatever the channel still runs.
  void ringAll() {
    for (final id in _urls.keys.toList()) {
      end(id, rings: true);
    }
  }
}
