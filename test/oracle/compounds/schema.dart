/// A ledger's schema, with text keys, a full-text index, and views of each shape.
library;

import '../dice.dart';
import '../schemas.dart';

/// The writable columns of each table. The first is its key.
const writableColumns = {
  'accounts': ['id', 'name', 'rate', 'tag'],
  'kinds': ['id', 'name', 'shown'],
  'entries': [
    'id',
    'account',
    'kind',
    'day',
    'amount',
    'fee',
    'memo',
    'doc',
    'tag',
  ],
  'plans': ['id', 'account', 'day', 'amount', 'fee', 'memo'],
};

const _indexes = {
  'by_account': [
    'entries(account, day)',
    'entries(account, day DESC, amount)',
    'entries(account)',
  ],
  'by_day': ['entries(day)', 'entries(day DESC, memo)'],
  'by_other': [
    'entries(kind)',
    'entries(tag)',
    'entries(memo)',
    'entries(fee)',
  ],
  'by_amount': ['entries(amount)', 'entries(amount DESC, day)'],
  'by_plan': ['plans(account)', 'plans(day)', 'plans(account, day)'],
};

/// The statements that create it.
List<String> ledgerSchema(Dice dice) {
  String collation() => dice.maybe(' COLLATE ${dice.pick(collations)}', 3);
  String withoutRowid() => dice.maybe(' WITHOUT ROWID');
  final memo = 'memo TEXT${collation()}';
  final kind = dice.pick(['kind INTEGER', 'kind INTEGER', 'kind', 'kind REAL']);
  return [
    'CREATE TABLE accounts(id TEXT PRIMARY KEY, name TEXT${collation()}, rate REAL, tag)${withoutRowid()}',
    'CREATE TABLE kinds(id INTEGER PRIMARY KEY, name TEXT${collation()}, shown)${withoutRowid()}',
    '''CREATE TABLE entries(id INTEGER PRIMARY KEY, account TEXT${dice.maybe(' COLLATE NOCASE', 4)},
      $kind, day INTEGER, amount INTEGER, fee REAL, $memo, doc TEXT, tag)''',
    '''CREATE TABLE plans(id INTEGER PRIMARY KEY, account TEXT, day INTEGER, amount INTEGER,
      fee REAL, $memo)${withoutRowid()}''',
    for (final name in _indexes.keys)
      if (!dice.oneIn(8)) _index(dice, name),
    ..._fullText(dice),
    '''CREATE VIEW moves AS SELECT id, account, day, amount, fee, memo, 'done' AS state FROM entries
      UNION ALL SELECT -id, account, day, ${dice.pick(['amount', 'amount', '-amount'])}, fee,
        ${dice.pick(['memo', 'NULL'])}, 'due' FROM plans''',
    '''CREATE VIEW balances(account, total, latest) AS
      SELECT account, sum(amount), max(day) FROM entries GROUP BY account''',
    '''CREATE VIEW named AS SELECT e.id, e.day, e.account, k.name
      FROM entries e LEFT JOIN kinds k ON k.id = e.kind''',
  ];
}

/// Statements that change an index, the statistics or the full-text index, each in a commit of its own.
List<String> ledgerChange(Dice dice) {
  final name = dice.pick(_indexes.keys.toList());
  return switch (dice.below(5)) {
    < 2 => ['DROP INDEX IF EXISTS $name', _index(dice, name)],
    2 => ['ANALYZE'],
    _ => [
      "INSERT INTO search(search) VALUES ('${dice.pick(['optimize', 'rebuild'])}')",
    ],
  };
}

String _index(Dice dice, String name) =>
    'CREATE INDEX $name ON ${dice.pick(_indexes[name]!)}';

/// An index of the memos that has its own content, the entries', or none.
List<String> _fullText(Dice dice) {
  final options = dice.pick([
    '',
    ', content = entries, content_rowid = id',
    ", content = 'entries', prefix = 1",
    ", content = '', contentless_delete = 1",
  ]);
  const add = 'INSERT INTO search(rowid, memo) VALUES (new.id, new.memo);';
  final remove = options.contains('entries')
      ? "INSERT INTO search(search, rowid, memo) VALUES ('delete', old.id, old.memo);"
      : 'DELETE FROM search WHERE rowid = old.id;';
  return [
    'CREATE VIRTUAL TABLE search USING fts5(memo$options)',
    'CREATE TRIGGER added AFTER INSERT ON entries BEGIN $add END',
    'CREATE TRIGGER removed AFTER DELETE ON entries BEGIN $remove END',
    'CREATE TRIGGER edited AFTER UPDATE OF id, memo ON entries BEGIN $remove $add END',
    // This changes rows of the index without their entries.
    '''CREATE TRIGGER marked AFTER UPDATE OF shown ON kinds WHEN ${options.contains('entries') ? 0 : 1}
      BEGIN DELETE FROM search WHERE rowid = new.id * 7;
        INSERT INTO search(rowid, memo) VALUES (new.id * 7, 'w' || new.shown); END''',
  ];
}
