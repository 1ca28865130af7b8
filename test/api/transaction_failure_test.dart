import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _schema = '''
  CREATE TABLE t(v UNIQUE);
  CREATE TRIGGER veto BEFORE INSERT ON t WHEN new.v = 'veto' BEGIN
    SELECT RAISE(ROLLBACK, 'vetoed');
  END''';

const _conflict = 'INSERT OR ROLLBACK INTO t VALUES (1)';

void main() {
  final causes = <String, (Future<void> Function(Transaction), Matcher)>{
    'OR ROLLBACK': (
      (tx) => tx.execute(_conflict),
      isSqlError(Code.constraint).saying('UNIQUE'),
    ),
    'RAISE(ROLLBACK)': (
      (tx) => tx.execute("INSERT INTO t VALUES ('veto')"),
      isSqlError(Code.constraint).saying('vetoed'),
    ),
    'a batch': (
      (tx) => tx.executeBatch(_conflict, [<Object?>[]]),
      isSqlError(Code.constraint).saying('UNIQUE'),
    ),
    'a script': (
      (tx) => tx.executeScript(_conflict),
      isSqlError(Code.constraint).saying('UNIQUE'),
    ),
    'a nested transaction': (
      (tx) => tx.transaction((inner) => inner.execute(_conflict)),
      isSqlError(Code.constraint).saying('UNIQUE'),
    ),
  };
  for (final MapEntry(key: name, value: (cause, error)) in causes.entries) {
    test('after SQLite rolls back for $name, the rest fails with it', () async {
      final db = await openTemp(schema: _schema);
      const insert = 'INSERT INTO t VALUES (2)';
      final errors = <Object>[];
      final outcome = db.transaction((tx) async {
        await tx.execute('INSERT INTO t VALUES (1)');
        errors.addAll([
          await errorOf(cause(tx)),
          await errorOf(tx.execute(insert)),
          await errorOf(db.execute(insert)),
          await errorOf(tx.executeBatch(insert, [<Object?>[]])),
          await errorOf(tx.executeScript(insert)),
          await errorOf(tx.transaction((inner) => inner.execute(insert))),
          await errorOf(tx.stored()),
        ]);
      });
      await expectLater(outcome, throwsA(error));
      expect(errors, List.filled(7, error));
      expect(await db.stored(), isEmpty);
      await db.transaction((tx) => tx.execute(insert));
      expect(await db.stored(), [2]);
    });
  }

  test('statements already queued behind the rollback do not commit', () async {
    final db = await openTemp(schema: _schema);
    final outcome = db.transaction(
      (tx) => Future.wait([
        tx.execute('INSERT INTO t VALUES (1)'),
        tx.execute(_conflict),
        for (var v = 2; v < 50; v++) tx.execute('INSERT INTO t VALUES ($v)'),
      ]),
    );
    await expectLater(outcome, throwsSqlError(Code.constraint));
    expect(await db.stored(), isEmpty);
  });

  test('a full disk is reported as that, and the database goes on', () async {
    final db = await openTemp();
    await db.execute('PRAGMA max_page_count = 8');
    const huge = 'INSERT INTO t VALUES (zeroblob(200000))';
    Future<void> fill(Transaction tx) async {
      await tx.execute('INSERT INTO t VALUES (1)');
      await tx.execute(huge);
    }

    for (final write in <Future<void> Function()>[
      () => db.transaction(fill),
      () => db.transaction((tx) => tx.transaction(fill)),
      () => db.executeBatch(huge, [<Object?>[]]),
      () => db.execute(huge),
    ]) {
      await expectLater(write(), throwsA(isSqlError(Code.full).saying('full')));
    }
    await db.transaction((tx) => tx.execute('INSERT INTO t VALUES (2)'));
    expect(await db.stored(), [2]);
  });

  test('a COMMIT that fails on a deferred key is rolled back', () async {
    final db = await openTemp(
      schema: '''
        CREATE TABLE p(id PRIMARY KEY);
        CREATE TABLE t(v REFERENCES p DEFERRABLE INITIALLY DEFERRED)''',
    );
    const orphan = 'INSERT INTO t VALUES (1)';
    final values = await db.follow('SELECT v FROM t');
    for (final write in <Future<void> Function()>[
      () => db.transaction((tx) => tx.execute(orphan)),
      () => db.executeBatch(orphan, [<Object?>[]]),
      () => db.executeScript('BEGIN; $orphan; COMMIT'),
      () => db.execute('$orphan RETURNING v'),
    ]) {
      await expectLater(write(), throwsSaying<SqlException>('FOREIGN KEY'));
    }
    await db.transaction((tx) async {
      await tx.execute('INSERT INTO t VALUES (2)');
      await tx.execute('INSERT INTO p VALUES (2)');
    });
    await values.passesThrough([
      isEmpty,
      [2],
    ]);
  });
}
