import 'package:livelite/livelite.dart';

import '../support/support.dart';

/// Twice the 1 MiB at which a statement's journal once went to disk in one write.
const _rows = 2400;

Future<Database> _openFilled(String path) async {
  final db = await openTemp(
    path: path,
    schema: 'CREATE TABLE t(v TEXT NOT NULL)',
  );
  await db.executeBatch(
    'INSERT INTO t VALUES (?)',
    List.filled(_rows, ['a' * 1000]),
  );
  return db;
}

Future<Object?> _upperCaseRows(Database db) =>
    db.scalar('SELECT count(*) FROM t WHERE v = ?', ['A' * 1000]);

void main() {
  test('a transaction changes megabytes in one statement', () async {
    final db = await _openFilled(tempPath());
    await db.transaction((tx) => tx.execute('UPDATE t SET v = upper(v)'));
    expect(await _upperCaseRows(db), _rows);
  });

  test('a migration changes megabytes in one statement', () async {
    final path = tempPath();
    await (await _openFilled(path)).close();
    final migrations = [Migration.sql('UPDATE t SET v = upper(v)')];
    final db = await closedAtEnd(Database.open(path, migrations: migrations));
    expect(await _upperCaseRows(db), _rows);
  });

  test('a batch in a transaction changes scattered rows', () async {
    final db = await _openFilled(tempPath());
    await db.transaction(
      (tx) => tx.executeBatch('UPDATE t SET v = upper(v) WHERE rowid = ?', [
        for (var id = 1; id <= _rows; id += 4) [id],
      ]),
    );
    expect(await _upperCaseRows(db), _rows ~/ 4);
  });
}
