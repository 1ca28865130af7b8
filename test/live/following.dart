import 'package:livelite/livelite.dart';

import '../support/support.dart';

/// Checks that the stream of [sql] follows each of [writes].
///
/// Each write must change the result, so that no case can pass by doing
/// nothing. [apply] performs one; by default it goes through `execute`.
Future<void> expectFollows(
  Database db,
  String sql,
  List<String> writes, {
  Object parameters = const <Object?>[],
  Future<void> Function(String write)? apply,
}) async {
  final results = Recorder(db.stream(sql, parameters));
  var previous = await results.next();
  for (final write in writes) {
    await (apply ?? db.execute)(write);
    final current = await db.select(sql, parameters);
    expect(current, isNot(previous), reason: 'No change from: $write');
    try {
      await results.reaches(current);
    } on TestFailure catch (failure) {
      fail('Stale after: $write\n$failure');
    }
    previous = current;
  }
  await results.subscription.cancel();
}

/// Declares a test that [sql] follows [writes], however they are sent.
void testFollows(String name, String schema, String sql, List<String> writes) {
  test(name, () async {
    for (final send in <Future<void> Function(Database, String)>[
      (db, write) => db.execute(write),
      (db, write) => db.executeScript(write),
      (db, write) => db.executeBatch(write, [<Object?>[]]),
      (db, write) => db.transaction((tx) => tx.execute(write)),
    ]) {
      final db = await openTemp(schema: schema);
      await expectFollows(db, sql, writes, apply: (write) => send(db, write));
      await db.close();
    }
  });
}

/// What [change] does, and to the row with which `v`.
String showChange(RowChange change) {
  final what = switch (change) {
    RowInserted(:final index) => 'insert $index',
    RowRemoved(:final index) => 'remove $index',
    RowUpdated(:final index) => 'update $index',
    RowMoved(:final from, :final to) => 'move $from to $to',
  };
  return '$what: ${change.row['v']}';
}
