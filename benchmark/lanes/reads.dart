import 'dart:convert';
import 'dart:math';
import 'dart:typed_data';

import '../harness/driver.dart';
import '../harness/lane.dart';
import 'tables.dart';

const int _pointRows = 10000;
const String _pointQuery = 'SELECT * FROM items WHERE id = ?';

/// Each call of the result reads [count] rows, by keys that never settle into
/// a short cycle.
Future<Future<void> Function()> pointReader(Connection db, int count) async {
  await items.create(db, _pointRows);
  final digests = [
    for (final id in ids(_pointRows)) items.expectedDigest([id]),
  ];
  final random = Random(1);
  return () async {
    for (var read = 0; read < count; read++) {
      final index = random.nextInt(_pointRows);
      final rows = await db.select(_pointQuery, [index + 1]);
      expectEqual(items.digest(rows), digests[index], 'row');
    }
  };
}

Future<Workload> pointReads(Stage stage, int count) async =>
    Workload(await pointReader(await stage.open(), count));

FloorWork pointReadsFloor(int count) => FloorWork(
  setUp: (db) => items.create(db, _pointRows),
  statement: _pointQuery,
  parameters: 'SELECT id FROM items ORDER BY random() LIMIT $count',
  rows: count,
);

Future<Workload> readAfterIdleness(Stage stage) async => Workload(
  await pointReader(await stage.open(), 1),
  before: () => Future<void>.delayed(const Duration(milliseconds: 2)),
);

/// Reads all [count] rows of [table], [atOnce] times side by side.
///
/// With [afterCommit], a write comes before each sample. That empties the
/// readers' page caches, so that the pages are read, and decrypted, anew.
Future<Workload> selectAll(
  Stage stage,
  Table table,
  int count, {
  int atOnce = 1,
  bool afterCommit = false,
  Uint8List? key,
}) async {
  final db = await stage.open(key: key);
  await table.create(db, count);
  final expected = table.expectedDigest(ids(count));
  Future<void> read() async {
    final rows = await db.select(table.selectAll, const []);
    final digest = stage.readsInSlices
        ? await table.digestInSlices(rows)
        : table.digest(rows);
    expectEqual(digest, expected, 'rows');
  }

  if (afterCommit) await narrow.create(db, 1);
  return Workload(
    atOnce == 1
        ? read
        : () => Future.wait([for (final _ in ids(atOnce)) read()]),
    before: afterCommit
        ? () => db.execute('UPDATE narrow SET n = n + 1', const [])
        : null,
    finish: () async {
      table.expectRows(await db.select(table.selectAll, const []), ids(count));
      if (key != null) await expectEncrypted(stage, db);
    },
  );
}

/// Selects [count] rows and reads only [shown] of them, as a scrolled list does.
Future<Workload> readScreenful(Stage stage, int count, int shown) async {
  final db = await stage.open();
  await items.create(db, count);
  final start = count ~/ 2;
  final expected = items.expectedDigest(ids(shown).map((n) => start + n));
  return Workload(() async {
    final rows = await db.select(items.selectAll, const []);
    expectEqual(rows.length, count, 'number of rows');
    final digest = digestOf(rows, items.columns, start, start + shown);
    expectEqual(digest, expected, 'rows');
  });
}

FloorWork selectAllFloor(Table table, int count) => FloorWork(
  setUp: (db) => table.create(db, count),
  statement: table.selectAll,
  parameters: 'SELECT NULL',
  rows: count,
);

Future<Workload> selectBytes(Stage stage, int count) async {
  final db = await stage.open();
  await items.create(db, count);
  var json = await db.selectBytes(items.selectAll, const []);
  final length = json.length;
  return Workload(
    () async {
      json = await db.selectBytes(items.selectAll, const []);
      expectEqual(json.length, length, 'length of JSON');
    },
    finish: () async => items.expectRows(
      (jsonDecode(utf8.decode(json)) as List<Object?>).cast(),
      ids(count),
    ),
  );
}

/// Runs 100 queries that each find 500 rows by an index.
Future<Workload> indexedQueries(Stage stage) async {
  const count = 500 * categoryCount;
  final db = await stage.open();
  await items.create(db, count);
  await items.index(db, 'category');
  final expected = {
    for (final category in ids(categoryCount).map(categoryOf))
      category: items.expectedDigest(
        ids(count).where((id) => categoryOf(id) == category),
      ),
  };
  return Workload(() async {
    for (final category in ids(100).map(categoryOf)) {
      final rows = await db.select('SELECT * FROM items WHERE category = ?', [
        category,
      ]);
      expectEqual(items.digest(rows), expected[category], 'rows');
    }
  });
}

/// Reads the row that has just been written. The write is not timed.
Future<Workload> readAfterCommit(Stage stage) async {
  final db = await stage.open();
  await items.create(db, _pointRows);
  var id = _pointRows;
  var expected = 0;
  return Workload(
    before: () {
      expected = items.expectedDigest([++id]);
      return db.execute(items.insert, items.valuesOf(id));
    },
    () async {
      final rows = await db.select(_pointQuery, [id]);
      expectEqual(items.digest(rows), expected, 'row');
    },
  );
}

/// Opens an existing file and reads a row, since some libraries open lazily.
Future<Workload> opening(Stage stage) async {
  Connection db = await stage.open();
  await items.create(db, 1000);
  return Workload(before: () => db.close(), () async {
    db = await stage.open();
    items.expectRows(await db.select(_pointQuery, const [1]), const [1]);
  });
}
