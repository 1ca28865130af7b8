import '../../cancel_token.dart';
import '../../results/results.dart';
import '../../tuning.dart' as tuning;
import '../../wire/wire.dart';
import 'turns.dart';

/// Encoded rows, which the garbage collector owns from the start.
final class RetainedBytes {
  /// Takes the data of [reply].
  RetainedBytes(Reply reply) : _rows = reply.takeRows(null);

  final ResultSet _rows;
}

/// A browser has no isolates, so this maps [rows] here, in slices.
Future<List<T>> mapElsewhere<T>(
  RetainedBytes rows,
  T Function(ResultRow) map,
  CancelToken? token,
) async {
  token?.throwIfCancelled();
  final (objects, slice) = (<T>[], Stopwatch()..start());
  for (final row in rows._rows) {
    objects.add(map(row));
    if (objects.length % tuning.rowsPerClockCheck != 0 ||
        slice.elapsedMicroseconds < tuning.mappingMicros) {
      continue;
    }
    await nextTurn();
    token?.throwIfCancelled();
    slice.reset();
  }
  return objects;
}
