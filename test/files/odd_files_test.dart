import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'helpers.dart';

void main() {
  test('a file with a damaged schema is read under writable_schema', () async {
    final path = tempPath();
    final maker = await openTemp(
      path: path,
      schema: """
        CREATE TABLE note AS SELECT 'a' AS v; CREATE VIEW w AS SELECT 1;
        PRAGMA writable_schema = ON""",
    );
    await maker.execute('PRAGMA writable_schema = ON');
    await maker.execute(
      "UPDATE sqlite_schema SET sql = 'CREATE VIEW w AS SELEC' WHERE name = 'w'",
    );
    await maker.close();
    await expectLater(openAt(path), throwsSqlError(Code.corrupt));

    final db = await closedAtEnd(
      Database.open(path, setup: ['PRAGMA writable_schema = ON']),
    );
    const note = 'SELECT v FROM note';
    final stream = await db.follow(note);
    await db.execute('CREATE TABLE other(v)');
    await db.execute("UPDATE note SET v = 'b'");
    await stream.reaches(['b']);
    expect(await onEveryConnection(db, note), everyElement('b'));
    await db.backup(tempPath());

    await db.execute("DELETE FROM sqlite_schema WHERE name = 'w'");
    await db.close();
    expect(await (await openAt(path)).scalar(note), 'b');
  });

  test("a file of one byte is empty only if that is SQLite's S", () async {
    final path = tempPath();
    await writeFile(path, 'x'.codeUnits);
    await expectLater(openAt(path), throwsSqlError(Code.notADatabase));
    expect(await readFile(path), 'x'.codeUnits);
    // Only SQLite's own VFS ever writes that byte.
    if (isBrowser) return;
    await writeFile(path, 'S'.codeUnits);
    await (await openFilled(path)).close();
    await expectWholeFile(path);
  });
}
