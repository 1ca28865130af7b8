/// The calls that the manual shows, or showed in a release. A program that makes them
/// keeps working, apart from the changelog's upgrade steps.
library;

import 'dart:async';
import 'dart:convert';
import 'dart:typed_data';

import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _all = 'SELECT v FROM t ORDER BY id';

void _apply(RowChange change, List<ResultRow> rows) => switch (change) {
  RowInserted(:final int index, :final ResultRow row) => rows.insert(
    index,
    row,
  ),
  RowRemoved(:final int index) => rows.removeAt(index),
  RowUpdated(:final int index, :final ResultRow row) => rows[index] = row,
  RowMoved(:final int from, :final int to) => rows.insert(
    to,
    rows.removeAt(from),
  ),
};

Future<Database> _sample() async {
  final db = await openTemp(
    schema: 'CREATE TABLE t(id INTEGER PRIMARY KEY, v)',
  );
  await db.executeBatch('INSERT INTO t(v) VALUES (?)', [
    ['a'],
    ['b'],
    ['c'],
  ]);
  return db;
}

void main() {
  for (final durability in Durability.values) {
    test('open takes each option, with $durability', () async {
      final path = tempPath();
      final db = await closedAtEnd(
        Database.open(
          path,
          migrations: [
            Migration.sql('CREATE TABLE t(v)'),
            Migration(
              (Transaction tx) => tx.execute('INSERT INTO t VALUES (7)'),
            ),
            Migration.outsideTransaction((db) => db.execute('VACUUM')),
          ],
          seed: null,
          encryption: null,
          readOnly: false,
          readers: 2,
          durability: durability,
          groupCommit: false,
          busyTimeout: const Duration(seconds: 9),
          pollExternalChanges: const Duration(minutes: 1),
          foreignKeys: false,
          doubleQuotedStrings: true,
          locale: 'sv',
          webAssets: null,
          setup: ['PRAGMA recursive_triggers = ON'],
          extensions: [],
        ),
      );
      expect(await db.stored(), [7]);
      expect(await db.scalar('PRAGMA recursive_triggers'), 1);
      expect(
        await db.transaction((tx) => tx.scalar('PRAGMA synchronous')),
        durability == Durability.normal ? 1 : 2,
      );
      await db.close();
      await Database.delete(path);
      expect(await fileLength(path), isNull);
    });
  }

  for (final cipher in Cipher.values) {
    test('a backup under $cipher opens, and takes a new key', () async {
      final key = Encryption.key(Uint8List(32), cipher: cipher);
      final copy = tempPath();
      final db = await _sample();
      await db.rekey(key);
      final fractions = <double>[];
      await db.backup(copy, onProgress: fractions.add);
      expect(fractions.last, 1.0);
      // Only ChaCha20 leaves the page size, 4096, readable after the salt.
      final header = (await readFile(copy)).sublist(16, 20);
      expect(header.join(' ') == '16 0 2 2', cipher == Cipher.chaCha20);

      final backup = await closedAtEnd(Database.open(copy, encryption: key));
      await backup.rekey(Encryption.sqlCipher3('secret'));
      await backup.rekey(Encryption.passphrase('secret', cipher: cipher));
      expect(await backup.stored(), ['a', 'b', 'c']);
    });
  }

  test('extensions are named by file or by address', () async {
    skipInBrowser('a browser loads no extensions');
    final missing = SqliteExtension.file(tempPath('gone'), entryPoint: 'init');
    await expectLater(
      Database.open(':memory:', extensions: [missing]),
      throwsSaying<DatabaseException>('gone'),
    );
    expect(() => SqliteExtension.address(0), throwsArgumentError);
  });

  test('each kind of read works in each context', () async {
    final db = await _sample();
    final written = await db.transaction(
      (tx) =>
          tx.execute('INSERT INTO t(v) VALUES (:v) RETURNING v', {'v': 'd'}),
    );
    expect(written.lastInsertId, 4);
    expect(written.rows.single.at(0), 'd');

    const sql = 'SELECT v FROM t WHERE id IN (?) ORDER BY id';
    final ids = [
      InList({2, 4}),
    ];
    Future<void> read(ReadContext context) async {
      final rows = await context.select(sql, ids);
      expect(rows.columns, ['v']);
      expect([rows.first['v'], rows.last.at(0)], ['b', 'd']);
      expect(await context.selectFirst(sql, ids), {'v': 'b'});
      expect(
        jsonDecode(utf8.decode(await context.selectBytes(sql, ids))),
        rows,
      );
      expect(await context.selectMapped(sql, ids, firstCell), ['b', 'd']);
      expect(await context.selectChunks(sql, ids, 1).length, 2);
    }

    await read(db);
    await db.readTransaction(read);
    await read(
      db.limited(
        timeout: const Duration(minutes: 1),
        abortTrigger: Completer<void>().future,
      ),
    );
    await db.checkpoint();
    expect((await db.diagnostics()).walBytes, 0);
    await db.close();
    await expectLater(db.refresh(), throwsClosed);
  });

  test('streams, diffs, changes and traces follow writes', () async {
    const sql = 'SELECT * FROM t ORDER BY v';
    final db = await _sample();
    final diffs = Recorder(db.streamDiffs(sql, [], key: 'id'));
    final shown = <ResultRow>[];
    final kinds = <Type>{};
    for (final write in [
      null,
      "UPDATE t SET v = 'z' WHERE id = 1",
      'DELETE FROM t WHERE id = 2',
    ]) {
      if (write != null) {
        final (tables, trace) = (db.changes.first, db.traces.first);
        await db.execute(write);
        expect(await tables, {'t'});
        expect((await trace).sql, anyOf([write, sql]));
      }
      for (final change in (await diffs.next()).changes) {
        _apply(change, shown);
        kinds.add(change.runtimeType);
      }
      expect(shown, await db.stream(sql).first);
    }
    expect(kinds, {RowInserted, RowRemoved, RowUpdated, RowMoved});
  });

  test('a watch, a mapped stream and their plan', () async {
    final db = await _sample();
    final counts = Recorder(
      db.watch((snapshot) => snapshot.scalar('SELECT count(*) FROM t')),
    );
    final lists = Recorder(
      db.streamMapped(_all, [], (row) => row.get<String>('v')),
    );
    await db.execute("DELETE FROM t WHERE v = 'b'");
    await db.settled();
    expect(
      [counts.values.last, lists.values.last],
      [
        2,
        ['a', 'c'],
      ],
    );
    final StreamPlan plan = await db.explainStream(
      'SELECT v FROM t WHERE id = ?',
      [1],
    );
    expect(plan.tables, {'t': Tracking.rows});
  });

  test('blobs and whole files move as streams', () async {
    final db = await _sample();
    await db.transaction(
      (tx) => tx.writeBlob('t', 'v', 1, Stream.value([1, 2, 3]), length: 3),
    );
    expect(await db.readBlob('t', 'v', 1, start: 1, end: 2).single, [2]);
    final copy = await closedAtEnd(
      Database.open(':memory:', seed: () => db.export(encryption: null)),
    );
    await db.execute('DELETE FROM t');
    await db.restore(
      copy.export(encryption: null),
      encryption: null,
      allowUnrelated: false,
      onProgress: (_) {},
    );
    await db.releaseMemory();
    expect(await db.stored(), [
      [1, 2, 3],
      'b',
      'c',
    ]);
  });

  test('a read outside a transaction does not see its writes', () async {
    final db = await _sample();
    await db.transaction((tx) async {
      await tx.executeScript('DELETE FROM t');
      expect(await db.outsideTransaction(db.stored), hasLength(3));
    });
  });

  test('a session runs its own transaction and batches', () async {
    final db = await _sample();
    final session = SqlSession(db);
    const insert = ('INSERT INTO t(v) VALUES (?)', ['x']);
    await session.run('BEGIN');
    await session.runBatch([insert]);
    expect((await session.runAll([insert])).single.lastInsertId, 5);
    expect(await session.runEach([('nonsense', []), insert]), [
      isA<SqlException>(),
      isA<WriteResult>(),
    ]);
    expect(session.inTransaction, isTrue);
    await session.close();
    expect(await db.stored(), hasLength(3));
  });

  test('a mock can build each result', () {
    final rows = ResultSet.of([
      for (final v in ['a', 'b', 'c']) {'v': v},
    ]);
    final [a, b, c] = rows;
    final diff = ResultDiff(
      rows: rows,
      changes: [
        RowInserted(a, index: 2),
        RowMoved(a, from: 2, to: 0),
        RowRemoved(c, index: 1),
        RowUpdated(b, index: 1),
        RowInserted(c, index: 2),
      ],
    );
    final shown = [c, c];
    for (final change in diff.changes) {
      _apply(change, shown);
    }
    expect(shown, diff.rows);

    final write = WriteResult(affectedRows: 1, rows: rows, lastInsertId: 2);
    expect(<int?>[write.affectedRows, write.lastInsertId], [1, 2]);
    expect(write.rows, same(rows));

    const report = Diagnostics(
      sqliteVersion: '3',
      commits: 1,
      liveQueries: 2,
      liveQueryRuns: 3,
      walBytes: 4,
      memoryBytes: 5,
    );
    expect(
      <int>[
        report.commits,
        report.liveQueries,
        report.liveQueryRuns,
        report.walBytes,
        report.memoryBytes,
      ],
      [1, 2, 3, 4, 5],
    );

    const trace = QueryTrace(
      id: 1,
      sql: 'SELECT 1',
      queued: Duration(seconds: 2),
      running: Duration(seconds: 3),
      rows: 4,
      causedBy: 5,
    );
    expect(
      <int>[
        trace.id,
        trace.queued.inSeconds,
        trace.running.inSeconds,
        trace.rows,
      ],
      [1, 2, 3, 4],
    );
    expect(trace.causedBy, 5);
    expect(<String>[report.sqliteVersion, trace.sql], ['3', 'SELECT 1']);
  });

  test('a mock can throw each exception', () {
    const sql = SqlException('a', extendedCode: 2067, sql: 'b', offset: 3);
    expect(<int>[sql.code, sql.extendedCode], [19, 2067]);
    expect([sql.sql, sql.offset], ['b', 3]);
    const migration = MigrationException('c', version: 2, cause: sql);
    expect([migration.version, migration.cause], [2, sql]);
    const cancelled = QueryCancelledException(timedOut: true);
    expect(cancelled.timedOut, isTrue);

    const all = <DatabaseException>[
      sql,
      migration,
      cancelled,
      DatabaseClosedException(),
    ];
    expect(all, everyElement(isA<Exception>()));
    expect(all.map((error) => error.message), [
      'a',
      'c',
      contains('timed out'),
      contains('closed'),
    ]);
  });
}
