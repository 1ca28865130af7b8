/// The program of the tests' page. It does what `test/web/driver/site.dart` asks.
library;

import 'dart:convert';
import 'dart:js_interop';

import '../../support/support.dart';
import 'puppet.dart';

@JS()
external set perform(JSFunction function);

@JS('tell')
external void _tell(String event, String json);

void _emit(String event, Object? value) => _tell(event, jsonEncode(value));

/// Waits for commands, among them those that run the tests of [suites].
void serve(Map<String, void Function()> suites) {
  printLine = (line) => _emit('print', line);
  // Only now and then does a tab need them.
  late final tests = _declare(suites);
  final puppet = Puppet(_emit);
  Future<JSString> answer(List<Object?> command) async {
    try {
      final value = await switch (command) {
        ['tests'] => Future.value(tests.map(_describe).toList()),
        ['test', final int index] => _run(tests[index]),
        _ => puppet.perform(command),
      };
      return jsonEncode({'value': value}).toJS;
    } on Object catch (error) {
      return jsonEncode({'error': '$error'}).toJS;
    }
  }

  perform = ((String json) => answer(jsonDecode(json) as List).toJS).toJS;
  _emit('ready', null);
}

List<Test> _declare(Map<String, void Function()> suites) {
  suites.forEach(group);
  return declaredTests;
}

List<Object?> _describe(Test test) => [
  test.name,
  test.skip,
  test.timeout.inMilliseconds,
];

Future<Object?> _run(Test test) async {
  final (:failed, :skip) = await runTest(test);
  return {'failed': failed, 'skip': skip};
}
