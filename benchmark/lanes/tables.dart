/// The data that lanes read and write, and how their results are checked.
library;

import 'dart:io';
import 'dart:math';
import 'dart:typed_data';

import '../harness/driver.dart';
import '../harness/lane.dart';
import '../harness/meters.dart';

/// A table whose row for each id, from 1 up, is known without asking SQLite.
final class Table {
  Table(this.name, this._types, this.valuesOf);

  final String name;
  final Map<String, String> _types;

  /// The parameters of [insert] for the row that will get an id.
  final List<Object?> Function(int id) valuesOf;

  late final List<String> columns = ['id', ..._types.keys];
  late final String selectAll = 'SELECT * FROM $name';
  late final String insert =
      'INSERT INTO $name(${_types.keys.join(', ')}) '
      'VALUES (${List.filled(_types.length, '?').join(', ')})';

  List<List<Object?>> valuesUpTo(int count) =>
      ids(count).map(valuesOf).toList();

  /// Creates the table with [count] rows.
  Future<void> create(Connection db, [int count = 0]) async {
    final definitions = _types.entries.map((c) => '${c.key} ${c.value}');
    await db.execute(
      'CREATE TABLE $name(id INTEGER PRIMARY KEY, ${definitions.join(', ')})',
      const [],
    );
    // Small batches keep the set-up from growing the heap that a lane starts with.
    const batch = 1000;
    for (var done = 0; done < count; done += batch) {
      await db.executeBatch(insert, [
        for (final id in ids(min(batch, count - done))) valuesOf(done + id),
      ]);
    }
  }

  Future<void> index(Connection db, String columns) =>
      db.execute('CREATE INDEX ${name}_index ON $name($columns)', const []);

  Future<void> expectCount(Connection db, int count) async {
    final rows = await db.select('SELECT count(*) AS n FROM $name', const []);
    expectEqual(rows.single['n'], count, 'number of rows in $name');
  }

  /// Reads every cell by name, and sums up what it finds.
  int digest(Rows rows) => digestOf(rows, columns);

  /// Like [digest], but returns to the event loop every few hundred cells.
  Future<int> digestInSlices(Rows rows) async {
    const slice = 100;
    var sum = 0;
    for (var start = 0; start < rows.length; start += slice) {
      final end = min(start + slice, rows.length);
      sum += digestOf(rows, columns, start, end);
      await nextTurn();
    }
    return sum;
  }

  int expectedDigest(Iterable<int> ids) => ids.fold(
    0,
    (sum, id) => valuesOf(id).fold(sum + id, (s, v) => s + _weigh(v)),
  );

  /// Compares each cell in full with the rows that have the given [ids].
  void expectRows(Rows rows, Iterable<int> ids) {
    expectEqual(rows.length, ids.length, 'number of rows');
    for (final (index, id) in ids.indexed) {
      final row = rows[index];
      for (final (column, expected) in [id, ...valuesOf(id)].indexed) {
        final actual = row[columns[column]];
        expectEqual(_comparable(actual), _comparable(expected), 'cell');
      }
    }
  }
}

/// Starts a query that has the numbers from 1 to its parameter as a table.
const String numbers =
    'WITH RECURSIVE numbers(n) AS '
    '(SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)';

Iterable<int> ids(int count) => Iterable.generate(count, (index) => index + 1);

int digestOf(Rows rows, List<String> columns, [int start = 0, int? end]) {
  var sum = 0;
  for (var index = start, stop = end ?? rows.length; index < stop; index++) {
    final row = rows[index];
    for (var column = 0; column < columns.length; column++) {
      sum += _weigh(row[columns[column]]);
    }
  }
  return sum;
}

@pragma('vm:prefer-inline')
int _weigh(Object? value) => switch (value) {
  String() => value.length + value.codeUnitAt(value.length - 1),
  int() => value,
  double() => value.toInt(),
  Uint8List() => value.length + value.last,
  null => 1,
  _ => throw StateError('Wrong type of cell: ${value.runtimeType}'),
};

Object? _comparable(Object? cell) =>
    cell is Uint8List ? (blob: String.fromCharCodes(cell)) : cell;

const Map<String, String> _itemTypes = {
  'name': 'TEXT',
  'description': 'TEXT',
  'value': 'REAL',
  'category': 'TEXT',
  'created_at': 'TEXT',
};

List<Object?> _item(int id) => [
  'Item number $id',
  'A description of item $id, about as long as the subtitle of a list tile.',
  id * 1.5 + 0.25,
  categoryOf(id),
  '2025-03-${10 + id % 18}T12:${10 + id % 50}:00Z',
];

const int categoryCount = 20;

String categoryOf(int id) => 'category-${id % categoryCount}';

/// The usual row: an id, a real and four texts, about 140 bytes in all.
final Table items = Table('items', _itemTypes, _item);

final Table narrow = Table('narrow', {'n': 'INTEGER'}, (id) => [id * 7]);

final Table wide = Table(
  'wide',
  {
    for (final c in ids(19)) 'c$c': const ['TEXT', 'INTEGER', 'REAL'][c % 3],
  },
  (id) => [
    for (final c in ids(19)) ['text $c of $id', id * c, id + c + 0.5][c % 3],
  ],
);

const Map<String, String> _threeTexts = {
  'first': 'TEXT',
  'second': 'TEXT',
  'third': 'TEXT',
};

final Table longTexts = Table(
  'long_texts',
  _threeTexts,
  (id) => [
    for (final part in ids(3))
      ('This is a sentence in part $part of article $id. ' * 13).substring(
        0,
        500,
      ),
  ],
);

/// Texts as long as chat messages: about 45, 40 and 80 characters.
final Table nonLatin = Table(
  'non_latin',
  _threeTexts,
  (id) => [
    'Заказ номер $id уже собран и ждёт вас на почте',
    '第 $id 号订单已经打包完毕，请在本周五之前携带证件到附近的邮局领取您的包裹。',
    'Если вы не успеете забрать заказ $id до пятницы, мы вернём его обратно на наш склад.',
  ],
);

final Table nonAscii = Table(
  'non_ascii',
  _itemTypes,
  (id) => [
    'Crème brûlée nº $id',
    '第 $id 项的说明，长度与列表中的副标题差不多。 Żółw, черепаха 🐢',
    id * 1.5 + 0.25,
    'κατηγορία-${id % categoryCount}',
    '${1 + id % 28} März 2025',
  ],
);

final Table halfNull = Table(
  'half_null',
  _itemTypes,
  (id) => [
    for (final (column, value) in _item(id).indexed)
      (id + column).isEven ? value : null,
  ],
);

final Table blobs = Table(
  'blobs',
  {'first': 'BLOB', 'second': 'BLOB', 'third': 'BLOB'},
  (id) => [
    for (final part in ids(3))
      Uint8List(1024)..fillRange(512, 1024, (id + part) & 0xff),
  ],
);

final Uint8List encryptionKey = Uint8List.fromList(ids(32).toList());

/// Closes [db], and checks that a driver has not ignored its key.
Future<void> expectEncrypted(Stage stage, Connection db) async {
  await db.close();
  final start = File(stage.path).readAsBytesSync().take(6);
  expectEqual(String.fromCharCodes(start) != 'SQLite', true, 'encryption');
}
