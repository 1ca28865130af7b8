/// The messenger as lanes that every driver runs: one for each gauge.
library;

import 'dart:convert';
import 'dart:io';

import '../harness/lane.dart';
import 'gauges.dart';
import 'live_app.dart';
import 'rehearsal.dart';
import 'schema.dart';
import 'story.dart';

/// No peer's whole session may take less than this many times livelite's.
const double sessionTarget = 5;

final Lane sessionTimeLane = _lane('time', TimeGauge.new);
final Lane sessionCallerLane = _lane('caller', CallerGauge.new);
final Lane sessionGapLane = _lane('gaps', GapGauge.new);

final List<Lane> sessionLanes = [
  sessionTimeLane,
  sessionCallerLane,
  sessionGapLane,
];

Lane _lane(String name, Gauge Function() gauge) => Lane(
  'messenger-$name',
  'The messenger: $name',
  (stage) async {
    final answers =
        jsonDecode(_answersOf(stage).readAsStringSync()) as List<Object?>;
    final app = LiveApp(stage, gauge(), answers.cast());
    return Workload(
      () => play(app),
      finish: app.expectCurrent,
      figures: app.figures,
    );
  },
  schedule: Schedule.once,
  seed: _seed,
);

File _answersOf(Stage stage) => File('${stage.folder}/answers.json');

Future<void> _seed(Stage stage) async {
  final db = await stage.open();
  await createMessenger(db).whenComplete(db.close);

  final scratch = Directory(stage.folder).createTempSync();
  final copy = Stage(stage.driver, scratch.path);
  File(stage.path).copySync(copy.path);
  final rehearsal = Rehearsal(await copy.open());
  await play(rehearsal).whenComplete(rehearsal.db.close);
  scratch.deleteSync(recursive: true);
  _answersOf(stage).writeAsStringSync(jsonEncode(rehearsal.answers));
}
