@TestOn('browser')
library;

import 'package:sqflite_livelite/sqflite_livelite.dart';
import 'package:sqflite_livelite/src/database_file.dart';
import 'package:test/test.dart';

void main() {
  test("paths do not depend on the page's URL", () async {
    expect(await databaseFactoryLivelite.getDatabasesPath(), '/');
    expect(DatabaseFile('app.db', null).name, '/app.db');
    expect(DatabaseFile('file:app.db?mode=ro', null).name, '/app.db');
  });
}
