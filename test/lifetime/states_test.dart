import 'dart:async';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

const _query = 'SELECT 1 AS v';
const _insert = 'INSERT INTO t VALUES (1)';

/// A call, and what it gives when it works.
typedef _Method<T> = (Future<Object?> Function(T target), Object?);

_Method<T> _returnsNothing<T>(Future<void> Function(T target) call) =>
    ((target) => call(target).then((_) => 'completed'), 'completed');

/// Listens for a moment to a stream that may have nothing to say.
Future<void> _listenBriefly(Stream<Object?> stream) async {
  final recorder = Recorder(stream);
  await nextEventLoopTurn();
  await recorder.subscription.cancel();
  if (recorder.errors case [final error, ...]) await Future<void>.error(error);
}

final _reads = <String, _Method<ReadContext>>{
  'select': (
    (c) => c.select(_query),
    [
      {'v': 1},
    ],
  ),
  'selectFirst': ((c) => c.selectFirst(_query), {'v': 1}),
  'selectBytes': ((c) => c.selectBytes(_query), '[{"v":1}]'.codeUnits),
  'selectMapped': ((c) => c.selectMapped(_query, [], firstCell), [1]),
  'selectChunks': (
    (c) => c.selectChunks(_query).single,
    [
      {'v': 1},
    ],
  ),
};

final _writes = <String, _Method<WriteContext>>{
  ..._reads,
  'execute': ((c) => c.execute(_insert).then((r) => r.affectedRows), 1),
  'executeBatch': ((c) => c.executeBatch(_insert, [<Object?>[]]), 1),
  'executeBatch of nothing': ((c) => c.executeBatch(_insert, []), 0),
  'executeScript': _returnsNothing((c) => c.executeScript(_insert)),
  'transaction': ((c) => c.transaction((tx) => tx.scalar(_query)), 1),
};

final _methods = <String, _Method<Database>>{
  ..._writes,
  for (final MapEntry(key: name, value: (call, result)) in _writes.entries)
    'limited $name': (
      (db) => call(db.limited(timeout: const Duration(minutes: 1))),
      result,
    ),
  'stream': (
    (db) => db.stream(_query).first,
    [
      {'v': 1},
    ],
  ),
  'streamDiffs': (
    (db) => db.streamDiffs(_query, [], key: 'v').first,
    isA<ResultDiff>(),
  ),
  'streamMapped': ((db) => db.streamMapped(_query, [], firstCell).first, [1]),
  'explainStream': ((db) => db.explainStream(_query), isA<StreamPlan>()),
  'changes': _returnsNothing((db) => _listenBriefly(db.changes)),
  'traces': _returnsNothing((db) => _listenBriefly(db.traces)),
  'refresh': _returnsNothing((db) => db.refresh()),
  'readTransaction': ((db) => db.readTransaction((s) => s.scalar(_query)), 1),
  'backup': _returnsNothing((db) => db.backup(tempPath())),
  'rekey': _returnsNothing((db) => db.rekey(Encryption.key(Uint8List(32)))),
  'checkpoint': _returnsNothing((db) => db.checkpoint()),
  'diagnostics': ((db) => db.diagnostics(), isA<Diagnostics>()),
  'close': _returnsNothing((db) => db.close()),
};

/// These would wait for the very transaction that awaits them.
const _refusedInTransaction = {'close', 'checkpoint', 'rekey'};

void main() {
  for (final MapEntry(key: name, value: (call, result)) in _methods.entries) {
    group('Database $name', () {
      test(
        'when open',
        () async => expect(await call(await openTemp()), result),
      );

      test("in a transaction's body", () async {
        final db = await openTemp();
        await db.transaction((tx) async {
          await tx.execute("INSERT INTO t VALUES ('kept')");
          await expectLater(
            call(db),
            _refusedInTransaction.contains(name) ? throwsStateError : result,
          );
        });
        expect(await db.stored(), contains('kept'));
      });

      test('beside a transaction', () async {
        final db = await openTemp();
        final commit = await holdTransaction(db, _insert);
        final outcome = expectLater(call(db), result);
        await nextEventLoopTurn();
        await commit();
        await outcome;
      });

      test('from a body that has ended', () async {
        final db = await openTemp();
        final body = await db.transaction((_) async => Zone.current);
        expect(await body.run(() => call(db)), result);
      });

      test('while closing, and when closed', () async {
        final db = await openTemp();
        final commit = await holdTransaction(db, _insert);
        final closing = db.close();
        final refused = name == 'close' ? result : throwsClosed;
        final outcome = expectLater(call(db), refused);
        await commit();
        await (outcome, closing).wait;
        await expectLater(call(db), refused);
      });
    });
  }

  for (final MapEntry(key: name, value: (call, result)) in _writes.entries) {
    test('Transaction $name: open, closing, finished, closed', () async {
      final db = await openTemp();
      await _throughItsLife<Transaction>(db, db.transaction, call, result);
    });
  }

  for (final MapEntry(key: name, value: (call, result)) in _reads.entries) {
    test('snapshot $name: open, closing, finished, closed', () async {
      final db = await openTemp();
      await _throughItsLife<ReadContext>(db, db.readTransaction, call, result);
    });
  }
}

/// Tries [call] on the contexts that [begin] hands to its body.
Future<void> _throughItsLife<T>(
  Database db,
  Future<void> Function(Future<void> Function(T context) body) begin,
  Future<Object?> Function(T context) call,
  Object? result,
) async {
  late T finished;
  await begin(
    (context) async => expect(await call(finished = context), result),
  );
  await expectLater(call(finished), throwsStateError);
  await errorOf(
    begin((context) async {
      finished = context;
      throw Exception('from the body');
    }),
  );
  await expectLater(call(finished), throwsStateError);

  final accepted = begin((context) async {
    await nextEventLoopTurn();
    expect(await call(context), result);
  });
  await (accepted, db.close()).wait;
  await expectLater(
    call(finished),
    throwsA(anyOf([isA<StateError>(), isA<DatabaseClosedException>()])),
  );
}
