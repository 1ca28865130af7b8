import 'dart:async';
import 'dart:isolate';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

final class _Item {
  _Item(ResultRow row)
    : n = row['n']! as int,
      madeOn = isBrowser ? null : Isolate.current;

  final int n;
  final Isolate? madeOn;
}

Never _reject(ResultRow row) => throw FormatException('row ${row['n']}');

ReceivePort _makePort(ResultRow row) => ReceivePort()..close();

int Function(ResultRow) _times(int factor) =>
    (row) => (row['n']! as int) * factor;

int Function(ResultRow) _capturing(ReceivePort port) =>
    (row) => port.hashCode;

final _filled = "SELECT printf('%.100c', ?) FROM (${countTo(5000)})";

ResultRow _same(ResultRow row) => row;

Future<ResultSet> _selectElsewhere(String path, String letter) =>
    elsewhere(() async {
      final db = await Database.open(path);
      final rows = await db.select(_filled, [letter]);
      await db.close();
      return rows;
    });

/// Never returns. Sends `started` to [port], and has its isolate's end send `ended`.
Never Function(ResultRow) _endless(SendPort port) => (row) {
  Isolate.current.addOnExitListener(port, response: 'ended');
  port.send('started');
  while (true) {}
};

Never _spin(ResultRow row) {
  while (true) {}
}

void _takeMillisecond(ResultRow row) {
  for (final clock = Stopwatch()..start(); clock.elapsedMilliseconds < 1;) {}
}

Throws _cancelled(String how) => throwsSaying<QueryCancelledException>(how);

void main() {
  for (final count in [1, 20000]) {
    test('maps $count rows in order, on another isolate', () async {
      final db = await openTemp();
      final items = await db.selectMapped(countTo(count), [], _Item.new);
      expect(items.map((item) => item.n), List.generate(count, (i) => i + 1));
      if (isBrowser) return;
      expect(
        items.first.madeOn!.controlPort,
        isNot(Isolate.current.controlPort),
      );
    });
  }

  test('no rows give an empty list of the right type', () async {
    final db = await openTemp();
    final items = await db.selectMapped('SELECT v FROM t', [], _Item.new);
    expect(items, allOf([isA<List<_Item>>(), isEmpty]));
  });

  test('takes parameters, and a closure over plain values', () async {
    final db = await openTemp();
    expect(await db.selectMapped('SELECT :n AS n', {'n': 6}, _times(7)), [42]);
  });

  test("passes on the mapping's own error", () async {
    final db = await openTemp();
    await expectLater(
      db.selectMapped(countTo(2), [], _reject),
      throwsSaying<FormatException>('row 1'),
    );
  });

  test('a closure that cannot be sent is told why, and what to do', () async {
    skipInBrowser(noIsolates);
    final db = await openTemp();
    final port = ReceivePort();
    // ignore: unnecessary_lambdas, since dart2wasm crashes on the tear-off.
    addTearDown(() => port.close());
    await expectLater(
      db.selectMapped(countTo(1), [], _capturing(port)),
      throwsA(
        isA<ArgumentError>()
            .saying('isolate')
            .saying(RegExp('top-level|static')),
      ),
    );
  });

  test('rows that outlive the isolate which read them stay intact', () async {
    final path = tempPath();
    final db = await openTemp(path: path);
    final mapped = await db.selectMapped(_filled, ['a'], _same);
    final returned = await _selectElsewhere(path, 'b');
    // Results of the same size would take over any memory that was freed.
    for (var round = 0; round < 4; round++) {
      await db.select(_filled, ['c']);
    }
    expect(mapped.map(firstCell).toSet(), {'a' * 100});
    expect(returned.map(firstCell).toSet(), {'b' * 100});
  });

  test('objects that cannot be sent back are an error', () async {
    skipInBrowser(noIsolates);
    final db = await openTemp();
    await expectLater(
      db.selectMapped(countTo(1), [], _makePort),
      throwsArgumentError,
    );
  });

  test("sees a transaction's own writes", () async {
    final db = await openTemp();
    await db.transaction((tx) async {
      await tx.execute('INSERT INTO t VALUES (1)');
      expect(await tx.selectMapped('SELECT v FROM t', [], firstCell), [1]);
    });
  });

  test('a timeout covers the mapping, in a transaction too', () async {
    skipInBrowser(noIsolates);
    final db = await openTemp();
    // Some end before the isolate has started, and some after.
    for (final milliseconds in [1, 3, 10, 100]) {
      final limited = db.limited(timeout: Duration(milliseconds: milliseconds));
      await expectLater(
        limited.selectMapped(_filled, ['a'], _spin),
        _cancelled('timed out'),
      );
      await expectLater(
        limited.transaction((tx) => tx.selectMapped('SELECT 1', [], _spin)),
        _cancelled('timed out'),
      );
    }
  });

  test('a timeout ends a long mapping', () async {
    final db = await openTemp();
    final limited = db.limited(timeout: const Duration(milliseconds: 100));
    await expectLater(
      limited.selectMapped(countTo(50000), [], _takeMillisecond),
      _cancelled('timed out'),
    );
  });

  test("an abort ends the mapping's isolate", () async {
    skipInBrowser(noIsolates);
    final db = await openTemp();
    final (port, abort) = (ReceivePort(), Completer<void>());
    // ignore: unnecessary_lambdas, since dart2wasm crashes on the tear-off.
    addTearDown(() => port.close());
    final events = Recorder(port);
    final mapping = db.limited(abortTrigger: abort.future).selectMapped(
      _filled,
      ['a'],
      _endless(port.sendPort),
    );
    expect(await events.next(), 'started');
    abort.complete();
    await expectLater(mapping, _cancelled('aborted'));
    expect(await events.next(), 'ended');
  });
}
