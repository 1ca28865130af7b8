import 'dart:io';

import '../../tool/native_build/target.dart';
import '../../tool/packaging/library_checks.dart';
import '../support/support.dart';

const _ours = 'int livelite_open(void) { return 0; }';

List<String> _faults(String source) {
  final library = tempPath('liblivelite.so');
  final file = File('$library.c')..writeAsStringSync(source);
  final result = Process.runSync('cc', [
    '-shared',
    '-fPIC',
    '-s',
    '-o',
    library,
    file.path,
  ]);
  expect(result.exitCode, 0, reason: '${result.stderr}');
  return faultsOf(File(library), Target.host, ['/home/zoë/']);
}

void main() => group(
  'packaging',
  skip: Platform.isLinux ? null : 'it builds ELF files',
  () {
    test('accepts a small library of our own symbols', () {
      expect(_faults(_ours), isEmpty);
    });

    for (final (source, fault) in [
      ('', 'exports nothing'),
      ('$_ours int sqlite3_open;', 'exports sqlite3_open'),
      ('const char livelite_file[] = "/home/zoë/a.rs";', 'contains the path'),
      (
        'const char livelite_padding[3500000] = {1};',
        'bytes, and the limit is',
      ),
    ]) {
      test('refuses a library: $fault', () {
        expect(_faults(source), [contains(fault)]);
      });
    }
  },
);
