import '../../support/concurrency.dart';
import '../dice.dart';
import '../scene.dart';
import '../writes.dart';
import 'queries.dart';
import 'schema.dart';
import 'values.dart';
import 'writes.dart';

/// A messenger with 1,000 to 3,000 messages, so that its queries are patched.
final class PatchingScene implements Scene {
  /// As a [SceneMaker].
  PatchingScene(this._dice, this._path, BeforeCommit hook)
    : _values = Values(_dice) {
    _writes = MessengerWrites(_dice, _values, hook);
  }

  final Dice _dice;
  final String _path;
  final Values _values;
  late final MessengerWrites _writes;

  @override
  int get steps => 250;

  @override
  int get mostFollowers => 8;

  @override
  Iterable<List<Write>> setUp() => [
    [_writes.script(messengerSchema(_dice))],
    [
      _writes.fill('users', 0, userCount),
      _writes.fill('chats', 0, chatCount),
      _writes.fill('messages', 0, _values.messageCount),
      _writes.fill('marks', 0, 1000),
    ],
  ];

  @override
  Followed query() => ShapedQuery(_dice, _values);

  @override
  List<Write> burst(int least, int most) =>
      most > 1 && _path != ':memory:' && _dice.oneIn(5)
      ? [_fromAnotherIsolate(_dice.several(3, 8, _writes.scriptPart))]
      : _dice.several(least, most, _writes.any);

  Write _fromAnotherIsolate(List<String> parts) {
    final here = _writes.script(parts);
    return (
      text: 'in another isolate, ${here.text}',
      send: (_) => _runElsewhere(_path, parts.join('; ')),
      parts: here.parts,
    );
  }
}

Future<void> _runElsewhere(String path, String script) =>
    inIsolate(path, (db) => db.executeScript(script));
