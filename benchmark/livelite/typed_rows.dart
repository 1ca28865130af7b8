/// What `row.get<T>` costs, against a look-up and a cast.
library;

import 'package:livelite/livelite.dart';

import '../harness/lane.dart';
import 'checks.dart';
import 'livelite_driver.dart';

const int _rows = 10000;

/// In one row of two, `note` is null.
const String _query =
    '''
  WITH RECURSIVE c(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM c WHERE id < $_rows)
  SELECT id, 'Item ' || (10000 + id) AS name, 2.5 AS price, id % 2 AS done,
    iif(id % 2, 'odd', NULL) AS note FROM c''';

final Check typedRowCheck = Check(
  'typed-row',
  '`row.get<T>` against a look-up and a cast',
  [_lane('get', '`get`', _byGet), _lane('cast', 'a cast', _byCast)],
  (of) => of.first.median / of.last.median,
  1.2,
  Unit.times,
);

Lane _lane(String name, String way, int Function(ResultSet) read) => Lane(
  'typed-row-$name',
  'Five cells of a row, by $way',
  (stage) async {
    final db = (await stage.open() as LiveliteConnection).database;
    final rows = await db.select(_query);
    const expected = _rows * (_rows + 1) ~/ 2 + _rows * 14;
    return Workload(() async => expectEqual(read(rows), expected, 'sum'));
  },
  operations: _rows,
  schedule: Schedule.timed,
);

int _byGet(ResultSet rows) {
  var sum = 0;
  for (final row in rows) {
    sum += row.get<int>('id');
    sum += row.get<String>('name').length;
    sum += row.get<double>('price') > 0 ? 2 : 0;
    sum += row.get<bool>('done') ? 1 : 0;
    sum += row.get<String?>('note')?.length ?? 0;
  }
  return sum;
}

int _byCast(ResultSet rows) {
  var sum = 0;
  for (final row in rows) {
    sum += row['id'] as int;
    sum += (row['name'] as String).length;
    sum += (row['price'] as double) > 0 ? 2 : 0;
    sum += (row['done'] as int) == 1 ? 1 : 0;
    sum += (row['note'] as String?)?.length ?? 0;
  }
  return sum;
}
