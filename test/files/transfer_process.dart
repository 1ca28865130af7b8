/// Restores, seeds and blobs in a process that is killed, or runs out of disk.
library;

import 'dart:ffi';
import 'dart:io';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'helpers.dart';
import 'transfers.dart';

Future<void> main(List<String> arguments) => switch (arguments) {
  ['restore', final path, final file, final step] => _restore(path, file, step),
  ['seed', final path, final file] => _seed(path, file),
  ['fill-disk', final path, final file] => _fillDisk(path, file),
  _ => throw ArgumentError.value(arguments, 'arguments'),
};

/// See `failing_writes.c`.
set _writesLeft(int count) =>
    DynamicLibrary.process().lookup<Int>('writes_left').value = count;

Future<void> _restore(String path, String file, String step) async {
  Future<void> dieIfAt(String current) async {
    if (step == current) Process.killPid(pid, ProcessSignal.sigkill);
  }

  final db = await Database.open(
    path,
    encryption: chaChaKey,
    migrations: [Migration((_) => dieIfAt('migrating'))],
  );
  _writesLeft = 300;
  await db.restore(
    pausingHalfway(File(file).readAsBytesSync(), () => dieIfAt('receiving')),
  );
}

Future<void> _seed(String path, String file) async {
  _writesLeft = 100;
  await Database.open(path, encryption: chaChaKey, seed: File(file).openRead);
}

/// Lets each call write a little more each time, until it works. Prints how often it failed.
Future<void> _fillDisk(String path, String file) async {
  Future<void> sweep(
    Future<void> Function() call,
    Future<void> Function() expectUnchanged,
  ) async {
    for (var failures = 0; ; failures++) {
      _writesLeft = failures * 7;
      try {
        await call().whenComplete(() => _writesLeft = -1);
        return stdout.writeln(failures);
      } on DatabaseException catch (error) {
        expect('$error', contains('disk is full'));
        await expectUnchanged();
      }
    }
  }

  final migrations = [Migration.sql('UPDATE t SET v = v || 1')];
  final seeded = '${File(file).parent.path}/seeded.db';
  await sweep(
    () async => (await Database.open(
      seeded,
      seed: File(file).openRead,
      encryption: chaChaKey,
      migrations: migrations,
    )).close(),
    () async {
      // The disk may also fill up as the file is opened, once it is in place.
      if (File(seeded).existsSync()) {
        final db = await Database.open(seeded, encryption: chaChaKey);
        await expectWhole(db, 60);
        expect(await db.scalar('PRAGMA user_version'), 1);
        await db.close();
        File(seeded).deleteSync();
      }
      expect(await namesBeside(seeded), ['a.db']);
    },
  );
  final db = await Database.open(
    path,
    encryption: chaChaKey,
    migrations: migrations,
  );
  await sweep(() => db.export(encryption: null).drain(), () => expectWhole(db));
  await sweep(() => db.restore(File(file).openRead()), () => expectWhole(db));
  await expectWhole(db, 60);
  final (before, bytes) = (await db.stored(), noise(270000));
  await sweep(
    () => db.writeBlob('t', 'v', 1, chunked(bytes), length: bytes.length),
    () async => expect(await db.stored(), before),
  );
  expect(await gather(db.readBlob('t', 'v', 1)), isBytes(bytes));
  await db.close();
}
