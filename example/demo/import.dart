/// `tool/demo`: live queries follow an import, and the event loop stays free.
library;

import 'dart:async';
import 'dart:io';
import 'dart:math';

import 'package:livelite/livelite.dart';

import 'screen.dart';
import 'table.dart';
import 'text.dart';

const int _orderCount = 100000;
const int _batchSize = 2000;

/// Between batches on a terminal, where the import would be over too soon to see.
const Duration _pause = Duration(milliseconds: 50);

const List<String> _cities = ['Lagos', 'Osaka', 'Kraków', 'Lima', 'Oslo'];
const List<String> _items = ['tea', 'coffee', 'cocoa', 'mate', 'lemonade'];

const String _schema = '''
CREATE TABLE orders(id INTEGER PRIMARY KEY, city TEXT, item TEXT, cents INTEGER);
CREATE INDEX orders_by_city ON orders(city, cents);
''';
const String _count = 'SELECT count(*) FROM orders';
const List<String> _panels = [
  'SELECT city, count(*), sum(cents) FROM orders GROUP BY 1 ORDER BY 3 DESC',
  'SELECT * FROM orders ORDER BY id DESC LIMIT 3',
];

/// Imports made-up orders into a temporary file, showing live queries on them.
Future<void> showImport() async {
  final screen = Screen(catchesSignals: true);
  final folder = Directory.systemTemp.createTempSync('livelite_demo_');
  Database? db;
  try {
    db = await Database.open(
      '${folder.path}/orders.db',
      migrations: [Migration.sql(_schema)],
    );
    await _import(db, screen);
  } finally {
    await db?.close();
    folder.deleteSync(recursive: true);
    await screen.close();
  }
}

Future<void> _import(Database db, Screen screen) async {
  final dashboard = _Dashboard(db, screen);
  final gaps = _GapMeter();
  final writing = Stopwatch();
  final random = Random(1);
  try {
    for (var done = 0; done < _orderCount; done += _batchSize) {
      if (screen.isStopped) return;
      writing.start();
      await db.executeBatch(
        'INSERT INTO orders(city, item, cents) VALUES (?, ?, ?)',
        Iterable<Object>.generate(_batchSize, (_) => _order(random)),
      );
      writing.stop();
      if (screen.isTerminal) await Future<void>.delayed(_pause);
    }
    await dashboard.finish();
  } finally {
    gaps.stop();
  }
  final gap = (gaps.longest.inMicroseconds / 1000).toStringAsFixed(1);
  screen.show([
    '',
    'Imported ${rowCount(_orderCount)} in ${writing.elapsedMilliseconds} ms'
        '${screen.isTerminal ? ', not counting pauses to let you watch' : ''}.',
    'The live queries emitted ${dashboard.emissions} results.',
    'Longest event-loop gap: $gap ms (a frame at 60 Hz is 16.7 ms).',
  ]);
}

List<Object> _order(Random random) => [
  _cities[random.nextInt(_cities.length)],
  _items[random.nextInt(_items.length)],
  150 + random.nextInt(500),
];

/// Shows the latest result of each live query. The progress bar is one too.
final class _Dashboard {
  _Dashboard(this._db, this._screen) {
    for (final sql in [_count, ..._panels]) {
      _db.stream(sql).listen((rows) => _update(sql, rows));
    }
  }

  final Database _db;
  final Screen _screen;
  final Map<String, ResultSet> _latest = <String, ResultSet>{};
  int _shownTenths = 0;
  int emissions = 0;

  int get _imported => _latest[_count]?.first.at(0) as int? ?? 0;

  /// Waits until each live query has shown the final state.
  Future<void> finish() async {
    for (final sql in [_count, ..._panels]) {
      // A new listener's first result is current.
      _latest[sql] = await _db.stream(sql).first;
    }
    _draw();
    if (!_screen.isTerminal) _screen.show(_tables());
  }

  void _update(String sql, ResultSet rows) {
    _latest[sql] = rows;
    emissions++;
    _draw();
  }

  void _draw() {
    if (_screen.isTerminal) return _screen.redraw([_progress(), ..._tables()]);
    final tenths = _imported * 10 ~/ _orderCount;
    if (tenths > _shownTenths) _screen.show([_progress()]);
    _shownTenths = tenths;
  }

  String _progress() {
    const width = 40;
    final bar = ('#' * (_imported * width ~/ _orderCount)).padRight(width, '.');
    return '[$bar] ${grouped(_imported)} of ${rowCount(_orderCount)}';
  }

  List<String> _tables() => [
    for (final sql in _panels)
      if (_latest[sql] case final rows?) ...[
        '',
        sql,
        ...tableLines(rows, maxWidth: _screen.columns),
      ],
  ];
}

/// Measures the longest wait between two ticks of a 1 ms timer.
final class _GapMeter {
  _GapMeter() {
    _timer = Timer.periodic(const Duration(milliseconds: 1), (_) => _tick());
  }

  final Stopwatch _sinceTick = Stopwatch()..start();
  late final Timer _timer;
  Duration longest = Duration.zero;

  void stop() {
    _tick();
    _timer.cancel();
  }

  void _tick() {
    if (_sinceTick.elapsed > longest) longest = _sinceTick.elapsed;
    _sinceTick.reset();
  }
}
