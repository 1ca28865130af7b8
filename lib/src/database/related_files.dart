/// Tells a backup of this database from a file that has nothing to do with it.
library;

import 'dart:math';

import '../errors.dart';
import '../results/results.dart';
import 'contexts.dart';

const int _corrupt = 11;
const int _mismatch = 20;

/// Each table's columns, less the tables that SQLite, Android and other tools add to any app's file.
const String _ownColumns = r'''
  SELECT lower(t.name), lower(c.name) FROM main.sqlite_schema t, pragma_table_info(t.name, 'main') c
  WHERE t.type = 'table' AND t.rootpage > 0
    AND t.name NOT LIKE 'sqlite\_%' ESCAPE '\' AND t.name NOT LIKE '\_litestream\_%' ESCAPE '\'
    AND t.name NOT IN ('android_metadata', 'room_master_table', '_migrations')''';

/// The names of each table's columns.
typedef _Tables = Map<Object?, Set<Object?>>;

/// Runs [migrate] on the [given] file, and throws unless that is related to [live].
///
/// It is related if one of its tables is ours, or if the migrations altered, renamed
/// or dropped one and so made it like ours. The tables that migrations add prove
/// nothing, since they would add them to any file.
Future<void> migrateIfRelated(
  ReadContext live,
  ReadContext given,
  Future<void> Function() migrate,
) async {
  final (ownId, givenId) = (await _idOf(live), await _idOf(given));
  // A file without an application_id may be from before the app had its own.
  if (ownId != 0 && givenId != 0 && givenId != ownId) {
    throw _refusal(
      "is another app's: its application_id is $givenId, not $ownId",
    );
  }
  final ours = await _tablesOf(live);
  final before = await _tablesOf(given);
  if (ours.isNotEmpty && before.isEmpty) throw _refusal('has no tables');
  await migrate();
  if (ours.isEmpty || _shareTable(before, ours)) return;
  final after = await _tablesOf(given);
  if (before.keys.every(after.containsKey)) {
    after.removeWhere((name, _) => !before.containsKey(name));
  }
  if (!_shareTable(after, ours)) {
    throw _refusal('is unrelated to this database: none of its tables is ours');
  }
}

/// Many apps have a table called `settings`, so most of its columns must match too.
bool _shareTable(_Tables given, _Tables ours) => given.entries.any((table) {
  final (theirs, own) = (table.value, ours[table.key] ?? const <Object?>{});
  return 2 * theirs.intersection(own).length > min(theirs.length, own.length);
});

Future<Object?> _idOf(ReadContext db) async =>
    (await _rows(db, 'PRAGMA application_id')).firstOrNull?.at(0) ?? 0;

Future<_Tables> _tablesOf(ReadContext db) async {
  final _Tables tables = {};
  for (final row in await _rows(db, _ownColumns)) {
    (tables[row.at(0)] ??= <Object?>{}).add(row.at(1));
  }
  return tables;
}

/// Damage counts as no rows, since a restore is the way to mend it.
Future<List<ResultRow>> _rows(ReadContext db, String sql) async {
  try {
    return await db.select(sql);
  } on SqlException catch (error) {
    if (error.code != _corrupt) rethrow;
    return const <ResultRow>[];
  }
}

SqlException _refusal(String cause) => SqlException(
  'The given file $cause. To replace the database all the same, pass allowUnrelated: true.',
  extendedCode: _mismatch,
);
