import 'dart:async';
import 'dart:math';

import '../errors.dart';
import '../results/results.dart';
import '../tuning.dart' as tuning;
import 'contexts.dart';
import 'foreign_keys.dart';

/// Runs a body on a snapshot of what is committed.
typedef ReadCommitted =
    Future<void> Function(Future<void> Function(ReadContext snapshot) body);

/// Throws if [tx] has added a fault to the foreign keys.
///
/// It holds the write lock, so a snapshot still shows the file as it found it,
/// and a file that ends up sound is scanned only once.
Future<void> refuseNewKeyFaults(Transaction tx, ReadCommitted committed) async {
  if (await ForeignKeys.areSound(tx)) return;
  await committed((snapshot) async {
    final old = await ForeignKeys.read(snapshot);
    final current = await ForeignKeys.read(tx);

    // Whether the faults of one key may have gone to another, in a rename or a rebuild.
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
    final found = _Faults(tx, after, isOld: false);
    final known = _Faults(snapshot, before, isOld: true);
    try {
      await _compare(found, known, mayBecome);
    } finally {
      await found.close();
      await known.close();
    }
  });
}

/// Each fault that is [found] has to use up one that is [known], of the same value.
Future<void> _compare(
  _Faults found,
  _Faults known,
  bool Function(ForeignKey was, ForeignKey now) mayBecome,
) async {
  await found.advance();
  await known.advance();
  for (var value = found.next; value != null; value = found.next) {
    final (added, spare) = (await found.take(value), await known.take(value));
    void excuse(bool Function(ForeignKey was, ForeignKey now) matches) {
      for (final now in added) {
        for (final was in spare.where((was) => matches(was.key, now.key))) {
          final count = min(was.count, now.count);
          was.count -= count;
          now.count -= count;
        }
      }
    }

    excuse((was, now) => was.signature == now.signature);
    excuse(mayBecome);
    for (final _Tally(:key, :count) in added) {
      if (count > 0) throw _refusal(key, value);
    }
  }
}

/// Stands among the values for a key that is mismatched. It is not hexadecimal.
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

/// How many faults of one value a key has.
final class _Tally {
  _Tally(this.key, this.count);

  final ForeignKey key;
  int count;
}

/// The faults of some keys, sorted by value and read in chunks, so that any
/// number of them takes little memory and no long turn of the event loop.
final class _Faults {
  _Faults(ReadContext context, this._suspects, {required bool isOld}) {
    final parts = <String>[
      for (final (index, suspect) in _suspects.indexed) ...<String>[
        if (suspect.isMismatched) "SELECT '$_mismatch' AS value, $index AS id",
        // Rows cannot be judged by columns that do not exist. They do excuse
        // the orphans that show once a step has mended the key.
        if (isOld || suspect.hasParentKey || !suspect.isMismatched)
          'SELECT value, $index AS id FROM (${suspect.orphans})',
      ],
    ];
    final chunks = parts.isEmpty
        ? const Stream<ResultSet>.empty()
        : context.selectChunks(
            'SELECT value, id, count(*) FROM (${_union(parts)}) '
            'GROUP BY 1, 2 ORDER BY 1, 2',
            const <Object?>[],
            tuning.keyFaultsPerChunk,
          );
    _rows = StreamIterator<ResultRow>(chunks.expand((rows) => rows));
  }

  final List<Suspect> _suspects;
  late final StreamIterator<ResultRow> _rows;

  /// The lowest value that is left, once [advance] has been called.
  String? next;

  Future<void> advance() async =>
      next = await _rows.moveNext() ? _rows.current.at(0)! as String : null;

  /// The faults of [value]. Those of lower values are dropped.
  Future<List<_Tally>> take(String value) async {
    final tallies = <_Tally>[];
    while (next != null && next!.compareTo(value) <= 0) {
      if (next == value) {
        final row = _rows.current;
        tallies.add(
          _Tally(_suspects[row.at(1)! as int].key, row.at(2)! as int),
        );
      }
      await advance();
    }
    return tallies;
  }

  Future<void> close() => _rows.cancel();
}

/// SQLite takes at most 500 parts at one level.
String _union(List<String> parts) {
  const width = 400;
  final head = parts.take(width).join(' UNION ALL ');
  if (parts.length <= width) return head;
  return '$head UNION ALL SELECT * FROM (${_union(parts.sublist(width))})';
}
