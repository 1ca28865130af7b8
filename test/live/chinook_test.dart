import 'dart:io';

import '../support/support.dart';

final _data = projectPath('../shared/data');

const _bestSellers = '''
  SELECT ar.Name || ': ' || printf('%.2f', sum(l.UnitPrice * l.Quantity))
  FROM InvoiceLine l
  JOIN Track USING (TrackId) JOIN Album USING (AlbumId)
  JOIN Artist ar USING (ArtistId)
  GROUP BY ArtistId ORDER BY sum(l.UnitPrice * l.Quantity) DESC LIMIT 2''';

void main() {
  for (final name in ['chinook.sqlite', 'chinook.sql']) {
    final source = File('$_data/$name');
    final skip = source.existsSync() ? null : '../shared/data/$name is absent';

    test('a live join on $name follows writes', skip: skip, () async {
      final path = tempPath();
      final isScript = name.endsWith('.sql');
      if (!isScript) File(path).writeAsBytesSync(source.readAsBytesSync());
      final db = await openTemp(
        path: path,
        schema: isScript ? source.readAsStringSync() : '',
      );
      expect(await db.scalar('SELECT count(*) FROM Track'), 3503);
      expect(
        await db.scalar('SELECT round(sum(Total), 2) FROM Invoice'),
        2328.6,
      );

      final top = await db.follow(_bestSellers);
      expect(top.values.single, ['Iron Maiden: 138.60', 'U2: 105.93']);
      await db.execute('INSERT INTO InvoiceLine VALUES (9999, 1, 1, 1, 100)');
      expect(await top.next(), ['Iron Maiden: 138.60', 'AC/DC: 115.84']);
      await db.execute("UPDATE Artist SET Name = 'ACDC' WHERE Name = 'AC/DC'");
      expect(await top.next(), ['Iron Maiden: 138.60', 'ACDC: 115.84']);
      await db.execute('UPDATE Album SET ArtistId = 150 WHERE ArtistId = 1');
      expect(await top.next(), ['U2: 221.77', 'Iron Maiden: 138.60']);

      final runs = await db.runsCausedBy(() async {
        await db.execute("UPDATE Track SET Composer = 'x' WHERE TrackId = 1");
        await db.execute("UPDATE Customer SET City = 'x'");
      });
      expect(runs, 0);
    });
  }
}
