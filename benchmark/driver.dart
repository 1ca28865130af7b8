/// All that a program needs to be compared with livelite by `--against`:
///
/// ```dart
/// Future<void> main(List<String> arguments) => serve(MyDriver(), arguments);
/// ```
///
/// Nothing behind this import depends on livelite.
library;

import 'dart:convert';
import 'dart:io';

import 'harness/driver.dart';
import 'harness/lane.dart';
import 'harness/measure.dart';
import 'lanes/catalog.dart';

export 'harness/driver.dart';

/// Measures one lane and prints the result as a line of JSON.
///
/// The runner starts a process per lane, so that no lane inherits another's
/// heap, and passes `--lane NAME FOLDER MILLISECONDS`.
Future<Never> serve(
  Driver driver,
  List<String> arguments, {
  List<Lane>? lanes,
}) async {
  if (arguments case ['--describe']) {
    print(jsonEncode({'name': driver.name, 'blocks': driver.blocksCaller}));
  } else if (arguments case ['--lane', final name, final folder, final time]) {
    final lane = (lanes ?? sharedLanes).firstWhere(
      (lane) => lane.name == name,
      orElse: () => throw ArgumentError('No lane "$name": rebuild the driver'),
    );
    final budget = Duration(milliseconds: int.parse(time));
    try {
      print(jsonEncode(await measure(lane, Stage(driver, folder), budget)));
    } on NotOffered catch (missing) {
      print(jsonEncode({'missing': 'no ${missing.feature}'}));
    }
  } else {
    stderr.writeln('This is a driver. Pass it to `tool/bench --against`.');
    exit(64);
  }
  // Some libraries leave isolates behind that would keep the process alive.
  exit(0);
}
