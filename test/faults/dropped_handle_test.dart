import 'dart:io';

import 'package:livelite/livelite.dart';

import '../../benchmark/harness/system.dart';
import '../support/support.dart';

/// Not inlined, so that nothing in the caller's frame keeps the handle.
@pragma('vm:never-inline')
Future<void> _useAndDrop(String path) async {
  final db = await Database.open(path);
  await db.executeScript('CREATE TABLE t(v); INSERT INTO t VALUES (1)');
  await db.stream('SELECT v FROM t').first;
  await db.selectChunks('SELECT v FROM t').first;
  await db.transaction((tx) => tx.execute('INSERT INTO t VALUES (2)'));
}

/// The process's memory while it holds a result of [bytes].
@pragma('vm:never-inline')
Future<int> _memoryWithResult(Database db, int bytes) async {
  final rows = await db.select('SELECT zeroblob(?)', [bytes]);
  final memory = anonymousBytes();
  expect(rows.length, 1);
  return memory;
}

/// Makes garbage that lives long enough to cause full collections.
Future<void> _collectUntil(bool Function() isDone) async {
  final recent = <Object>[];
  while (!isDone()) {
    recent.add(List<Object?>.filled(100000, null));
    if (recent.length > 50) recent.clear();
    await nextEventLoopTurn();
  }
}

void main() {
  test('is closed by garbage collection, and keeps its writes', () async {
    final path = tempPath();
    await _useAndDrop(path);
    // The last connection to close removes the WAL.
    await _collectUntil(() => !File('$path-wal').existsSync());
    expect(await (await openTemp(path: path, schema: '')).stored(), [1, 2]);
  });

  test(
    'one that is idle does not keep a result that was dropped',
    skip: Platform.isLinux ? null : 'needs Linux',
    () async {
      const bytes = 400 << 20;
      final db = await openTemp();
      final memory = await _memoryWithResult(db, bytes);
      await _collectUntil(() => anonymousBytes() < memory - bytes ~/ 2);
      expect(await db.scalar('SELECT 1'), 1);
    },
  );

  test('still feeds a stream that has a listener', () async {
    final (path, other) = (tempPath(), tempPath());
    final writer = await openTemp(path: path);
    final values = await Database.open(
      path,
    ).then((db) => db.follow('SELECT v FROM t'));
    await _useAndDrop(other);
    await _collectUntil(() => !File('$other-wal').existsSync());
    await writer.execute('INSERT INTO t VALUES (1)');
    expect(await values.next(), [1]);
  });
}
