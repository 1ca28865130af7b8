/// The long runs. `tool/soak` compiles this, and describes its arguments.
library;

import 'dart:async';
import 'dart:io';

import 'package:livelite/livelite.dart';

import '../../support/support.dart';
import '../kills.dart';
import '../writing_process.dart' as victim;
import 'mixed_load.dart';
import 'usage.dart';

Future<void> main(List<String> arguments) async {
  if (arguments case ['victim', ...final rest]) return victim.main(rest);
  final [name, size] = arguments;
  final run = {'kills': _kills, 'load': _load, 'cycles': _cycles}[name]!;
  final folder = Directory.systemTemp.createTempSync('livelite_soak_');
  // After a failure, the files stay to be looked at.
  await run(int.parse(size), folder.path);
  folder.deleteSync(recursive: true);
}

Future<void> _kills(int count, String folder) async {
  final command = [Platform.resolvedExecutable, 'victim'];
  final writes = await killWriters(command, count, folder);
  stdout.writeln('$count kills: all $writes acknowledged writes were kept');
}

Future<void> _load(int seconds, String folder) async {
  final (path, duration) = ('$folder/load.db', Duration(seconds: seconds));
  final db = await Database.open(path);
  await db.executeScript(loadSchema);
  final usage = Usage();
  final sampler = Timer.periodic(duration ~/ 200, (_) => usage.sample());
  final counts = await Future.wait(eagerError: true, [
    for (var seed = 0; seed < 4; seed++) loadFromIsolate(path, seed, duration),
  ]);
  sampler.cancel();
  final steps = counts.fold(0, (sum, count) => sum + count.steps);
  final transfers = counts.fold(0, (sum, count) => sum + count.transfers);
  expect(await db.scalar('SELECT count FROM transfers'), transfers);
  expect(await db.column('PRAGMA integrity_check'), ['ok']);
  await db.close();
  stdout.writeln('$seconds s of load: $steps steps, $transfers transfers');
  usage.expectFlat();
}

Future<void> _cycles(int count, String folder) async {
  final usage = Usage();
  for (var cycle = 0; cycle < count; cycle++) {
    final db = await Database.open(
      cycle % 4 == 3 ? ':memory:' : '$folder/cycles.db',
      migrations: [Migration.sql(loadSchema)],
    );
    final ended = db.stream('SELECT * FROM transfers').drain<void>();
    await db.execute('UPDATE transfers SET count = count + 1');
    await Future.wait([
      for (var i = 0; i < 4; i++) db.select('SELECT * FROM accounts'),
    ]);
    await db.close();
    await ended;
    usage.sample();
  }
  stdout.writeln('$count cycles of open, use and close');
  usage.expectFlat();
}
