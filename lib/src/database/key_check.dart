/// Tells the foreign-key faults that a migration added from those that the file already had.
///
/// An app that ran with the keys off has orphans, and must still be able to migrate. Counting them
/// would let a step that deletes old orphans make as many new ones, and rowids change when a table
/// is rebuilt. So orphans are matched by the value that has no parent.
library;

import 'dart:async';
import 'dart:convert';
import 'dart:math';

import '../errors.dart';
import '../tuning.dart' as tuning;
import 'contexts.dart';
import 'foreign_keys.dart';

/// Runs a body on a snapshot of what is committed.
typedef ReadCommitted =
    Future<void> Function(Future<void> Function(ReadContext snapshot) body);

/// Throws if [tx] has added a fault to the foreign keys.
///
/// [tx] holds the write lock, so a snapshot still shows the file as it found it,
/// and a file that ends up sound is scanned only once.
Future<void> refuseNewKeyFaults(Transaction tx, ReadCommitted committed) async {
  if (await ForeignKeys.areSound(tx)) return;
  await committed((snapshot) async {
    final old = await ForeignKeys.read(snapshot);
    final current = await ForeignKeys.read(tx);

    // A rename or a rebuild can move the faults of one key to another.
    bool mayBecome(ForeignKey was, ForeignKey now) =>
        was.signature == now.signature ||
        (!current.declares(was) || !old.declares(now)) &&
            (was.parent.toLowerCase() == now.parent.toLowerCase() ||
                !current.hasTable(was.parent) ||
                !old.hasTable(now.parent));

    final after = await current.suspects((_) => true);
    final before = await old.suspects(
      (was) => after.any((now) => mayBecome(was, now.key)),
    );
    final known = StreamIterator(_faults(snapshot, before, isOld: true));
    try {
      var hasKnown = await known.moveNext();
      await for (final (value, added) in _faults(tx, after, isOld: false)) {
        while (hasKnown && known.current.$1.compareTo(value) < 0) {
          hasKnown = await known.moveNext();
        }
        if (hasKnown && known.current.$1 == value) {
          final (_, spare) = known.current;
          _excuse(added, spare, (was, now) => was.signature == now.signature);
          _excuse(added, spare, mayBecome);
        }
        for (final MapEntry(:key, value: count) in added.entries) {
          if (count > 0) throw _refusal(key, value);
        }
      }
    } finally {
      await known.cancel();
    }
  });
}

/// How many faults of one value each key has.
typedef _Counts = Map<ForeignKey, int>;

/// Lets each [spare] old fault cancel one [added] fault, where the two keys [match].
void _excuse(
  _Counts added,
  _Counts spare,
  bool Function(ForeignKey was, ForeignKey now) match,
) {
  for (final now in added.keys) {
    for (final was in spare.keys.where((was) => match(was, now))) {
      final count = min(spare[was]!, added[now]!);
      spare[was] = spare[was]! - count;
      added[now] = added[now]! - count;
    }
  }
}

/// The value that a mismatched key counts under. No orphan has it, as it is not hexadecimal.
const String _mismatch = 'mismatch';

SqlException _refusal(ForeignKey key, String value) {
  const sqlError = 1;
  const foreignKeyConstraint = 787;
  return value == _mismatch
      ? SqlException(key.mismatchMessage, extendedCode: sqlError)
      : SqlException(
          'FOREIGN KEY constraint failed: a row of ${key.child} has no parent '
          'in ${key.parent}',
          extendedCode: foreignKeyConstraint,
        );
}

/// The faults of [keys], sorted by value. They are read in chunks, so that any
/// number of them takes little memory and no long turn of the event loop.
Stream<(String, _Counts)> _faults(
  ReadContext context,
  List<SuspectKey> keys, {
  required bool isOld,
}) {
  final parts = <String>[
    for (final (index, it) in keys.indexed) ...<String>[
      if (it.isMismatched) "SELECT '$_mismatch' AS value, '$index' AS id",
      // Rows cannot be judged by columns that do not exist. They do excuse
      // the orphans that show once a step has mended the key.
      if (isOld || it.hasParentKey || !it.isMismatched)
        "SELECT value, '$index' AS id FROM (${it.orphans})",
    ],
  ];
  if (parts.isEmpty) return const Stream.empty();
  final sql =
      'SELECT value, json_group_object(id, n) FROM (SELECT value, id, count(*) AS n '
      'FROM (${_union(parts)}) GROUP BY 1, 2) GROUP BY 1 ORDER BY 1';
  final chunks = context.selectChunks(sql, [], tuning.keyFaultsPerChunk);
  return chunks.expand((rows) => rows).map((row) {
    final byId = jsonDecode(row.at(1)! as String) as Map<String, Object?>;
    final counts = byId.map(
      (id, n) => MapEntry(keys[int.parse(id)].key, n! as int),
    );
    return (row.at(0)! as String, counts);
  });
}

/// Joins [parts] by UNION ALL, in nested groups, since SQLite takes at most 500 at one level.
String _union(List<String> parts) {
  const width = 400;
  final head = parts.take(width).join(' UNION ALL ');
  if (parts.length <= width) return head;
  return '$head UNION ALL SELECT * FROM (${_union(parts.sublist(width))})';
}
