import 'package:flutter/widgets.dart';
import 'package:flutter_test/flutter_test.dart';
import 'package:livelite_flutter/livelite_flutter.dart';

/// A widget test with a table of [rows] rows, whose `place` is ten times their id.
///
/// It runs outside the fake clock, which does not wait for native threads.
void testWithRows(
  String name,
  int rows,
  Future<void> Function(WidgetTester tester, Database db) body,
) => testWidgets(name, (tester) async {
  await tester.runAsync(() async {
    final db = await Database.open(':memory:');
    try {
      await db.executeScript('''
            CREATE TABLE item(id INTEGER PRIMARY KEY, place REAL, height REAL);
            CREATE INDEX by_place ON item(place);
            ${insert(1, rows)}''');
      await body(tester, db);
    } finally {
      await tester.pumpWidget(const SizedBox());
      await db.close();
    }
  });
});

/// SQL that adds the rows with these ids, each at the [place] for its id `i`.
String insert(int first, int last, [String place = 'i * 10']) =>
    'WITH RECURSIVE n(i) AS (SELECT $first UNION ALL SELECT i + 1 FROM n WHERE i < $last) '
    'INSERT INTO item SELECT i, $place, 30 + i * 37 % 61 FROM n WHERE i <= $last;';

Widget app(Widget child) =>
    Directionality(textDirection: TextDirection.ltr, child: child);
