import '../files/helpers.dart';
import '../support/support.dart';
import 'comparison.dart';
import 'steps.dart';
import 'stock.dart';
import 'workload.dart';

void main() {
  declareTests(0);

  test(
    'a difference names its table and row',
    skip: withoutSqliteShell,
    () async {
      const sql = "$schema; INSERT INTO event VALUES (1, 1, 'a'), (2, 2, 2)";
      final answer = await askShell([Script('fill', sql)], Setting.alone);
      await compareTables(await openTemp(schema: sql), answer);
      for (final (change, row, ours, stock) in [
        (
          "UPDATE event SET detail = 'b' WHERE id = 1",
          1,
          "1, 1, 'b'",
          "1, 1, 'a'",
        ),
        (
          'UPDATE event SET detail = 2.0 WHERE id = 2',
          2,
          '2, 2, 2.0',
          '2, 2, 2',
        ),
        ('DELETE FROM event WHERE id = 2', 2, 'nothing', '2, 2, 2'),
        ('INSERT INTO event VALUES (3, 3, 3)', 3, '3, 3, 3', 'nothing'),
      ]) {
        await expectLater(
          compareTables(await openTemp(schema: '$sql; $change'), answer),
          throwsSaying<TestFailure>(
            'Table event differs at row $row.\n  livelite: $ours\n  sqlite3:  $stock',
          ),
        );
      }
    },
  );
}

/// Declares a test for each of the workloads that [seed] makes.
void declareTests(int seed) {
  for (final setting in Setting.values) {
    test(
      'large writes end as in the sqlite3 shell: ${setting.name}, seed $seed',
      timeout: const Duration(minutes: 5),
      skip: withoutSqliteShell ?? withoutLinux,
      () async {
        final answer = await askShell(workload(seed, setting), setting);
        final hider = await compileLibrary('no_temporary_folder');
        Future<List<String>> play({required bool hasTemporary}) async {
          final folder = tempFolder().resolveSymbolicLinksSync();
          final temporary = tempFolder().resolveSymbolicLinksSync();
          final child = await Child.dart(
            'test/differential/playing_process.dart',
            ['$seed', setting.name, answer.folder, folder],
            environment: {
              // The hider spares the tests' own folders, so SQLite is not told of one.
              if (hasTemporary)
                'SQLITE_TMPDIR': temporary
              else
                'LD_PRELOAD': hider,
            },
          );
          return child.output();
        }

        final [usable, hidden] = await Future.wait([
          play(hasTemporary: true),
          play(hasTemporary: false),
        ]);
        const same = 'plain: same\nencrypted: same\nmemory: same';
        if ([usable, hidden].any((lines) => lines.join('\n') != same)) {
          fail(
            [
              'With a temporary folder:',
              ...usable,
              '',
              'Without:',
              ...hidden,
            ].join('\n'),
          );
        }
      },
    );
  }
}
