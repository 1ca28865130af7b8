/// The limits on a `watch` of the ledger's dashboard.
library;

import 'dart:async';

import 'package:livelite/livelite.dart';

import '../apps/ledger/bank.dart';
import '../apps/ledger/dashboard.dart';
import '../apps/ledger/schema.dart';
import '../apps/ledger/store.dart';
import '../harness/lane.dart';
import '../harness/system.dart';
import '../lanes/catalog.dart';
import 'checks.dart';
import 'livelite_driver.dart';
import 'patching.dart';

final Lane _writes = _writesLane(historyLength);

final List<Check> dashboardChecks = [
  Check(
    'dashboard-speed',
    "The ledger's dashboard: write to emission, speed-up over its five selects",
    [_writes],
    (of) => of.single.figures['select']! / of.single.figures['emission']!,
    50,
    Unit.times,
    limitIsMinimum: true,
  ),
  Check(
    'dashboard-tenfold',
    'The dashboard: write to emission, at ten times the size',
    [_writesLane(10 * historyLength), _writes],
    (of) => of.first.figures['emission']! / of.last.figures['emission']!,
    2,
    Unit.times,
  ),
  Check(
    'dashboard-first',
    'The dashboard: first result against its five selects',
    [_writes],
    (of) => of.single.figures['first']! / of.single.figures['select']!,
    1.5,
    Unit.times,
  ),
  Check(
    'dashboard-import',
    'An import of 20,000 transactions, under all screens against none',
    [_importLane(hasScreens: true), _importLane(hasScreens: false)],
    (of) => of.first.median / of.last.median,
    1.2,
    Unit.times,
  ),
  Check(
    'dashboard-cpu',
    'Process CPU in a second of five writes, under all screens',
    [_lane('cpu', 'Five writes a second', historyLength, _steadyWrites)],
    (of) => of.single.figures['cpu']!,
    20000,
    Unit.microseconds,
  ),
];

/// Reads the dashboard of a ledger of [length] transactions.
Future<List<ResultSet>> _readDashboard(ReadContext snapshot, int length) =>
    Future.wait([
      for (final query in dashboardQueries(length))
        snapshot.select(query.sql, query.parameters),
    ]);

Lane _lane(
  String name,
  String title,
  int length,
  Future<Workload> Function(LiveliteConnection ledger) setUp, {
  Schedule schedule = Schedule.once,
}) => Lane(
  'dashboard-$name',
  '$title, with ${grouped(length)} transactions',
  (stage) async =>
      await setUp(await const LiveliteDriver().open(stage.path, synced: false)),
  schedule: schedule,
  maxSamples: 7,
  seed: (
    name: 'dashboard-$length',
    make: (stage) async {
      final db = await stage.open();
      await createLedger(db, length: length).whenComplete(db.close);
    },
  ),
);

Lane _writesLane(int length) =>
    _lane('writes-$length', 'Writes under a watch', length, (ledger) async {
      final (db, figures) = (ledger.database, <String, double>{});
      Future<List<ResultSet>> read(ReadContext it) =>
          _readDashboard(it, length);
      return Workload(figures: figures, () async {
        final (selects, firsts, emissions) = (Times(), Times(), Times());
        for (var turn = 0; turn < 5; turn++) {
          await selects.add(() => db.readTransaction(read));
          await firsts.add(() => db.watch(read).first);
        }
        final watch = StreamIterator(db.watch(read));
        var worth = agreedWorth(
          await watch.moveNext().then((_) => watch.current),
        );
        await db.settled();
        for (final entry in transactions(length, 120)) {
          await emissions.add(
            () => Future.wait([watch.moveNext(), enter(ledger, entry)]),
          );
          worth += entry.last! as int;
          expectEqual(agreedWorth(watch.current), worth, 'net worth');
        }
        await watch.cancel();
        figures.addAll({
          'select': selects.median,
          'first': firsts.median,
          'emission': emissions.median,
        });
      });
    });

/// Opens the dashboard, and streams of the balances and a register beside it.
/// Returns a check that they show what the file holds.
Future<Future<void> Function()> _openScreens(Database db) async {
  late List<ResultSet> shown;
  Future<List<ResultSet>> read(ReadContext it) =>
      _readDashboard(it, historyLength);
  db.watch(read).listen((results) => agreedWorth(shown = results));
  for (final query in [balances, register(accounts.first)]) {
    db.stream(query.sql, query.parameters).listen(query.digest);
  }
  await db.settled();
  return () async {
    await db.settled();
    final fresh = await db.readTransaction(read);
    expectEqual(agreedWorth(shown), agreedWorth(fresh), 'net worth');
  };
}

Lane _importLane({required bool hasScreens}) => _lane(
  hasScreens ? 'import' : 'import-alone',
  'An import under ${hasScreens ? 'all screens' : 'no screen'}',
  historyLength,
  schedule: Schedule.timed,
  (ledger) async {
    const count = 20, size = 1000;
    var (next, statements) = (historyLength, <List<List<Object?>>>[]);
    return Workload(
      before: () async {
        statements = [
          for (var made = 0; made < count; made++, next += size)
            transactions(next, size),
        ];
        await ledger.database.checkpoint();
      },
      () async {
        for (final statement in statements) {
          await importAll(ledger, statement);
        }
      },
      after: ledger.database.settled,
      finish: hasScreens ? await _openScreens(ledger.database) : null,
    );
  },
);

Future<Workload> _steadyWrites(LiveliteConnection ledger) async {
  final (entries, figures) = (
    transactions(historyLength, 25),
    <String, double>{},
  );
  return Workload(
    figures: figures,
    finish: await _openScreens(ledger.database),
    () async {
      final (start, clock) = (processCpuNanoseconds(), Stopwatch()..start());
      for (final entry in entries) {
        await enter(ledger, entry);
        await Future<void>.delayed(const Duration(milliseconds: 200));
      }
      final nanoseconds = processCpuNanoseconds() - start;
      figures['cpu'] = nanoseconds / clock.elapsedMilliseconds;
    },
  );
}
