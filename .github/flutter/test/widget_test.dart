import 'dart:io';
import 'dart:isolate';

import 'package:flutter/widgets.dart';
import 'package:flutter_test/flutter_test.dart';
import 'package:livelite/livelite.dart';

const _timeout = Timeout(Duration(minutes: 3));

Future<Database> _open(String path, String? passphrase) => Database.open(
  path,
  encryption: passphrase == null ? null : Encryption.passphrase(passphrase),
  migrations: [Migration.sql('CREATE TABLE task(title TEXT NOT NULL)')],
);

/// Changes more than SQLite keeps in memory, so that temporary files are used.
Future<void> _importInBackground(String path, String? passphrase) =>
    Isolate.run(() async {
      final db = await _open(path, passphrase);
      await db.transaction((tx) async {
        await tx.executeBatch(
          'INSERT INTO task VALUES (?)',
          Iterable<Object>.generate(
            5000,
            (index) => ['$index'.padLeft(1000, 'a')],
          ),
        );
        await tx.execute('UPDATE task SET title = upper(title)');
      });
      await db.close();
    });

Widget _counter(Database db) => StreamBuilder<ResultSet>(
  stream: db.stream('SELECT count(*) FROM task'),
  builder: (context, snapshot) => Text(
    '${snapshot.error ?? snapshot.data?.first.at(0)}',
    textDirection: TextDirection.ltr,
  ),
);

Future<void> _expectShown(WidgetTester tester, String text) async {
  final waited = Stopwatch()..start();
  String? shown() => tester.widget<Text>(find.byType(Text)).data;
  while (shown() != text && waited.elapsed.inSeconds < 30) {
    await Future<void>.delayed(const Duration(milliseconds: 5));
    await tester.pump();
  }
  expect(shown(), text);
}

void main() {
  for (final (kind, passphrase) in [('plain', null), ('encrypted', 'secret')]) {
    testWidgets('follows a live query: $kind', timeout: _timeout, (
      tester,
    ) async {
      await tester.runAsync(() async {
        final folder = await Directory.systemTemp.createTemp('livelite');
        final path = '${folder.path}/app.db';
        final db = await _open(path, passphrase);
        await tester.pumpWidget(_counter(db));
        await _expectShown(tester, '0');

        await db.execute('INSERT INTO task VALUES (?)', ['Plant']);
        await _expectShown(tester, '1');

        await _importInBackground(path, passphrase);
        await _expectShown(tester, '5001');

        await tester.pumpWidget(const SizedBox());
        await db.close();
        await folder.delete(recursive: true);
      });
    });
  }
}
