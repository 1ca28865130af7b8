/// A large table, and a way to tell how its streams were kept current.
library;

import 'package:livelite/livelite.dart';

import '../oracle/outcome.dart';
import '../support/support.dart';

/// A list of the whole table, which no index sorts.
const sortedItems = 'SELECT id, place, v FROM item ORDER BY place, id';

/// A database with [count] items in 10 chats. `place` is ten times `id`.
Future<Database> openItems(int count, {String? path}) => openTemp(
  path: path,
  schema: '''
    CREATE TABLE item(id INTEGER PRIMARY KEY, chat INTEGER, place INTEGER, v);
    CREATE INDEX by_chat ON item(chat);
    INSERT INTO item SELECT n, n % 10, n * 10, n FROM (${countTo(count)})''',
);

/// One run, which was a patch.
const Runs onePatch = (patches: 1, full: 0);

/// One run, which was not.
const Runs oneFullRun = (patches: 0, full: 1);

/// A stream that is compared with a fresh select after each write.
final class Checked {
  Checked._(this._db, this._sql) : results = Recorder(_db.stream(_sql));

  /// Listens to [sql], and waits for its first result.
  static Future<Checked> start(Database db, String sql) async {
    final checked = Checked._(db, sql);
    await checked.results.next();
    return checked;
  }

  final Database _db;
  final String _sql;

  /// All that it has emitted.
  final Recorder<ResultSet> results;

  /// Runs [script], checks the stream, and tells how it caught up.
  Future<Runs> after(String script) async {
    final runs = await _db.runsOf(_sql, () => _db.executeScript(script));
    final fresh = Outcome.of(await _db.select(_sql));
    final shown = Outcome.of(results.values.last);
    if (!shown.matches(fresh)) {
      fail(
        'After $script\nit shows ${shown.beside(fresh)}\nand not ${fresh.beside(shown)}',
      );
    }
    return runs;
  }

  /// Repeats [script], which must concern the stream. It expects so many full
  /// runs, and then a patch.
  Future<void> expectPatched(String script, {int afterFullRuns = 0}) async {
    expect(
      [for (var i = 0; i <= afterFullRuns; i++) await after(script)],
      [...List.filled(afterFullRuns, oneFullRun), onePatch],
      reason: script,
    );
  }
}
