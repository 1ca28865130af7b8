import 'dart:async';
import 'dart:math';
import 'dart:typed_data';

import '../cancel_token.dart';

/// Cuts and joins a stream's chunks into parts of one size.
final class Parts {
  /// Parts of [size] bytes, and a shorter last one. If there is a [length], the
  /// stream must have just so many. [token] ends a wait for the stream.
  Parts(Stream<List<int>> stream, int size, {int? length, CancelToken? token})
    : _chunks = StreamIterator<List<int>>(stream),
      _buffer = Uint8List(size),
      _length = length,
      _token = token;

  final StreamIterator<List<int>> _chunks;
  final Uint8List _buffer;
  final int? _length;
  final CancelToken? _token;
  List<int> _chunk = const <int>[];
  int _taken = 0;
  int _filled = 0;
  int _total = 0;

  /// The latest part, until the next [moveNext].
  Uint8List get current => Uint8List.sublistView(_buffer, 0, _filled);

  /// Gathers the next part; false if no byte is left. A short part is the last.
  Future<bool> moveNext() async {
    _token?.throwIfCancelled();
    _filled = 0;
    while (_filled < _buffer.length) {
      if (_taken == _chunk.length && !await _nextChunk()) break;
      final count = min(_chunk.length - _taken, _buffer.length - _filled);
      _buffer.setRange(_filled, _filled += count, _chunk, _taken);
      _taken += count;
    }
    return _filled > 0;
  }

  Future<bool> _nextChunk() async {
    final hasChunk = await untilCancelled(_token, _chunks.moveNext);
    _chunk = hasChunk ? _chunks.current : const <int>[];
    _taken = 0;
    _total += _chunk.length;
    if (_length case final length? when _total > length) {
      throw ArgumentError(
        'The stream has more bytes than the length, $length.',
      );
    }
    if (_length case final length? when !hasChunk && _total < length) {
      throw ArgumentError(
        'The stream has $_total bytes, fewer than the length, $length.',
      );
    }
    return hasChunk;
  }

  /// Runs [work], and then stops listening, without waiting for a stream that has stalled.
  Future<T> use<T>(Future<T> Function(Parts parts) work) async {
    try {
      return await work(this);
    } finally {
      _chunks.cancel().ignore();
    }
  }
}
