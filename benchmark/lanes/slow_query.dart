import 'dart:math';

import '../harness/lane.dart';
import 'reads.dart';
import 'tables.dart';

/// The figures of [slowQuery]: how many point reads ended before the query did,
/// and the microseconds that the slowest of all took.
const String readsMeanwhile = 'readsMeanwhile', slowestRead = 'slowestRead';

const Duration _betweenReads = Duration(milliseconds: 100);

/// Runs a query that is sized, by a trial, to take about two seconds, and asks
/// for a row now and then while it runs.
Future<Workload> slowQuery(Stage stage) async {
  final db = await stage.open();
  final readRow = await pointReader(db, 1);
  Future<void> countTo(int limit) async {
    final rows = await db.select('$numbers SELECT max(n) AS n FROM numbers', [
      limit,
    ]);
    expectEqual(rows.single['n'], limit, 'count');
  }

  const trial = 1000000;
  final clock = Stopwatch()..start();
  await countTo(trial);
  final limit = trial * 2000000 ~/ clock.elapsedMicroseconds;
  final figures = <String, double>{};
  return Workload(figures: figures, () async {
    var isRunning = true;
    final query = countTo(limit).whenComplete(() => isRunning = false);
    var (answered, slowest) = (0, 0);
    while (true) {
      await Future.any([query, Future<void>.delayed(_betweenReads)]);
      if (!isRunning) break;
      clock.reset();
      await readRow();
      slowest = max(slowest, clock.elapsedMicroseconds);
      if (isRunning) answered++;
    }
    figures[readsMeanwhile] = answered.toDouble();
    figures[slowestRead] = slowest.toDouble();
  });
}
