/// Checks what `explainStream` claims against the traces of a stream.
library;

import 'package:livelite/livelite.dart';

import '../../support/expect.dart';
import '../dice.dart';
import '../follower.dart';
import '../outcome.dart';
import '../writes.dart';
import 'queries.dart';
import 'scene.dart';
import 'schema.dart';

const _quick = Duration(milliseconds: 2);

/// Follows a query of each shape alone in the world of [seed], through one-row writes to each of
/// its tables. It counts the patches of each shape in [patches], and throws a [TestFailure] if a
/// result is wrong, or a query that is called patched runs in full without cause.
Future<void> checkClaims(int seed, Map<CompoundShape, int> patches) async {
  final dice = Dice(seed);
  final scene = CompoundsScene(dice, '', (_) async {});
  final db = await Database.open(':memory:');
  try {
    for (final write in scene.setUp().expand((burst) => burst)) {
      await write.send(db);
    }
    for (final shape in CompoundShape.values) {
      final count = await _check(
        db,
        scene,
        CompoundQuery(dice, shape),
        'seed $seed, ${shape.name}',
      );
      patches.update(shape, (known) => known + count, ifAbsent: () => count);
    }
  } finally {
    await db.close();
  }
}

Future<int> _check(
  Database db,
  CompoundsScene scene,
  CompoundQuery query,
  String where,
) async {
  final CompoundQuery(:sql, :parameters) = query;
  final plan = await db.explainStream(sql, parameters);
  final runs = <QueryTrace>[];
  late Outcome shown;
  final subscriptions = [
    db.stream(sql, parameters).listen((rows) => shown = Outcome.of(rows)),
    db.traces.where((trace) => trace.sql == sql).listen(runs.add),
  ];
  await db.settled();
  // A query of one table that is quick anyway keeps no parts.
  var isClaimed = plan.isPatched && RegExp('JOIN|.SELECT|OVER').hasMatch(sql);
  var (patches, slowRuns) = (0, 0);
  final tables = {
    ...writableColumns.keys.where(plan.tables.containsKey),
    // Their triggers write to the full-text table.
    if (plan.tables.containsKey('search')) ...['entries', 'kinds'],
  };
  for (final table in [
    for (var round = 0; round < 10; round++) ...tables,
    'entries',
    'kinds',
  ]) {
    final write = scene.writes.statementFor(table, null, isOneRow: true);
    runs.clear();
    await outcomeOf(db.execute(write));
    await db.settled();
    // The select that follows has a trace too, which may come late.
    final live = runs.where((trace) => trace.causedBy != null).toList();
    // Totals are kept only once a run has been slow, and on a busy machine any run may be the first.
    final fullRuns = live.where((trace) => !trace.isPatch);
    if (patches == 0) {
      slowRuns += fullRuns.where((trace) => trace.running > _quick).length;
    }
    final hasRunInFull = fullRuns.isNotEmpty && (patches > 0 || slowRuns > 1);
    patches += live.where((trace) => trace.isPatch).length;
    final fresh = await stateOf(db, query);
    if (!shown.matches(fresh)) {
      fail(
        'With $where, after $write\n$query\nshows ${shown.beside(fresh)}\nnot ${fresh.beside(shown)}',
      );
    }
    // Many rows join to one of these, and can use up the reserve of a LIMIT by leaving at once.
    final mayDrain =
        sql.contains('LIMIT') && ['accounts', 'kinds'].contains(table);
    if (isClaimed &&
        hasRunInFull &&
        mayDrain &&
        sql.contains(RegExp(r'(WHERE|BY|,) [ak]\.name'))) {
      isClaimed = false;
    } else if (isClaimed && hasRunInFull) {
      // The write may have brought what rules patching out, such as a tie.
      if ((await db.explainStream(sql, parameters)).isPatched) {
        fail(
          'With $where, $write\nran this in full, though it is called patched:\n$query',
        );
      }
      isClaimed = false;
    }
  }
  await Future.wait(subscriptions.map((one) => one.cancel()));
  return patches;
}
