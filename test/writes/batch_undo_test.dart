import 'package:livelite/livelite.dart';

import '../support/support.dart';

// The trigger has written by the time that a repeated tag fails.
const _schema = '''
  CREATE TABLE note(id INTEGER PRIMARY KEY, body TEXT, tag UNIQUE);
  CREATE VIRTUAL TABLE search USING fts5(body);
  CREATE TRIGGER added BEFORE INSERT ON note BEGIN
    INSERT INTO search(rowid, body) VALUES (new.id, new.body);
  END''';
const _insert = 'INSERT INTO note VALUES (?, ?, ?)';

List<Object> _note(int id, {int? tag}) => [id, 'word n$id', tag ?? id];

Iterable<List<Object>> _notes(int first, int count, {int? repeating}) => [
  for (var id = first; id < first + count; id++)
    _note(id, tag: id == repeating ? first : null),
];

Future<void> _expectOnly(Database db, List<int> ids) async {
  expect(await db.column('SELECT id FROM note ORDER BY id'), ids);
  expect(await db.column("SELECT rowid FROM search('word') ORDER BY 1"), ids);
  expect(await db.scalar('PRAGMA integrity_check'), 'ok');
}

void main() {
  // One request, and slices that are under way behind the one that fails.
  for (final (count, repeating) in [(20, 15), (20000, 9000)]) {
    final failing = _notes(10, count, repeating: repeating);

    test('a failed batch of $count leaves nothing of any set', () async {
      final db = await openTemp(schema: _schema);
      await expectLater(
        db.executeBatch(_insert, failing),
        throwsA(
          isSqlError(
            Code.constraint,
          ).having((it) => it.parameterSet, 'set', repeating - 9),
        ),
      );
      await _expectOnly(db, []);
    });

    test('a transaction outlives a failed batch of $count', () async {
      final db = await openTemp(schema: _schema);
      await db.transaction((tx) async {
        await tx.executeBatch(_insert, _notes(1, 2));
        await expectLater(
          tx.executeBatch(_insert, failing),
          throwsSqlError(Code.constraint),
        );
        // The same prepared statement must be able to undo itself again.
        await expectLater(
          tx.execute(_insert, _note(3, tag: 1)),
          throwsSqlError(Code.constraint),
        );
        await tx.execute(_insert, _note(4));
      });
      await _expectOnly(db, [1, 2, 4]);
    });

    test('a cursor outlives a failed batch of $count', () async {
      final db = await openTemp(schema: _schema);
      await db.transaction((tx) async {
        await tx.executeBatch(_insert, _notes(1, 9));
        final seen = [];
        final chunks = tx.selectChunks('SELECT id FROM note', const [], 1);
        await for (final chunk in chunks) {
          seen.add(chunk.single['id']);
          await expectLater(
            tx.executeBatch(_insert, _notes(10, count, repeating: 11)),
            throwsSqlError(Code.constraint),
          );
        }
        expect(seen, [1, 2, 3, 4, 5, 6, 7, 8, 9]);
      });
    });
  }

  test('a transaction outlives a batch that exceeds max_page_count', () async {
    final db = await openTemp(schema: _schema);
    await db.execute('PRAGMA max_page_count = 40');
    await db.transaction((tx) async {
      await tx.execute(_insert, _note(1));
      await expectLater(
        tx.executeBatch(_insert, [
          [2, 'word', 'x' * 400000],
        ]),
        throwsSqlError(Code.full),
      );
      await tx.execute(_insert, _note(3));
    });
    await _expectOnly(db, [1, 3]);
  });

  test('a batch does not write a full-text segment for each set', () async {
    final db = await openTemp(schema: _schema);
    await db.executeScript('''
      INSERT INTO search(search, rank) VALUES ('automerge', 0);
      INSERT INTO search(search, rank) VALUES ('crisismerge', 1000)''');
    await db.executeBatch(_insert, _notes(1, 500));
    expect(await db.scalar('SELECT count(DISTINCT segid) FROM search_idx'), 1);
    await _expectOnly(db, List.generate(500, (index) => index + 1));
  });
}
