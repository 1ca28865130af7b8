import 'dart:typed_data';

import '../native_build/build_failure.dart';

const int _magic = 0xfeedfacf;
const int _headerSize = 32;
const int _symbolTableCommand = 2;

/// Where the names of symbols start in a 64-bit Mach-O [library].
int stringTableOffset(Uint8List library) {
  int word(int offset) =>
      ByteData.sublistView(library).getUint32(offset, Endian.little);
  if (word(0) == _magic) {
    final int end = _headerSize + word(20);
    for (int at = _headerSize; at < end; at += word(at + 4)) {
      if (word(at) == _symbolTableCommand) return word(at + 16);
    }
  }
  throw const BuildFailure('the library is not 64-bit Mach-O with symbols.');
}
