import 'package:flutter/widgets.dart';
import 'package:flutter_test/flutter_test.dart';
import 'package:livelite_flutter/livelite_flutter.dart';

import 'support.dart';

void main() {
  const sum = 'SELECT sum(id) AS sum FROM item WHERE id IN (?)';
  var shown = <ResultSet>{};
  Widget live(
    Database db,
    String sql,
    Object parameters, {
    String column = 'sum',
    QueryErrorBuilder? error,
  }) => app(
    LiveBuilder(
      db: db,
      sql: sql,
      parameters: parameters,
      loading: const Text('loading'),
      error: error,
      builder: (context, rows) {
        shown.add(rows);
        return Text('${rows.single.get<int>(column)}');
      },
    ),
  );
  Future<void> settle(WidgetTester tester, Database db) async {
    await db.settled();
    await tester.pump();
  }

  testWithRows('a builder follows its query, and listens once', 3, (
    tester,
    db,
  ) async {
    shown = Set.identity();
    await tester.pumpWidget(
      live(db, sum, [
        InList([1, 2]),
      ]),
    );
    expect(find.text('loading'), findsOneWidget);
    await settle(tester, db);
    await tester.pumpWidget(
      live(db, sum, [
        InList([1, 2]),
      ]),
    );
    await settle(tester, db);
    expect(find.text('3'), findsOneWidget);
    expect(shown, hasLength(1));
    await db.execute('DELETE FROM item WHERE id = 1');
    await settle(tester, db);
    expect(find.text('2'), findsOneWidget);
  });

  testWithRows('a builder keeps its rows until those of a new query come', 3, (
    tester,
    db,
  ) async {
    final parameters = [1];
    await tester.pumpWidget(live(db, sum, parameters));
    await settle(tester, db);
    await tester.pumpWidget(live(db, sum, parameters..first = 2));
    expect(find.text('1'), findsOneWidget);
    await settle(tester, db);
    await tester.pumpWidget(live(db, 'SELECT 7 AS other', [], column: 'other'));
    expect(find.text('2'), findsOneWidget);
    await settle(tester, db);
    expect(find.text('7'), findsOneWidget);
  });

  testWithRows('a builder shows an error until the query recovers', 0, (
    tester,
    db,
  ) async {
    Widget error(BuildContext context, Object error) => Text('$error');
    await tester.pumpWidget(live(db, sum, [Object()], error: error));
    await settle(tester, db);
    expect(find.textContaining('Parameter 1'), findsOneWidget);
    await tester.pumpWidget(
      live(db, 'SELECT count(*) AS sum FROM later', [], error: error),
    );
    await settle(tester, db);
    expect(find.textContaining('no such table'), findsOneWidget);
    await db.execute('CREATE TABLE later(v)');
    await settle(tester, db);
    expect(find.text('0'), findsOneWidget);
  });

  testWithRows('an error without a builder is reported', 0, (tester, db) async {
    await tester.pumpWidget(live(db, 'SELECT * FROM missing', []));
    await settle(tester, db);
    expect(tester.takeException(), isA<SqlException>());
    expect(find.byType(ErrorWidget), findsOneWidget);
  });
}
