import '../support/support.dart';

const _schema = """
  CREATE TABLE t(v); INSERT INTO t VALUES ('now');
  CREATE VIEW present AS SELECT unixepoch() AS v""";

void main() {
  test('streams and watches that read the clock run by themselves', () async {
    final db = await openTemp(schema: _schema);
    const queries = <(String, List<Object?>)>[
      ('SELECT unixepoch()', []),
      ("SELECT strftime('%s')", []),
      ("SELECT datetime('NOW', 'localtime')", []),
      ('SELECT CURRENT_TIMESTAMP', []),
      ('SELECT julianday(?)', ['now']),
      ("SELECT time('n' || 'ow')", []),
      ('SELECT time(v) FROM t', []),
      ('SELECT v FROM present', []),
      ('SELECT current_time_millis()', []),
    ];
    final recorders = [
      for (final (sql, values) in queries) ...[
        Recorder<Object?>(db.stream(sql, values)),
        Recorder<Object?>(db.watch((it) => it.select(sql, values))),
      ],
    ];
    for (var tick = 0; tick < 3; tick++) {
      await Future.wait(recorders.map((it) => it.next()));
    }
  });

  test('a row shows once it is due', () async {
    final db = await openTemp(schema: 'CREATE TABLE task(due)');
    final due = await db.follow(
      'SELECT rowid FROM task WHERE due <= unixepoch()',
    );
    await db.execute('INSERT INTO task VALUES (unixepoch() + 1)');
    await due.reaches([1]);
  });

  test("a patched query ticks from when a 'now' is stored", () async {
    final db = await openTemp(
      schema:
          'CREATE TABLE t(id INTEGER PRIMARY KEY, v); '
          "INSERT INTO t SELECT n, '2001-01-01' FROM (${countTo(3000)})",
    );
    const sql = "SELECT datetime(v) FROM t WHERE date(v) > '2002' ORDER BY id";
    final times = await db.follow(sql);
    Future<void> store(String value) =>
        db.execute('UPDATE t SET v = ? WHERE id = 7', [value]);
    expect((await db.runsOf(sql, () => store('2003-01-01'))).patches, 1);
    await store('now');
    // The first result, that of each write, and that of a tick.
    while (times.values.length < 4) {
      await times.next();
    }
  });

  test('refresh runs again only what reads the clock', () async {
    final db = await openTemp(
      schema: "CREATE TABLE t(v); INSERT INTO t VALUES ('2030-01-01')",
    );
    await db.follow("SELECT date(v, '+1 day', 'localtime') FROM t");
    await Recorder(db.watch((it) => it.select('SELECT time(v) FROM t'))).next();
    expect(await db.runsCausedBy(db.refresh), 0);

    const millis = "SELECT unixepoch('subsec')";
    final recorders = [
      Recorder(db.stream(millis).map((rows) => rows.first.at(0))),
      Recorder(db.watch((it) => it.scalar(millis))),
    ];
    await db.settled();
    final before = (await db.scalar(millis))! as num;
    await db.settled();
    for (final recorder in recorders) {
      expect((recorder.values.last! as num) >= before, isTrue);
    }
  });

  test('a stream of a counter follows writes to any table', () async {
    final db = await openTemp();
    final last = await db.follow('SELECT last_insert_rowid()');
    await db.execute('INSERT INTO t(rowid) VALUES (7)');
    await last.reaches([7]);
  });
}
