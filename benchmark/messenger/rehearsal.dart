import '../harness/driver.dart';
import 'store.dart';
import 'story.dart';

/// Plays the story with plain selects, to learn what the screens have to show.
final class Rehearsal implements App {
  Rehearsal(this.db);

  @override
  final Connection db;

  /// In the story's order: the digest of each page that is read, and of each
  /// open screen after each action.
  final List<int> answers = [];

  final Map<Screen, Query> _queries = {};
  final Map<Screen, Rows> _rows = {};

  @override
  Future<void> open() async {}

  @override
  Future<void> phase(Phase phase, Future<void> Function() body) => body();

  @override
  Future<void> act(Future<void> Function() action) async {
    await action();
    for (final MapEntry(key: screen, value: query) in _queries.entries) {
      _rows[screen] = await read(query);
    }
  }

  @override
  void show(Screen screen, Query query) => _queries[screen] = query;

  @override
  Rows shown(Screen screen) => _rows[screen]!;

  @override
  Future<Rows> read(Query query) async {
    final rows = await db.select(query.sql, query.parameters);
    answers.add(query.digest(rows));
    return rows;
  }
}
