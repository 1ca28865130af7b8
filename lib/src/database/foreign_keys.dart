import '../errors.dart';
import '../results/results.dart';
import 'contexts.dart';

/// One foreign key of a table in the main file.
final class ForeignKey {
  ForeignKey._(this.child, List<ResultRow> columns)
    : parent = columns.first['table']! as String,
      _from = _texts(columns, 'from'),
      _to = _texts(columns, 'to');

  /// The table that declares it.
  final String child;

  /// The table that it refers to, which need not exist.
  final String parent;

  final List<String> _from;

  /// The parent's columns. The list is empty if the key refers to the primary key.
  final List<String> _to;

  /// A text that is equal for keys that join the same columns to the same table.
  late final String signature = <String>[
    child,
    parent,
    ..._from,
  ].map(_quote).join().toLowerCase();

  /// SQLite's words for a key whose parent columns are missing or not unique.
  String get mismatchMessage =>
      '$_mismatch - ${_quote(child)} referencing ${_quote(parent)}';
}

/// What may be wrong with a [key]. [orphans] is a query for the values that have
/// no parent, as hexadecimal text. Unless [hasParentKey], that is every value.
typedef SuspectKey = ({
  ForeignKey key,
  bool isMismatched,
  bool hasParentKey,
  String orphans,
});

/// The foreign keys of the main file, as one transaction or snapshot sees them.
///
/// It uses PRAGMA statements, because a table can hide a `pragma_` function.
final class ForeignKeys {
  ForeignKeys._(this._context);

  final ReadContext _context;
  final Map<String, List<ForeignKey>> _byChild = <String, List<ForeignKey>>{};
  final Set<String> _signatures = <String>{};

  /// For each lower-case name, whether it is a table, and not a view or a virtual table.
  final Map<String, bool> _relations = <String, bool>{};

  /// Reads the schema that [context] sees.
  static Future<ForeignKeys> read(ReadContext context) async {
    final keys = ForeignKeys._(context);
    for (final row in await context.select(
      "SELECT name, rootpage > 0, instr(upper(sql), 'REFERENCES') > 0 "
      "FROM main.sqlite_schema WHERE type IN ('table', 'view')",
    )) {
      final name = row.at(0)! as String;
      keys._relations[name.toLowerCase()] = row.at(1) == 1;
      if (row.at(2) == 1) await keys._readKeysOf(name);
    }
    return keys;
  }

  /// Whether SQLite finds no fault in any key. It stops at the first.
  static Future<bool> areSound(ReadContext context) async =>
      await _firstFault(context, 'PRAGMA main.foreign_key_check') == null;

  /// Whether a key like [key] is declared.
  bool declares(ForeignKey key) => _signatures.contains(key.signature);

  /// Whether a table or a view is called [name].
  bool hasTable(String name) => _relations.containsKey(name.toLowerCase());

  /// The keys that pass [test], in the tables where SQLite finds a fault.
  Future<List<SuspectKey>> suspects(bool Function(ForeignKey key) test) async {
    final suspects = <SuspectKey>[];
    for (final MapEntry(key: child, value: keys) in _byChild.entries) {
      if (!keys.any(test)) continue;
      final check = 'PRAGMA main.foreign_key_check(${_quote(child)})';
      final fault = await _firstFault(_context, check);
      if (fault == null) continue;
      final mismatched = fault is SqlException
          ? await _mismatched(keys, fault)
          : const <ForeignKey>[];
      for (final key in keys.where(test)) {
        final to = await _parentColumns(key);
        suspects.add((
          key: key,
          isMismatched: mismatched.contains(key),
          hasParentKey: to != null,
          orphans: _orphans(key, to),
        ));
      }
    }
    return suspects;
  }

  Future<ResultSet> _pragma(String name, String subject) =>
      _context.select('PRAGMA main.$name(${_quote(subject)})');

  Future<void> _readKeysOf(String child) async {
    final byId = <Object?, List<ResultRow>>{};
    for (final column in await _pragma('foreign_key_list', child)) {
      (byId[column['id']] ??= <ResultRow>[]).add(column);
    }
    final keys = _byChild[child] = <ForeignKey>[
      for (final columns in byId.values) ForeignKey._(child, columns),
    ];
    _signatures.addAll(keys.map((key) => key.signature));
  }

  /// The columns that [key] refers to, or null if its parent lacks them.
  Future<List<String>?> _parentColumns(ForeignKey key) async {
    if (_relations[key.parent.toLowerCase()] != true) return null;
    final columns = await _pragma('table_xinfo', key.parent);
    if (key._to.isNotEmpty) {
      final names = _folded(_texts(columns, 'name'));
      return names.containsAll(_folded(key._to)) ? key._to : null;
    }
    final primary = _primaryKey(columns);
    return primary.length == key._from.length ? primary : null;
  }

  /// Finds the [keys] whose parent columns are missing or not unique. SQLite names only the [first].
  Future<List<ForeignKey>> _mismatched(
    List<ForeignKey> keys,
    SqlException first,
  ) async {
    final found = <ForeignKey>[
      for (final key in keys)
        if (hasTable(key.parent) && !await _hasUniqueParent(key)) key,
    ];
    // An index with another collation does not count, and no PRAGMA shows that.
    final named = keys.where((key) => key.mismatchMessage == first.message);
    return named.any(found.contains) ? found : <ForeignKey>[...found, ...named];
  }

  Future<bool> _hasUniqueParent(ForeignKey key) async {
    final wanted = await _parentColumns(key);
    if (wanted == null) return false;
    bool isWanted(List<String> columns) =>
        columns.length == wanted.length &&
        _folded(columns).containsAll(_folded(wanted));
    if (isWanted(_primaryKey(await _pragma('table_xinfo', key.parent)))) {
      return true;
    }
    for (final index in await _pragma('index_list', key.parent)) {
      if (index['unique'] != 1 || index['partial'] == 1) continue;
      final columns = await _pragma('index_info', index['name']! as String);
      if (isWanted(_texts(columns, 'name'))) return true;
    }
    return false;
  }
}

const String _mismatch = 'foreign key mismatch';

/// Runs [check]. Returns a row for an orphan, an exception for a mismatch, or null.
Future<Object?> _firstFault(ReadContext context, String check) async {
  try {
    return await context.selectFirst(check);
  } on SqlException catch (error) {
    if (error.message.startsWith(_mismatch)) return error;
    rethrow;
  }
}

/// Builds the query for the orphans of [key]. `PRAGMA foreign_key_check` gives only
/// rowids, which a table may lack and a rebuild may change.
String _orphans(ForeignKey key, List<String>? to) {
  final from = <String>[for (final name in key._from) 'c.${_quote(name)}'];
  // 9, 9.0 and '9' are one value, since a rebuild may change the column's type.
  final value = from
      .map((c) => 'hex(iif(CAST($c AS INT) = $c, CAST($c AS INT), $c))')
      .join(" || ',' || ");
  final rows = 'SELECT $value AS value FROM main.${_quote(key.child)} AS c';
  final isSet = from.map((column) => '$column NOTNULL').join(' AND ');
  if (to == null) return '$rows WHERE $isSet';
  // As in a foreign key, the parent's affinity and collation decide.
  final matches = <String>[
    for (final (index, name) in to.indexed)
      'p.${_quote(name)} = +${from[index]}',
  ].join(' AND ');
  return '$rows LEFT JOIN main.${_quote(key.parent)} AS p ON $matches '
      'WHERE $isSet AND p.${_quote(to.first)} ISNULL';
}

List<String> _primaryKey(ResultSet columns) => _texts(
  columns.where((column) => column['pk'] != 0).toList()
    ..sort((a, b) => (a['pk']! as int).compareTo(b['pk']! as int)),
  'name',
);

List<String> _texts(Iterable<ResultRow> rows, String column) =>
    rows.map((row) => row[column]).whereType<String>().toList();

Set<String> _folded(List<String> names) =>
    names.map((name) => name.toLowerCase()).toSet();

String _quote(String name) => '"${name.replaceAll('"', '""')}"';
