/// A program for `limits_test.dart`. It caps its own memory and CPU time, runs
/// the named case, prints how each call ended, and then uses the database.
library;

import 'dart:ffi';
import 'dart:io';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';

import '../../benchmark/harness/system.dart';

typedef _Calls = List<Future<Object?> Function()>;

const _endless =
    'WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c)';
const _runaway = '$_endless SELECT zeroblob(1000000) AS v FROM c';

_Calls _runawayResults(Database db) => [
  () => db.select(_runaway),
  () => db.selectBytes(_runaway),
  () => db.stream(_runaway).first,
];

_Calls _hungryCalls(Database db) {
  const huge = 'SELECT length(randomblob(900000000))';
  final large = Uint8List(150 << 20);
  return [
    ..._runawayResults(db),
    () => db.select('$_endless SELECT n, n, n, n, n, n, n, n FROM c'),
    () => db.selectChunks(_runaway, [], 100000).first,
    () => db.select(huge),
    () => db.execute('INSERT INTO t $huge'),
    () => db.execute('INSERT INTO t VALUES (2) RETURNING zeroblob(900000000)'),
    () => db.execute('INSERT INTO t VALUES (?)', [large]),
    () => db.executeBatch('INSERT INTO t VALUES (?)', [
      [2],
      [large],
    ]),
    () => db.transaction<void>((tx) async {
      await tx.execute('INSERT INTO t VALUES (2)');
      await tx.execute('INSERT INTO t $huge');
    }),
  ];
}

_Calls _deepStatements(Database db) {
  const depth = 100000;
  return [
    for (final sql in [
      'SELECT ${'(' * depth}v${')' * depth} FROM t',
      'SELECT v FROM t WHERE v${' + 1' * depth}',
      'SELECT v FROM t WHERE ${'NOT ' * depth}v',
      'SELECT * FROM ${'(SELECT * FROM ' * depth}t${')' * depth}',
      'SELECT v FROM t${' UNION SELECT 1' * depth}',
      'SELECT v FROM t WHERE v IN (?${', ?' * depth})',
    ]) ...[
      () => db.select(sql),
      () => db.stream(sql).first,
      () => db.execute('INSERT INTO t $sql'),
    ],
  ];
}

/// Takes the path, the case, and how many more megabytes it may use.
Future<void> main(List<String> arguments) async {
  final [path, name, megabytes] = arguments;
  final db = await Database.open(path);
  await db.executeScript('CREATE TABLE t(v); INSERT INTO t VALUES (1)');
  final calls = switch (name) {
    'runaway' => _runawayResults(db),
    'hungry' => _hungryCalls(db),
    'deep' => _deepStatements(db),
    _ => throw ArgumentError.value(name, 'case'),
  };
  const cpuSeconds = 0;
  const dataBytes = 2;
  final usedKilobytes = procField('/proc/self/status', 'VmData')!.split(' ')[0];
  _cap(
    dataBytes,
    (int.parse(usedKilobytes) + int.parse(megabytes) * 1024) << 10,
  );
  _cap(cpuSeconds, 60);
  for (final call in calls) {
    try {
      await call();
      stdout.writeln('succeeded');
    } on DatabaseException catch (error) {
      stdout.writeln(error.message);
    }
  }
  await db.execute('INSERT INTO t VALUES (3)');
  stdout.writeln(await db.select('SELECT v FROM t'));
  await db.close();
}

void _cap(int resource, int limit) {
  final limits = Uint64List.fromList([limit, limit]);
  if (_setLimit(resource, limits.address) != 0) {
    throw StateError('Cannot limit resource $resource.');
  }
}

@Native<Int Function(Int, Pointer<Uint64>)>(symbol: 'setrlimit', isLeaf: true)
external int _setLimit(int resource, Pointer<Uint64> limits);
