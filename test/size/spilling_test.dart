import 'dart:async';

import 'package:livelite/livelite.dart';

import '../files/helpers.dart';
import '../support/support.dart';
import 'jobs.dart';

const _timeout = Duration(minutes: 2);

void main() {
  group('200 MB take flat memory', skip: withoutLinux, () {
    test(
      'in a batch and a VACUUM with no temporary folder',
      timeout: _timeout,
      () async {
        final path = tempPath();
        final growth = await runJob(
          'rewrite',
          path: path,
          preload: 'no_temporary_folder',
        );
        expect(growth, [isNumberBelow(64), isNumberBelow(64)]);
        expect(await namesBeside(path), ['a.db']);
      },
    );

    test('in a batch under temp_store = MEMORY', timeout: _timeout, () async {
      final [batch, _] = await runJob(
        'rewrite',
        setup: ['PRAGMA temp_store = MEMORY'],
      );
      expect(batch, isNumberBelow(64));
    });
  });

  test(
    'a large batch works where no folder at all can be written',
    skip: withoutLinux,
    timeout: _timeout,
    () async {
      final lines = await runJob(
        'rewrite',
        preload: 'no_temporary_folder',
        flags: ['-DEVERY_FOLDER'],
      );
      expect(lines, [isNumberBelow(1000), isNumberBelow(1000)]);
    },
  );

  group('a cursor over what only the writer has', () {
    test(
      'reads 400 MB in flat memory',
      skip: withoutLinux,
      timeout: _timeout,
      () async {
        expect(await runJob('attached-chunks'), [isNumberBelow(150), '400000']);
      },
    );

    Future<Database> openWithTemp() => openTemp(
      schema: 'CREATE TEMP TABLE t AS SELECT n AS v FROM (${countTo(3000)})',
    );

    test('gives every row once, in chunks of any size', () async {
      final db = await openWithTemp();
      for (final size in [1, 7, 1000, 3000, 5000]) {
        final chunks = await db
            .selectChunks('SELECT v, zeroblob(100) FROM t', [], size)
            .toList();
        expect(chunks, hasLength((3000 / size).ceil()));
        expect(chunks.expand(firstColumn), List.generate(3000, (i) => i + 1));
      }
    });

    test('reports an error in a late row', () async {
      final db = await openWithTemp();
      const sql = "SELECT iif(v = 2500, json('{'), v) FROM t";
      await expectLater(
        db.selectChunks(sql).drain<void>(),
        throwsSaying<SqlException>('JSON'),
      );
    });

    test(
      'keeps no plain text on disk, and nothing once cancelled',
      skip: withoutLinux,
      () async {
        Iterable<String> spilled() => openFiles().entries
            .where((file) => file.value.endsWith('(deleted)'))
            .map((file) => file.key);
        final db = await openTemp(
          schema: 'CREATE TEMP TABLE t(v); ${fill(100)}',
        );
        final before = spilled().toSet();
        final cursor = StreamIterator(
          db.selectChunks('SELECT v FROM t', [], 1),
        );
        await cursor.moveNext();
        expect(
          await Future.wait(
            spilled().toSet().difference(before).map(showsMarker),
          ),
          [false],
        );
        await cursor.cancel();
        expect(spilled().toSet(), before);
      },
    );
  });
}
