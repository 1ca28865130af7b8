/// Workloads that show what patched live results cost.
library;

import 'dart:async';

import 'package:livelite/livelite.dart';

import '../harness/lane.dart';
import 'messenger.dart';

/// What is measured of each shape. Times are medians, in microseconds.
enum Cost {
  emission,
  select,
  firstResult,
  firstSelect,
  streamBytes,
  resultBytes;

  /// Its name among a lane's figures.
  String of(Shape shape) => '${shape.name}.$name';
}

/// Measures every shape in turn on one file of [count] messages, which is slow
/// to fill. Each has the only stream while it is measured.
Future<Workload> patchShapes(
  Stage stage,
  int count, {
  required bool isEmissionOnly,
}) async {
  final db = await openMessenger(stage, count);
  final figures = <String, double>{};
  var lastId = count;
  Future<void> write() =>
      db.execute(insertMessage, newMessage(++lastId, listedChats));

  return Workload(figures: figures, () async {
    for (final shape in Shape.values) {
      if (shape.setUp case final script?) await db.executeScript(script);
      final costs = {
        if (!isEmissionOnly) ...await _readCosts(db, shape.sql),
        ...await _streamCosts(db, shape.sql, write),
        if (!isEmissionOnly)
          Cost.resultBytes: await _resultBytes(db, shape.sql),
      };
      costs.forEach((cost, value) => figures[cost.of(shape)] = value);
    }
  });
}

Future<Map<Cost, double>> _readCosts(Database db, String sql) async {
  final (selects, firstSelects, firsts) = (Times(), Times(), Times());
  await db.select(sql);
  for (var turn = 0; turn < 7; turn++) {
    await selects.add(() => db.select(sql));
    // The comments keep statements and plans from being found in a cache.
    await firstSelects.add(() => db.select('$sql /* select $turn */'));
    final stream = StreamIterator(db.stream('$sql /* stream $turn */'));
    await firsts.add(stream.moveNext);
    await stream.cancel();
  }
  return {
    Cost.select: selects.median,
    Cost.firstSelect: firstSelects.median,
    Cost.firstResult: firsts.median,
  };
}

Future<Map<Cost, double>> _streamCosts(
  Database db,
  String sql,
  Future<void> Function() write,
) async {
  const writes = 120;
  // A query that is not patched must still end in time to show it.
  const patience = Duration(seconds: 2);
  final stream = StreamIterator(db.stream(sql));
  await stream.moveNext();
  final (emissions, clock) = (Times(), Stopwatch()..start());
  for (var i = 0; i < writes && clock.elapsed < patience; i++) {
    await emissions.add(() => Future.wait([stream.moveNext(), write()]));
  }
  final (shown, fresh) = (stream.current, await db.select(sql));
  expectEqual(shown.length, fresh.length, 'number of rows');
  for (final (index, row) in fresh.indexed) {
    row.forEach((name, cell) => expectEqual(shown[index][name], cell, 'cell'));
  }
  return {
    Cost.emission: emissions.median,
    Cost.streamBytes: await _bytesFreed(db, stream),
  };
}

/// A query that calls `random()` is never patched, so it keeps its rows alone.
Future<double> _resultBytes(Database db, String sql) async {
  final stream = StreamIterator(
    db.stream('SELECT * FROM ($sql) WHERE random() IS NOT NULL'),
  );
  await stream.moveNext();
  return _bytesFreed(db, stream);
}

/// Cancels [stream]. Unlike listening, that leaves the page caches as they are.
Future<double> _bytesFreed(Database db, StreamIterator<Object?> stream) async {
  Future<int> bytes() async {
    // A connection's cache counts only once its worker has handed it back.
    await Future<void>.delayed(const Duration(milliseconds: 20));
    return (await db.diagnostics()).memoryBytes;
  }

  final before = await bytes();
  await stream.cancel();
  final freed = before - await bytes();
  expectEqual(freed > 0, true, 'sign that the stream held memory');
  return freed.toDouble();
}

/// Times a sync of 20,000 new messages in transactions of 1,000, into a file
/// of [count], under a stream of each of [shapes].
Future<Workload> importMessages(
  Stage stage,
  int count,
  List<Shape> shapes,
) async {
  const pages = 20;
  const pageSize = 1000;
  final db = await openMessenger(stage, count);
  final batches = [
    for (var page = 0; page < pages; page++)
      [
        for (var i = 1; i <= pageSize; i++)
          newMessage(count + page * pageSize + i, count ~/ messagesPerChat),
      ],
  ];
  final shown = <Shape, ResultSet>{};
  for (final shape in shapes) {
    db.stream(shape.sql).listen((rows) => shown[shape] = rows);
  }
  return Workload(
    before: () async {
      await db.execute('DELETE FROM messages WHERE id > ?', [count]);
      await db.settled();
      await db.checkpoint();
    },
    () async {
      for (final batch in batches) {
        await db.transaction((tx) => tx.executeBatch(insertMessage, batch));
      }
    },
    after: db.settled,
    finish: () async {
      final total = shown[Shape.count] ?? await db.select(Shape.count.sql);
      expectEqual(
        total.single.values.single,
        count + pages * pageSize,
        'count',
      );
    },
  );
}

/// How long some work has taken, each time that it was done.
final class Times {
  final List<double> _microseconds = [];

  Future<void> add(Future<void> Function() work) async {
    final clock = Stopwatch()..start();
    await work();
    _microseconds.add(clock.elapsedTicks * 1e6 / clock.frequency);
  }

  double get median => (_microseconds..sort())[_microseconds.length ~/ 2];
}
