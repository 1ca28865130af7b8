import '../channel/call.dart';
import '../channel/channel.dart';
import '../wire/wire.dart';

/// The large results of a watch's last run. The core sends the next run only the
/// segments that have changed, and goes by `native/src/subscriptions/sent.rs`.
final class WatchedResults {
  /// Gives each result to the request on [_channel] that has asked for it.
  WatchedResults(this._channel);

  final Channel _channel;

  /// The results of the last run that ended and of those since, by the core's
  /// numbers for their queries.
  Map<int, SegmentedRows> _last = {}, _current = {};

  /// The new segments of the result that comes next.
  List<BufferRows> _fresh = [];

  /// Takes a segment, or the splice that completes a result.
  void receive(Reply reply) {
    if (reply.kind == ReplyKind.segment) return _addSegment(reply);
    final (query, request) = reply.select;
    final rows = _current[query] = SegmentedRows.spliced(
      reply.takeBytes(),
      _current[query] ?? _last[query],
      _fresh,
    );
    _fresh = [];
    if (_channel.receiverOf(request) case final Request call) {
      call.takeAhead(rows);
    }
  }

  /// Lets the segments of one result share their columns.
  void _addSegment(Reply reply) =>
      _fresh.add(BufferRows(reply.takeBytes(), _fresh.lastOrNull?.shape));

  /// Forgets the results that the run has not read, as the core does.
  void endRun() {
    if (_last.isEmpty && _current.isEmpty) return;
    _last = _current;
    _current = {};
  }

  /// Forgets all, since a new engine knows of none.
  void clear() {
    _last = {};
    _current = {};
    _fresh = [];
  }
}
