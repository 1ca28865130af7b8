/// The 64-bit FNV-1a hash of [bytes], as text.
///
/// It notices stale and damaged files. It is no defence against forged ones.
String checksum(Iterable<int> bytes) {
  int hash = 0xcbf29ce484222325;
  for (final int byte in bytes) {
    hash = (hash ^ byte) * 0x100000001b3;
  }
  return BigInt.from(hash).toUnsigned(64).toRadixString(16);
}
