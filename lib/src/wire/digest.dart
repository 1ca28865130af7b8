import 'dart:typed_data';

/// Stands for all results of one run of a watch. `native/src/reader/watched.rs`
/// makes it: three hashes of eight bytes.
extension type Digest(Uint8List _bytes) {
  /// Whether the runs had equal results. If they ran the same queries, in
  /// whatever order, results are matched by query, and otherwise by position.
  bool hasResultsOf(Digest other) =>
      _agrees(other, _agrees(other, _queries) ? _byQuery : _byOrder);

  static const int _queries = 0;
  static const int _byQuery = 8;
  static const int _byOrder = 16;

  bool _agrees(Digest other, int start) {
    for (var at = start; at < start + 8; at++) {
      if (_bytes[at] != other._bytes[at]) return false;
    }
    return true;
  }
}
