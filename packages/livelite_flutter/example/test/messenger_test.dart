import 'package:flutter/material.dart';
import 'package:flutter_test/flutter_test.dart';
import 'package:livelite_flutter/livelite_flutter.dart';

import '../../../../example/messenger/schema.dart';
import '../../../../example/messenger/server.dart';
import '../../../../example/messenger/sync.dart';
import '../main.dart';

void main() {
  testWidgets('the messenger syncs, searches, opens a chat and sends', (
    tester,
  ) async {
    await tester.runAsync(() async {
      final db = await Database.open(
        ':memory:',
        migrations: migrations((_) {}),
      );
      // The frames also see a change of page through.
      Future<void> settle() async {
        for (var frame = 0; frame < 12; frame++) {
          await db.settled();
          await tester.pump(const Duration(milliseconds: 100));
        }
      }

      await tester.pumpWidget(Messenger(db));
      await settle();
      expect(find.text('No messages'), findsOneWidget);

      await savePages(db, [historyUpTo(3000, 3000)]);
      await settle();
      expect(find.text('Chat ${chatOf(3000)}'), findsOneWidget);

      await db.execute(
        "UPDATE message SET body = 'An old zebra' WHERE id = (SELECT min(id) FROM message WHERE chat_id = 1)",
      );
      await tester.enterText(find.byType(TextField), 'zeb');
      await settle();
      await tester.tap(find.text('An old zebra'));
      await settle();
      expect(find.text('Chat 1'), findsOneWidget);
      expect(find.text('An old zebra'), findsOneWidget);

      await tester.enterText(find.byType(TextField), 'Hello there');
      await tester.tap(find.byIcon(Icons.send));
      await settle();
      expect(find.text('An old zebra'), findsNothing);
      expect(find.text('Hello there'), findsOneWidget);
      expect(
        await db.select("SELECT 1 FROM message WHERE body = 'Hello there'"),
        hasLength(1),
      );

      await tester.pumpWidget(const SizedBox());
      await db.close();
    });
  });
}
