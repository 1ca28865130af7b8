import 'dart:io';
import 'dart:typed_data';

import '../../tool/native_build/programs.dart';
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

/// The faults of a Mach-O library that exports one symbol, and has its string
/// table at [offset].
List<String> _appleFaults(int offset) {
  final names = '\x00_livelite_open\x00'.codeUnits;
  final words = Uint32List.fromList([
    ...[0xfeedfacf, 0x0100000c, 0, 8, 2, 48, 0, 0], // The header
    ...[0x1b, 24, 1, 2, 3, 4], // LC_UUID
    ...[2, 24, 80, 1, offset, names.length], // LC_SYMTAB
    ...[1, 3, 0, 0], // An external symbol
  ]);
  final bytes = Uint8List(offset + names.length)
    ..setAll(0, words.buffer.asUint8List())
    ..setAll(offset, names);
  final library = File(tempPath('liblivelite.dylib'))..writeAsBytesSync(bytes);
  return faultsOf(library, Target.macosArm64, []);
}

void main() => group(
  'packaging',
  skip: Platform.isLinux ? null : 'it builds ELF files',
  () {
    test('accepts a small library of our own symbols', () {
      expect(_faults(_ours), isEmpty);
    });

    test(
      'refuses a Mach-O library only if its string table is misaligned',
      skip: Programs(Platform.environment).find('llvm-nm') == null
          ? 'it needs llvm-nm'
          : null,
      () {
        expect(_appleFaults(96), isEmpty);
        expect(_appleFaults(100), [contains('not aligned to 8 bytes')]);
        expect(_appleFaults(104), isEmpty);
      },
    );

    for (final (source, fault) in [
      ('', 'exports nothing'),
      ('$_ours int sqlite3_open;', 'exports sqlite3_open'),
      ('const char livelite_file[] = "/home/zoë/a.rs";', 'contains the path'),
      (
        'const char livelite_padding[5000000] = {1};',
        'bytes, and the limit is',
      ),
    ]) {
      test('refuses a library: $fault', () {
        expect(_faults(source), [contains(fault)]);
      });
    }
  },
);
