/// A parameter that stands for all the members of `IN (?)`.
///
/// ```dart
/// db.select('SELECT * FROM task WHERE id IN (?)', [InList(ids)]);
/// ```
///
/// It may be empty, or longer than SQLite's limit on parameters. The query uses
/// an index wherever a list of literals would, and matches what that would. One
/// exception: an integer beyond 2^53 is rounded to compare with a REAL column.
final class InList {
  /// Takes a copy of [values], which are of the types that a parameter can be.
  InList(Iterable<Object?> values)
    : _members = List<Object?>.of(values, growable: false);

  final List<Object?> _members;
}

/// The members of [list].
List<Object?> membersOf(InList list) => list._members;
