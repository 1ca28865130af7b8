import 'dart:typed_data';

import '../harness/driver.dart';
import '../harness/lane.dart';
import 'tables.dart';

/// One way to insert [rows] into [items], in their order.
typedef Insert = Future<void> Function(Connection db, List<List<Object?>> rows);

Future<void> awaitingEach(Writer db, List<List<Object?>> rows) async {
  for (final row in rows) {
    await db.execute(items.insert, row);
  }
}

Future<void> allAtOnce(Writer db, List<List<Object?>> rows) =>
    Future.wait([for (final row in rows) db.execute(items.insert, row)]);

Future<void> inTransaction(Writer db, List<List<Object?>> rows) =>
    db.transaction((tx) => awaitingEach(tx, rows));

Future<void> asBatch(Connection db, List<List<Object?>> rows) =>
    db.executeBatch(items.insert, rows);

/// Gives each row a nested transaction, one after the other.
Future<void> nestedInTurn(Writer db, List<List<Object?>> rows) =>
    db.transaction((tx) async {
      for (final row in rows) {
        await tx.transaction((inner) => inner.execute(items.insert, row));
      }
    });

/// Gives each row a transaction inside that of the row before.
Future<void> nestedInDepth(Writer db, List<List<Object?>> rows) =>
    db.transaction((tx) async {
      await tx.execute(items.insert, rows.first);
      if (rows.length > 1) await nestedInDepth(tx, rows.sublist(1));
    });

/// Large samples start from an empty table. Small ones append, because
/// emptying the table would cost more than they do.
bool _startsEmpty(int count) => count >= 1000;

const String _clear = 'DELETE FROM items';

Future<Workload> inserts(
  Stage stage,
  Insert insert,
  int count, {
  Uint8List? key,
}) async {
  final db = await stage.open(key: key);
  await items.create(db);
  final rows = items.valuesUpTo(count);
  var expected = 0;
  return Workload(
    before: _startsEmpty(count)
        ? () async {
            await items.expectCount(db, expected);
            await db.execute(_clear, const []);
            expected = 0;
          }
        : null,
    () {
      expected += count;
      return insert(db, rows);
    },
    finish: () async {
      await items.expectCount(db, expected);
      final first = await db.select('${items.selectAll} LIMIT ?', [count]);
      items.expectRows(first, ids(count));
      if (key != null) await expectEncrypted(stage, db);
    },
  );
}

FloorWork insertsFloor(int count, {required bool inTransaction}) => FloorWork(
  setUp: (db) async {
    await items.create(db, count);
    await db.execute('CREATE TABLE source AS ${items.selectAll}', const []);
  },
  statement: items.insert,
  parameters: 'SELECT ${items.columns.skip(1).join(', ')} FROM source',
  reset: _startsEmpty(count) ? _clear : '',
  inTransaction: inTransaction,
  rows: count,
);
