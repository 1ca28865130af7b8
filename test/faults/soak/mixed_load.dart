/// Every kind of call at once, on data of a steady size.
library;

import 'dart:isolate';
import 'dart:math';

import 'package:livelite/livelite.dart';

import '../../support/support.dart';

/// Money only moves between accounts, so the balances always add up to 0.
final String loadSchema =
    '''
  CREATE TABLE accounts(id INTEGER PRIMARY KEY, balance);
  INSERT INTO accounts SELECT n - 1, 0 FROM (${countTo(100)});
  CREATE TABLE notes(id INTEGER PRIMARY KEY, body);
  CREATE TABLE transfers(count);
  INSERT INTO transfers VALUES (0)''';

const _total = 'SELECT sum(balance) FROM accounts';
const _move = 'UPDATE accounts SET balance = balance + ? WHERE id = ?';
const _note = 'REPLACE INTO notes VALUES (?, ?)';

/// Runs the load on a new isolate. Counts its steps, and the transfers in them.
Future<({int steps, int transfers})> loadFromIsolate(
  String path,
  int seed,
  Duration duration,
) => Isolate.run(() async {
  final db = await Database.open(path);
  final load = _Load(db, Random(seed));
  final totals = db.stream('SELECT sum(balance), max(balance) FROM accounts');
  final ended = totals.forEach((rows) => expect(rows.single.at(0), 0));
  final clock = Stopwatch()..start();
  var steps = 0;
  Future<void> loop() async {
    for (; clock.elapsed < duration; steps++) {
      await load.step().timeout(const Duration(minutes: 1));
    }
  }

  await Future.wait([loop(), loop(), loop()], eagerError: true);
  await db.close();
  await ended;
  return (steps: steps, transfers: load.transfers);
});

final class _Load {
  _Load(this._db, this._random);

  final Database _db;
  final Random _random;
  int transfers = 0;

  Future<void> step() => switch (_random.nextInt(12)) {
    0 => _transfer(),
    1 => _rollBack(),
    2 => _db.executeBatch(_note, [for (var i = 0; i < 50; i++) _newNote()]),
    3 => Future.wait([
      for (var i = 0; i < 9; i++) _db.execute(_note, _newNote()),
    ]),
    4 => _db.select('SELECT * FROM notes LIMIT ?', [_random.nextInt(2000)]),
    5 => _db.selectBytes('SELECT * FROM notes LIMIT ${_random.nextInt(2000)}'),
    6 => _db.selectChunks('SELECT * FROM notes', [], 50).take(3).drain<void>(),
    7 => _readTwice(),
    8 => _db.stream('SELECT * FROM notes WHERE id = ?', [_account()]).first,
    9 => _db.streamDiffs('SELECT * FROM accounts', [], key: 'id').first,
    10 => _cancel(),
    _ => expectLater(_db.scalar(_total), 0),
  };

  int _account() => _random.nextInt(100);

  List<Object> _newNote() => [
    _random.nextInt(2000),
    'é' * _random.nextInt(200),
  ];

  Future<void> _transfer() async {
    await _db.transaction((tx) async {
      final count = (await tx.scalar('SELECT count FROM transfers'))! as int;
      await tx.execute(_move, [-5, _account()]);
      await tx.transaction((nested) => nested.execute(_move, [5, _account()]));
      await tx.execute('UPDATE transfers SET count = ?', [count + 1]);
    });
    transfers++;
  }

  Future<void> _rollBack() => expectLater(
    _db.transaction((tx) async {
      await tx.execute(_move, [7, _account()]);
      throw const FormatException();
    }),
    throwsA(isA<FormatException>()),
  );

  Future<void> _readTwice() => _db.readTransaction((snapshot) async {
    const sql = 'SELECT count FROM transfers';
    expect(await snapshot.scalar(sql), await snapshot.scalar(sql));
  });

  Future<void> _cancel() => expectLater(
    _db.limited(timeout: const Duration(milliseconds: 1)).select(endlessQuery),
    throwsA(isA<QueryCancelledException>()),
  );
}
