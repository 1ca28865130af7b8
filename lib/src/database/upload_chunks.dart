import 'dart:async';
import 'dart:math';
import 'dart:typed_data';

import '../cancel_token.dart';

/// Cuts and joins the pieces of an app's stream into chunks of one size.
final class UploadChunks {
  /// Chunks of [size] bytes, and a shorter last one. If there is a [length], the
  /// stream must have just so many. [token] ends a wait for the stream.
  UploadChunks(
    Stream<List<int>> stream,
    int size, {
    int? length,
    CancelToken? token,
  }) : _source = StreamIterator<List<int>>(stream),
       _buffer = Uint8List(size),
       _length = length,
       _token = token;

  final StreamIterator<List<int>> _source;
  final Uint8List _buffer;
  final int? _length;
  final CancelToken? _token;
  List<int> _piece = const <int>[];
  int _taken = 0;
  int _filled = 0;
  int _total = 0;

  /// The latest chunk, until the next [moveNext].
  Uint8List get current => Uint8List.sublistView(_buffer, 0, _filled);

  /// Gathers the next chunk. Returns false if no byte is left. A short chunk is the last.
  Future<bool> moveNext() async {
    _token?.throwIfCancelled();
    _filled = 0;
    while (_filled < _buffer.length) {
      if (_taken == _piece.length && !await _nextPiece()) break;
      final count = min(_piece.length - _taken, _buffer.length - _filled);
      _buffer.setRange(_filled, _filled += count, _piece, _taken);
      _taken += count;
    }
    return _filled > 0;
  }

  Future<bool> _nextPiece() async {
    final hasPiece = await untilCancelled(_token, _source.moveNext);
    _piece = hasPiece ? _source.current : const <int>[];
    _taken = 0;
    _total += _piece.length;
    if (_length case final length? when _total > length) {
      throw ArgumentError(
        'The stream has more bytes than the length, $length.',
      );
    }
    if (_length case final length? when !hasPiece && _total < length) {
      throw ArgumentError(
        'The stream has $_total bytes, fewer than the length, $length.',
      );
    }
    return hasPiece;
  }

  /// Runs [work], and then stops listening, without waiting for a stream that has stalled.
  Future<T> use<T>(Future<T> Function(UploadChunks chunks) work) async {
    try {
      return await work(this);
    } finally {
      _source.cancel().ignore();
    }
  }
}
