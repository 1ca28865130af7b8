import '../support/support.dart';

void main() {
  test('names the tables that each commit changed', () async {
    final db = await openTemp(
      schema: '''
        CREATE TABLE t(v PRIMARY KEY);
        CREATE TABLE Child(v REFERENCES t ON DELETE CASCADE);
        CREATE TABLE keyed(k PRIMARY KEY) WITHOUT ROWID;
        CREATE VIRTUAL TABLE f USING fts5(v);
        CREATE VIRTUAL TABLE r USING rtree(id, low, high);
        CREATE TRIGGER g AFTER INSERT ON keyed BEGIN
          INSERT INTO t VALUES (new.k);
        END''',
    );
    await db.execute('ATTACH ? AS other', [tempPath()]);
    await db.execute('CREATE TABLE other.u(v)');
    final changes = Recorder(db.changes);
    for (final (script, tables) in [
      ('INSERT INTO t VALUES (1)', {'t'}),
      ('INSERT INTO CHILD VALUES (1)', {'Child'}),
      ('DELETE FROM t', {'t', 'Child'}),
      ('INSERT INTO keyed VALUES (2)', {'keyed', 't'}),
      ('BEGIN; DELETE FROM keyed; UPDATE t SET v = 3; COMMIT', {'keyed', 't'}),
      ("INSERT INTO f VALUES ('kiwi')", {'f'}),
      ('INSERT INTO r VALUES (1, 0, 1)', {'r'}),
      ('INSERT INTO u VALUES (1)', {'other.u'}),
      ('CREATE TABLE fresh(v)', {'fresh'}),
      ('ALTER TABLE fresh ADD COLUMN w', {'fresh'}),
      ('DROP TABLE fresh', {'fresh'}),
    ]) {
      await db.executeScript(script);
      expect(await changes.next(), tables, reason: script);
    }
  });

  test('leaves out what changed nothing or was rolled back', () async {
    final db = await openTemp(
      schema: 'CREATE TABLE t(v UNIQUE); CREATE TABLE last(v)',
    );
    final changes = Recorder(db.changes);
    await db.execute('DELETE FROM t');
    await db.transaction((tx) => tx.stored());
    await errorOf(db.execute('INSERT INTO t VALUES (1), (1)'));
    await db.executeScript('BEGIN; INSERT INTO t VALUES (1); ROLLBACK');
    await db.transaction((tx) async {
      await errorOf(
        tx.transaction(
          (tx) => tx.executeScript('INSERT INTO t VALUES (1); oops'),
        ),
      );
      await tx.execute('INSERT INTO last VALUES (1)');
    });
    expect(await changes.next(), {'last'});
  });

  test('each listener hears of every commit, once it can be read', () async {
    final db = await openTemp();
    final plain = Recorder(db.changes);
    final reading = Recorder(db.changes.asyncMap((_) => db.stored()));
    for (var n = 1; n <= 30; n++) {
      final write = db.execute('INSERT INTO t VALUES (1)');
      expect(await reading.next(), hasLength(n));
      expect(await plain.next(), {'t'});
      await write;
    }
  });

  test("includes another isolate's commits", () async {
    final path = tempPath();
    final changes = Recorder((await openTemp(path: path)).changes);
    await executeInIsolate(path, 'INSERT INTO t VALUES (1)');
    expect(await changes.next(), {'t'});
  });
}
