/// The lanes of `tool/bench_web`. It prints a Markdown report, and posts it to the server.
library;

import 'dart:async';
import 'dart:js_interop';
import 'dart:math';

import 'package:livelite/livelite.dart';

import 'drivers.dart';

@JS('navigator.sendBeacon')
external bool _post(String url, String body);

const int _rounds = 10;
const int _tableRows = 10000;
const List<String> _columns = [
  'id',
  'price',
  'name',
  'description',
  'category',
  'created',
];

typedef _Step = Future<void> Function();

List<Object?> _item(int id) => [
  id + 0.5,
  'Item $id',
  'A description of item $id, which is about as long as a real one.',
  'category ${id % 10}',
  '2026-01-01T00:00:00Z',
];

String _create(String table) =>
    'CREATE TABLE $table(id INTEGER PRIMARY KEY, price REAL, name, description, category, created)';
String _insert(String table) =>
    'INSERT INTO $table VALUES (NULL, ?, ?, ?, ?, ?)';

final List<List<Object?>> _items = List.generate(_tableRows, _item);

Future<void> _expect(int count, Future<int> rows) async {
  if (await rows != count) throw StateError('A result has the wrong length.');
}

Future<Map<String, _Step>> _lanes(Driver db) async {
  for (final String table in ['item', 'single', 'bulk', 'listed']) {
    await db.execute(_create(table), const []);
  }
  await db.batch(_insert('item'), _items);
  await db.batch(_insert('listed'), _items);
  await db.execute('CREATE INDEX by_price ON listed(price)', const []);
  final edit = await db.follow('SELECT * FROM listed ORDER BY price');
  final Random random = Random(1);
  int anyId() => 1 + random.nextInt(_tableRows);
  Future<void> select(int count) => _expect(
    count,
    db.read('SELECT * FROM item WHERE id <= ?', [count], _columns),
  );
  return {
    'Awaited point read': () => _expect(
      1,
      db.read('SELECT * FROM item WHERE id = ?', [anyId()], _columns),
    ),
    'Awaited insert, with its commit': () =>
        db.execute(_insert('single'), _items[0]),
    'Select 1,000 rows': () => select(1000),
    'Select 10,000 rows': () => select(_tableRows),
    'Batch of 10,000 inserts': () => db.batch(_insert('bulk'), _items),
    'One edit in a live list of 10,000': () => _expect(
      _tableRows,
      edit('UPDATE listed SET price = ? WHERE id = ?', [
        random.nextDouble() * _tableRows,
        anyId(),
      ]),
    ),
  };
}

/// The mean, in microseconds, since a browser's clock is too coarse for one step.
Future<double> _time(_Step step) async {
  final Stopwatch clock = Stopwatch()..start();
  int count = 0;
  for (; clock.elapsedMilliseconds < 400; count++) {
    await step();
  }
  return clock.elapsedMicroseconds / count;
}

/// The longest wait between the ticks of a 4 ms timer, which no task can outlast.
Future<String> _longestGap(_Step work) async {
  final Stopwatch clock = Stopwatch()..start();
  int last = 0, longest = 0;
  void tick() {
    longest = max(longest, clock.elapsedMicroseconds - last);
    last = clock.elapsedMicroseconds;
  }

  final Timer timer = Timer.periodic(
    const Duration(milliseconds: 4),
    (_) => tick(),
  );
  await work();
  timer.cancel();
  tick();
  return '${_shown(longest)} in ${_shown(last)}';
}

String _shown(num micros) => micros < 1000
    ? '${micros.round()} µs'
    : '${(micros / 1000).toStringAsFixed(1)} ms';

double _geometricMean(Iterable<double> values) =>
    exp(values.map(log).reduce((a, b) => a + b) / values.length);

Future<String> _compare(_Step ours, _Step? theirs) async {
  final List<_Step> steps = [ours, ?theirs];
  final List<List<double>> times = [for (final _ in steps) []];
  // The first round warms up.
  for (int round = 0; round <= _rounds; round++) {
    for (int turn = 0; turn < steps.length; turn++) {
      final int index = (round + turn) % steps.length;
      final double time = await _time(steps[index]);
      if (round > 0) times[index].add(time);
    }
  }
  final List<double> ratios = [
    for (int round = 0; round < _rounds; round++)
      times.last[round] / times.first[round],
  ]..sort();
  String fixed(double ratio) => ratio.toStringAsFixed(2);
  return [
    for (final List<double> own in times) _shown(_geometricMean(own)),
    if (theirs != null)
      '${fixed(_geometricMean(ratios))}x (${fixed(ratios.first)}–${fixed(ratios.last)})',
  ].join(' | ');
}

Future<Database> _open(String path, Durability durability) => Database.open(
  path,
  durability: durability,
  webAssets: Uri.parse('livelite'),
);

/// This has to come last, since the peer goes on syncing each commit.
Future<String> _compareSyncedInserts(Peer? peer) async {
  Future<_Step> inserting(Driver db) async {
    await db.execute(_create('synced'), const []);
    return () => db.execute(_insert('synced'), _items[0]);
  }

  final Driver ours = LiveliteDriver(
    await _open('synced.db', Durability.synced),
  );
  final Driver? theirs = peer == null ? null : PeerDriver(peer);
  await theirs?.execute('PRAGMA synchronous = FULL', const []);
  return _compare(
    await inserting(ours),
    theirs == null ? null : await inserting(theirs),
  );
}

Future<String> _report() async {
  final Peer? peer = Uri.base.queryParameters.containsKey('peer')
      ? await importModule('/peer/driver.js'.toJS).toDart as Peer
      : null;
  final Database db = await _open('bench.db', Durability.normal);
  final Map<String, _Step> ours = await _lanes(LiveliteDriver(db));
  const String counting =
      'WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < ?) SELECT max(n) FROM c';
  // First, or they would include the collection of a peer's garbage.
  final List<String> gaps = [
    for (int run = 0; run < 3; run++)
      'Longest gap during an import of 200,000 rows: ${await _longestGap(() => db.executeBatch(_insert('bulk'), Iterable.generate(200000, _item)))}',
    'Longest gap during a slow query: ${await _longestGap(() => db.select(counting, [8000000]))}',
  ];
  await db.execute('DELETE FROM bulk');
  await db.execute('VACUUM');
  final Map<String, _Step>? theirs = peer == null
      ? null
      : await _lanes(PeerDriver(peer));
  return [
    '| Lane | livelite |${peer == null ? '' : ' ${peer.name} | Speed-up |'}',
    '|---|---:|${peer == null ? '' : '---:|---:|'}',
    for (final MapEntry(key: name, value: step) in ours.entries)
      '| $name | ${await _compare(step, theirs?[name])} |',
    '| Awaited insert, synced | ${await _compareSyncedInserts(peer)} |',
    '',
    ...gaps,
  ].join('\n');
}

Future<void> main() async => _post(
  '/report',
  await _report().onError((Object error, _) => 'Failed: $error'),
);
