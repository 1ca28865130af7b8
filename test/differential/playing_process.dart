/// Plays one workload on each kind of database, and prints what was wrong.
///
/// It is a process of its own, since a temporary folder is a whole process's.
library;

import 'dart:io';

import 'package:livelite/livelite.dart';

import '../files/helpers.dart';
import '../support/support.dart';
import 'comparison.dart';
import 'gauge.dart';
import 'player.dart';
import 'steps.dart';
import 'stock.dart';
import 'workload.dart';

enum _Store { plain, encrypted, memory }

Future<void> main(List<String> arguments) async {
  final [seed, settingName, answerFolder, folder] = arguments;
  final setting = Setting.values.byName(settingName);
  final steps = workload(int.parse(seed), setting);
  final answer = Answer(answerFolder);
  final temporary = Platform.environment['SQLITE_TMPDIR'];
  final hasTemporary = temporary != null;
  // The ciphers take turns.
  final key = [
    ...ciphers.values,
  ][(int.parse(seed) + setting.index) % ciphers.length];

  for (final store in _Store.values) {
    final isFile = store != _Store.memory;
    final path = isFile ? '$folder/${store.name}.db' : ':memory:';
    Future<Database> open(List<Migration> migrations) => Database.open(
      path,
      migrations: migrations,
      encryption: store == _Store.encrypted ? key : null,
    );
    final gauge = Gauge(path, temporary ?? folder);
    final player = Player(steps, answer, gauge);
    try {
      var db = setting == Setting.migrations
          ? await player.migrate(open, isFile: isFile)
          : await player.play(open);
      await compareTables(db, answer);
      if (isFile) {
        await db.close();
        db = await open([]);
      }
      expect(await db.column('PRAGMA integrity_check'), ['ok']);
      await db.close();

      expect(
        _visible(setting, isFile, hasTemporary).difference(gauge.crossed),
        isEmpty,
        reason: 'These thresholds were not crossed.',
      );
      stdout.writeln('${store.name}: same');
    } on TestFailure catch (failure) {
      stdout.writeln('${store.name}: $failure');
    }
  }
  await stdout.flush();
  // A failure leaves its database open.
  exit(0);
}

const Set<Threshold> _spills = {Threshold.statementJournal, Threshold.sorter};

/// The thresholds whose crossing shows. The workload is the same where it does not.
Set<Threshold> _visible(Setting setting, bool isFile, bool hasTemporary) => {
  if (isFile) ...{Threshold.pageCache, Threshold.checkpoint, Threshold.longWal},
  if (isFile || hasTemporary) ..._spills,
  if (setting != Setting.migrations) Threshold.batchSlices,
  if (setting == Setting.alone) Threshold.commitGroups,
};
