import 'dart:io';

import '../support/support.dart';

void _testCapped(
  String description,
  String name,
  int megabytes,
  Pattern error,
) {
  test(description, timeout: const Duration(minutes: 2), () async {
    final child = await Child.dart(
      'test/faults/capped_process.dart',
      [tempPath(), name, '$megabytes'],
      // The cap counts what each of glibc's arenas keeps after a free, so with
      // several, what fits would depend on which thread runs a call.
      environment: {'MALLOC_ARENA_MAX': '1'},
    );
    final [...outcomes, stored] = await child.output();
    expect(outcomes, allOf([isNotEmpty, everyElement(contains(error))]));
    expect(stored, '[{v: 1}, {v: 3}]');
  });
}

void main() {
  group('under a cap', skip: Platform.isLinux ? null : 'needs Linux', () {
    _testCapped(
      'a runaway result names the limit',
      'runaway',
      1500,
      RegExp('1 GiB.*selectChunks'),
    );
    _testCapped(
      'running out of memory is an error that stores nothing',
      'hungry',
      100,
      RegExp('out of memory', caseSensitive: false),
    );
    _testCapped(
      'very deep SQL names the limit',
      'deep',
      // SQLite parses a whole compound before it counts the terms, which here takes about 90 MB.
      130,
      RegExp('too large|too many|Recursion limit'),
    );
  });
}
