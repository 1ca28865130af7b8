/// A value of 500 MB, in and out.
library;

import 'dart:typed_data';

import '../harness/lane.dart';
import 'checks.dart';
import 'livelite_driver.dart';

const int _chunkBytes = 64 << 10;
const int _chunks = 8000;

final List<Check> blobChecks = [
  Check(
    'blob-memory',
    'Memory for a blob of 500 MB, in and out',
    [_lane],
    (of) => of.single.grownBytes.toDouble(),
    50e6,
    Unit.bytes,
  ),
  Check(
    'blob-gap',
    'Longest event-loop gap during a blob of 500 MB, in and out',
    [_lane],
    (of) => of.single.longestGap!,
    8000,
    Unit.gap,
  ),
];

const Lane _lane = Lane(
  'blob',
  '`writeBlob`, then `readBlob`, of 500 MB',
  _inAndOut,
  schedule: Schedule.watched,
);

/// The blob is not the last column, and a stream reads the rest of its row.
Future<Workload> _inAndOut(Stage stage) async {
  final db = await openDatabase(stage);
  await db.executeScript("""
    CREATE TABLE file(id INTEGER PRIMARY KEY, data BLOB, name TEXT);
    INSERT INTO file VALUES (1, NULL, 'film')""");
  db.stream("SELECT id FROM file WHERE name = 'film'").listen(null);
  await db.settled();
  // A new buffer for each chunk, as a file or a socket gives them.
  Stream<Uint8List> chunks() async* {
    for (var i = 0; i < _chunks; i++) {
      yield Uint8List(_chunkBytes)..last = i & 1;
    }
  }

  return Workload(() async {
    const length = _chunks * _chunkBytes;
    await db.writeBlob('file', 'data', 1, chunks(), length: length);
    var (read, odd) = (0, 0);
    await for (final chunk in db.readBlob('file', 'data', 1)) {
      read += chunk.length;
      odd += chunk.last;
    }
    expectEqual((read, odd), (length, _chunks ~/ 2), 'blob');
  });
}
