/// Seeded workloads, sized to cross the thresholds of SQLite and of livelite.
library;

import 'dart:math';
import 'dart:typed_data';

import 'steps.dart';

const int _messages = 200000;
const int _chats = 300;

/// These turn ids into tokens that are distinct, and scattered over their index.
const int _stride = 48271, _prime = 1000003;

/// About what a row of `message` takes, so that the table is 23 MB.
const int _messageBytes = 115;

/// `message` and `event` have nothing that rules out multi-row inserts.
const String schema = '''
  CREATE TABLE message(
    id INTEGER PRIMARY KEY, chat INTEGER NOT NULL, token INTEGER NOT NULL UNIQUE,
    score REAL CHECK (score >= 0), body TEXT NOT NULL);
  CREATE TABLE event(id INTEGER PRIMARY KEY, serial NOT NULL UNIQUE, detail);
  CREATE TABLE reaction(
    message INTEGER REFERENCES message ON DELETE CASCADE, sender INTEGER,
    PRIMARY KEY (message, sender)) WITHOUT ROWID;
  CREATE TABLE tally(sender INTEGER PRIMARY KEY, reactions INTEGER NOT NULL);
  CREATE TRIGGER reacted AFTER INSERT ON reaction BEGIN
    INSERT INTO tally VALUES (new.sender, 1)
      ON CONFLICT DO UPDATE SET reactions = reactions + 1;
  END;
  CREATE TABLE pin(
    message INTEGER PRIMARY KEY REFERENCES message DEFERRABLE INITIALLY DEFERRED);
  CREATE TABLE file(id INTEGER PRIMARY KEY, data BLOB NOT NULL);
  CREATE VIRTUAL TABLE words USING fts5(body)''';

/// For each table, a query that gives its rows in order, as UTF-8 that tells
/// their types.
final Map<String, String> tableQueries = {
  for (final (table, columns) in [
    ('message', ['id', 'chat', 'token', 'score', 'body']),
    ('event', ['id', 'serial', 'detail']),
    ('reaction', ['message', 'sender']),
    ('tally', ['sender', 'reactions']),
    ('pin', ['message']),
    ('file', ['id', 'data']),
    ('words', ['rowid', 'body']),
    ('sqlite_schema', ['name', 'type', 'tbl_name']),
  ])
    table:
        'SELECT CAST(${columns.map((name) => 'quote($name)').join(" || ', ' || ")} '
        'AS BLOB) FROM $table ORDER BY ${columns.first}'
        '${table == 'reaction' ? ', sender' : ''}',
};

/// The steps that [seed] makes. In [Setting.migrations], each is a [Block].
List<Step> workload(int seed, Setting setting) => _Author(
  Random(seed * Setting.values.length + setting.index),
  setting,
).all();

final class _Author {
  _Author(this._random, this._setting);

  static const String _insertMessage =
      'INSERT INTO message VALUES (?, ?, ?, ?, ?)';
  static const String _insertEvent =
      'INSERT INTO event(serial, detail) VALUES (?, ?)';

  final Random _random;
  final Setting _setting;
  int _lastId = 0, _lastSerial = 0;

  bool get _isAlone => _setting == Setting.alone;
  bool get _hasForeignKeys => _setting != Setting.migrations;

  late final List<String> _phrases = List.generate(
    2000,
    (_) => [
      for (var word = 0; word < 5; word++)
        _between(1 << 21, 1 << 25).toRadixString(36),
      _pick(['it', "it's", 'é', 'ż', '🔑']),
    ].join(' '),
  );

  List<Step> all() {
    final load = _load();
    // Each leaves alone what the others count on: the first sync's messages
    // with odd ids are never deleted. So they can come in any order.
    final scenes = [
      _rewrite(),
      _failedRewrite(),
      _journalSizes(),
      _conflictClauses(),
      _sorts(),
      _upserts(),
      _batches(),
      _bursts(),
      _savepoints(),
      _files(),
      _schemaChanges(),
      _fullText(),
    ]..shuffle(_random);
    return [
      ..._placed('load', load),
      for (var first = 0; first < scenes.length; first += 4)
        ..._placed('part ${first ~/ 4 + 1}', [
          for (final scene in scenes.skip(first).take(4)) ...scene,
        ]),
      if (_isAlone) Script('vacuum', 'VACUUM'),
      // Small commits, after which a long WAL has to have shrunk.
      for (var i = 0; i < 3; i++) ..._placed('small commit', [_update(1)]),
      ..._lostTransactions(),
    ];
  }

  List<Step> _placed(String name, List<Step> steps) => switch (_setting) {
    Setting.alone => steps,
    Setting.transactions || Setting.migrations => [Block(name, steps)],
    Setting.savepoints => [
      Block(name, [Block('savepoint of $name', steps)]),
    ],
  };

  /// Most rows are copies, since the shell is slow to parse a batch.
  List<Step> _load() {
    const synced = _messages ~/ 5;
    final sync = _newMessages(synced);
    _lastId = _messages;
    return [
      Script('schema', schema),
      Batch('first sync', _insertMessage, sync),
      Statement(
        'copy messages',
        'INSERT INTO message '
            'SELECT new, chat, new * $_stride % $_prime, score, body FROM ('
            'SELECT column1 * $synced + id AS new, chat, score, body '
            'FROM (VALUES (1), (2), (3), (4)) CROSS JOIN message)',
      ),
      Statement(
        'reactions',
        'INSERT INTO reaction SELECT id, token % 50 FROM message WHERE id % 16 = 0',
      ),
    ];
  }

  /// Changes more than the page cache holds.
  List<Step> _rewrite() => [
    Statement(
      'rewrite every message',
      "UPDATE message SET body = upper(body) || '${'!' * _between(1, 4)}'",
    ),
  ];

  /// Has to take back pages that have already left the cache.
  List<Step> _failedRewrite() => [
    // In an empty WAL, those pages show.
    if (_isAlone) Checkpoint(),
    _update(_between(180000, 190000), fails: true),
  ];

  /// On both sides of 64 KiB, where a statement's journal leaves memory, of the
  /// 128 KiB that the Unix VFS takes in one write, and of 1 MiB.
  List<Step> _journalSizes() => [
    for (final kibibytes in [40, 64, 90, 128, 200, 900, 1024, 1200, 2500])
      for (final fails in [true, false])
        _update(kibibytes * _between(950, 1100) ~/ _messageBytes, fails: fails),
  ];

  List<Step> _conflictClauses() => [
    _update(12000, clause: 'OR FAIL', fails: true),
    _update(12000, clause: 'OR IGNORE', breaksLastRow: true),
    Statement(
      'replace messages',
      'REPLACE INTO message SELECT id, chat + 1, token, score, lower(body) '
          'FROM message WHERE ${_range(5000)}',
    ),
    Statement(
      'fail in a function, halfway',
      'UPDATE message SET chat = abs(-9223372036854775807 - (id = 15001)) % 7 '
          'WHERE id <= 30000',
      fails: true,
    ),
  ];

  /// The sorter keeps as much in memory as the page cache does.
  List<Step> _sorts() => [
    Query('sort every message', 'SELECT id FROM message ORDER BY body, id'),
    if (_isAlone || _setting == Setting.migrations)
      Script(
        'index that is not unique, halfway',
        'CREATE UNIQUE INDEX by_body ON message('
            "iif(id <= 2, 'h', body || id))",
        fails: true,
      ),
  ];

  List<Step> _upserts() => [
    Batch(
      'scattered upserts',
      '$_insertMessage ON CONFLICT (id) DO UPDATE '
          'SET body = excluded.body, score = excluded.score',
      [
        for (var i = 0; i < 3000; i++)
          _message(i % 5 == 0 ? ++_lastId : _anyId),
      ],
    ),
    Batch(
      'scattered updates, of which a late one fails',
      'UPDATE message SET score = ? WHERE id = ?',
      [
        for (var i = 0; i < 2000; i++) <Object?>[i / 4, _anyId],
      ]..[_between(1500, 2000)][0] = -1,
      fails: true,
    ),
  ];

  /// A multi-row insert takes 32 sets of a batch that has 4 KiB, and a slice at
  /// most 48 KiB.
  List<Step> _batches() => [
    for (final count in [31, 32, 33, 64, 65, _between(400, 500), 6000]) ...[
      Batch('batch of $count', _insertMessage, _newMessages(count)),
      Batch(
        'batch of $count with a duplicate',
        _insertMessage,
        _newMessages(count)..[_between(count ~/ 2, count)] = _message(_anyId),
        fails: true,
      ),
    ],
    Batch(
      'batch with an id that is text',
      _insertMessage,
      _newMessages(3000)..[_between(1500, 3000)][0] = 'text',
      fails: true,
    ),
    if (_hasForeignKeys)
      Batch(
        'batch through a trigger, with an orphan',
        'INSERT INTO reaction VALUES (?, ?)',
        [
          for (var i = 0; i < 3000; i++) [_anyId, 100 + i],
        ]..[_between(1500, 3000)][0] = -1,
        fails: true,
      ),
  ];

  /// A commit group joins 16 inserts, and takes at most 1,024 statements.
  List<Step> _bursts() {
    Call insert() => (_insertEvent, [++_lastSerial, _anyValue()]);
    List<Call> inserts(int count) => List.generate(count, (_) => insert());
    Call any() => switch (_random.nextInt(100)) {
      0 => (_update(300, fails: true).sql, []),
      1 => (_update(300, clause: 'OR FAIL', fails: true).sql, []),
      2 when _isAlone => ('INSERT INTO pin VALUES (?)', [-_anyId]),
      < 10 => ('DELETE FROM event WHERE serial = ?', [_lastSerial - 5]),
      < 40 => ('UPDATE message SET chat = chat + 1 WHERE id = ?', [_anyId]),
      _ => insert(),
    };
    return [
      for (final count in [15, 16, 17, 1024, 1025, 2500])
        Burst('burst of $count inserts', inserts(count)),
      for (final count in [16, 1500])
        Burst(
          'burst of $count inserts with a duplicate',
          inserts(count)
            ..[_between(1, count)] = (
              _insertEvent,
              [_lastSerial - count + 1, 0],
            ),
          fails: true,
        ),
      Burst('mixed burst', List.generate(1500, (_) => any()), fails: true),
    ];
  }

  List<Step> _savepoints() => [
    Block('kept around one rolled back', [
      _update(15000),
      Block('rolled back around one kept', rollsBack: true, [
        Statement('delete many', 'DELETE FROM message WHERE ${_range(20000)}'),
        Block('kept in vain', [
          _update(40000),
          Batch('batch in vain', _insertMessage, _newMessages(2000)),
        ]),
        _totals(),
      ]),
      _totals(),
    ]),
    Statement(
      'delete some, with their reactions',
      'DELETE FROM message WHERE id % 64 = 0',
    ),
    if (!_hasForeignKeys)
      Statement(
        'delete what would have cascaded',
        'DELETE FROM reaction WHERE message % 64 = 0',
      ),
  ];

  /// Values that take many pages. Alone, they are 14 MB in commits of 1 MB, so
  /// that the WAL passes both 4 MB and 12 MB without being reused.
  List<Step> _files() {
    final steps = <Step>[
      Batch('files', 'INSERT INTO file(data) VALUES (?)', [
        for (var i = 0; i < 10; i++) [_bytes(_between(90000, 120000))],
      ]),
      for (var i = 0; i < (_isAlone ? 13 : 2); i++)
        Statement('shift the files', 'UPDATE file SET data = substr(data, 2)'),
    ];
    return _isAlone ? [BesideSnapshot('long WAL', steps)] : steps;
  }

  List<Step> _schemaChanges() => [
    Script('rebuild a table', '''
      CREATE TABLE draft(id INTEGER PRIMARY KEY, body TEXT NOT NULL, spare);
      INSERT INTO draft SELECT id, body, token FROM message WHERE ${_range(15000)};
      ALTER TABLE draft ADD size INTEGER NOT NULL DEFAULT 0;
      UPDATE draft SET size = length(body);
      ALTER TABLE draft DROP spare;
      CREATE INDEX by_size ON draft(size);
      ALTER TABLE draft RENAME TO sized'''),
    Query(
      'read the rebuilt table',
      "SELECT size || ' ' || sum(id) FROM sized GROUP BY size ORDER BY size",
    ),
    Script('drop the rebuilt table', 'DROP TABLE sized'),
  ];

  List<Step> _fullText() {
    String index(String rowid, String where) =>
        'INSERT INTO words(rowid, body) '
        'SELECT $rowid, body FROM message WHERE $where ORDER BY id';
    return [
      Statement('index words', index('id', 'id <= 3000')),
      Statement(
        'index words, with a duplicate halfway',
        index('iif(id = 5001, 1, id)', 'id BETWEEN 3001 AND 7000'),
        fails: true,
      ),
      Query('search', "SELECT rowid FROM words('ż') ORDER BY rowid"),
    ];
  }

  /// Whole transactions that come to nothing. Only the last migration can.
  List<Step> _lostTransactions() => [
    if (_hasForeignKeys) ...[
      Block('orphan at the commit', fails: true, [
        _update(15000),
        Statement('orphan', 'INSERT INTO pin VALUES (-1)'),
      ]),
      Block('ended by a statement', rollsBack: true, [
        _update(15000),
        _update(15000, clause: 'OR ROLLBACK', fails: true),
      ]),
    ],
    Block('given up', rollsBack: true, [_update(30000)]),
  ];

  /// Changes [rows] neighbouring messages. One that [fails] does so at the last.
  Statement _update(
    int rows, {
    String clause = '',
    bool fails = false,
    bool breaksLastRow = false,
  }) {
    final last = _between(rows, _messages) | 1;
    return Statement(
      'update $rows messages${clause.isEmpty ? '' : ' $clause'}'
          '${fails ? ', failing at the last' : ''}',
      'UPDATE $clause message SET score = '
          'iif(id = ${fails || breaksLastRow ? last : 0}, -1, '
          'ifnull(score, 0) + 0.25) WHERE id BETWEEN ${last - rows + 1} AND $last',
      fails: fails,
    );
  }

  Query _totals() => Query(
    'totals',
    "SELECT count(*) || ' ' || total(score) || ' ' || "
        '(SELECT count(*) FROM reaction) FROM message',
  );

  /// Of a message that is never deleted.
  int get _anyId => _random.nextInt(_messages) | 1;

  String _range(int rows) {
    final first = _between(1, _messages - rows);
    return 'id BETWEEN $first AND ${first + rows - 1}';
  }

  List<List<Object?>> _newMessages(int count) =>
      List.generate(count, (_) => _message(++_lastId));

  List<Object?> _message(int id) => [
    id,
    _random.nextInt(_chats),
    id * _stride % _prime,
    // Quarters print alike in every version of SQLite.
    id % 9 == 0 ? null : _random.nextInt(4000) / 4,
    '${_pick(_phrases)} ${_pick(_phrases)} ${_pick(_phrases)}',
  ];

  Object? _anyValue() =>
      _pick([null, _anyId << 40, _anyId / 4, _pick(_phrases), _bytes(8)]);

  Uint8List _bytes(int count) =>
      Uint8List.fromList(List.generate(count, (_) => _random.nextInt(256)));

  /// From [least] up to [limit], which is excluded.
  int _between(int least, int limit) => least + _random.nextInt(limit - least);

  T _pick<T>(List<T> options) => options[_random.nextInt(options.length)];
}
