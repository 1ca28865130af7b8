import 'dart:convert';
import 'dart:io';

import 'package:livelite/livelite.dart';

import '../../example/messenger/schema.dart';
import '../../example/messenger/server.dart';
import '../../example/messenger/store.dart';
import '../../example/messenger/story.dart';
import '../../example/messenger/sync.dart';
import '../files/helpers.dart';
import '../support/support.dart';
import 'shell_script.dart';

/// Each start compiles the messenger, and most run it at full size.
const _timeout = Duration(minutes: 5);

/// Lists each word of the full-text index.
const _vocabulary =
    'CREATE VIRTUAL TABLE temp.term USING fts5vocab(main, search, row)';

/// Stock SQLite lacks it, and its own agrees on all but a few of the story's words.
const _tokenizer = ', tokenize = fold';

/// All that the file holds, but for those words and how FTS5 lays out its index.
const _tables = {
  'member': 'SELECT json_array(id, name) FROM member ORDER BY id',
  'chat': 'SELECT json_array(id, title, read_up_to) FROM chat ORDER BY id',
  'message':
      'SELECT json_array(id, chat_id, sender_id, reply_to, sent_at, body, replies) '
      'FROM message ORDER BY id',
  'reaction':
      'SELECT json_array(message_id, member_id, emoji, chat_id) FROM reaction '
      'ORDER BY message_id, member_id',
  'sync':
      'SELECT json_array(received, user_version) FROM sync, pragma_user_version',
  'term':
      'SELECT json_array(term, doc, cnt) FROM term '
      "WHERE term NOT IN ('gruße', 'grusse', '東京', '東', '京', '🙂') ORDER BY term",
  'schema':
      "SELECT json_array(name, replace(sql, '$_tokenizer', '')) "
      'FROM main.sqlite_schema ORDER BY name',
};

typedef _Results = ({
  Map<String, List<String>> tables,
  Map<String, List<Object?>> screens,
});

/// Made by the first test that needs it.
_Results? _stock;

/// The story's writes, in its order. livelite has no part in them.
Future<String> _script() async {
  final script = ShellScript()..add('PRAGMA synchronous = OFF');
  void migrate(int version) => script.add('''
    PRAGMA foreign_keys = OFF; BEGIN; ${schemaSteps[version - 1].sql}
    PRAGMA user_version = $version; COMMIT; PRAGMA foreign_keys = ON''');

  migrate(1);
  await savePages(script, history());
  script.add(readingSql);
  for (var version = 2; version <= schemaSteps.length; version++) {
    migrate(version);
  }
  await savePages(script, news());
  await chatAway(Store(script));
  return '${script.text}'.replaceAll(_tokenizer, '');
}

/// What the `sqlite3` shell makes of the story, in a file of its own.
Future<_Results> _runInShell() async {
  final path = tempPath('stock.db');
  Future<String> shell(String input) async {
    final script = File('$path.sql')..writeAsStringSync(input);
    final result = await Process.run('sqlite3', [
      '-bail',
      path,
      ".read '${script.path}'",
    ], stdoutEncoding: utf8);
    expect(result.exitCode, 0, reason: '${result.stderr}');
    return result.stdout as String;
  }

  Future<List<Object?>> select(String sql, Map<String, Object> values) async {
    final script = ShellScript()..add(sql, values);
    return jsonDecode(await shell('.mode json\n${script.text}')) as List;
  }

  // The older pages are read before the user writes, which touches none of them.
  Future<List<Object?>> page(Object before) =>
      select(pageSql, {'chat': openChat, 'before': before});

  await shell(await _script());
  var rows = await page(lastMessage + 1);
  final older = [];
  for (var count = 0; count < olderPages; count++) {
    older.addAll(rows = await page((rows.last! as Map)['id'] as int));
  }
  final title = (await select(titleSql, {'chat': openChat})).single! as Map;
  final read = title['read_up_to'] as int;
  final counts = await select(countsSql, {'chat': openChat, 'read': read});
  return (
    tables: {
      for (final MapEntry(key: name, value: sql) in _tables.entries)
        name: const LineSplitter().convert(await shell('$_vocabulary; $sql;')),
    },
    screens: {
      'Chat': await page(lastSent + 1),
      'Heading': [
        {...title, ...counts.single! as Map},
      ],
      'Inbox': await select(inboxSql, {}),
      'Older messages': older,
      'Search': await select(searchSql, {
        'query': 'cafe e + mail tomo*',
        'open': '[',
        'close': ']',
      }),
    },
  );
}

void _expectSameRows(String name, List<Object?> actual, List<Object?> stock) {
  expect(stock, isNotEmpty, reason: name);
  expect(actual.length, stock.length, reason: 'The rows of $name');
  for (var index = 0; index < stock.length; index++) {
    expect(actual[index], stock[index], reason: 'Row $index of $name');
  }
}

/// The user writes in one chat, while another and the inbox are open.
Future<void> _expectOnlyPatches(Database db) async {
  const id = lastSent + 1, otherChat = openChat + 1;
  final store = Store(db);
  Recorder(store.inbox());
  Recorder(store.heading(otherChat));
  Recorder(store.latestPage(otherChat));
  await db.settled();
  final traces = Recorder(db.traces);
  for (final write in [
    () =>
        store.send('Hi', id: id, chat: openChat, sentAt: 0, replyTo: lastSent),
    () => store.react(id, '👍'),
    () => store.delete(id),
    () => store.markRead(openChat),
  ]) {
    await write();
    await db.settled();
  }
  final runs = traces.values.where((trace) => trace.causedBy != null);
  expect(runs.map((trace) => trace.sql), [inboxSql, inboxSql, inboxSql]);
  expect(runs.map((trace) => trace.isPatch), [true, true, true]);
}

/// Syncs of one chat, below and above what a commit tracks by row.
Future<void> _expectNoRunsElsewhere(Database db) async {
  const otherChat = openChat + 1;
  final store = Store(db);
  Recorder(store.heading(otherChat));
  Recorder(store.latestPage(otherChat));
  await db.settled();
  final traces = Recorder(db.traces);
  for (final (first, length) in [(1000000, 500), (2000000, 5000)]) {
    final ids = [for (var n = 0; n < length; n++) first + n];
    await savePages(db, [
      (
        members: [],
        chats: [],
        messages: [
          for (final id in ids)
            {
              'id': id,
              'chat': openChat,
              'sender': me,
              'reply_to': id == first ? null : id - 1,
              'sent_at': 0,
              'body': 'Hi',
            },
        ],
        reactions: [
          for (final id in ids) {'message': id, 'member': me, 'emoji': '👍'},
        ],
      ),
    ]);
    await db.settled();
  }
  final runs = traces.values.where((trace) => trace.causedBy != null);
  expect(runs.map((trace) => trace.sql).toSet(), {inboxSql});
}

/// Starts the messenger with [temporary] as its temporary folder.
Future<Child> _messenger(List<String> arguments, [Directory? temporary]) =>
    Child.dart(
      'example/messenger/main.dart',
      arguments,
      environment: {'TMPDIR': ?temporary?.path},
    );

void main() {
  for (final (name, options, encryption) in [
    ('a plain', <String>[], null),
    ('an encrypted', ['--encrypted'], Encryption.passphrase('messenger')),
  ]) {
    test(
      'on $name file, it ends with the screens and tables of stock SQLite',
      skip: withoutSqliteShell,
      timeout: _timeout,
      () async {
        final path = tempPath();
        final messenger = await _messenger([...options, '--json', path]);
        final stock = _stock ??= await _runInShell();
        expect(stock.tables['message']!.length, lastMessage + 2);

        final screens = jsonDecode((await messenger.output()).single) as Map;
        expect(screens.keys, stock.screens.keys);
        for (final MapEntry(key: name, value: rows) in stock.screens.entries) {
          _expectSameRows(name, screens[name] as List, rows);
        }
        expect(await messenger.errorText, contains('messages ${'.' * 20} ('));
        expect(await namesBeside(path), ['a.db']);

        final db = await openAt(path, encryption);
        await db.execute(_vocabulary);
        for (final MapEntry(key: name, value: sql) in _tables.entries) {
          _expectSameRows(name, await db.column(sql), stock.tables[name]!);
        }
        expect(await db.column('PRAGMA integrity_check'), ['ok']);
        expect(await Store(db).search('GRUSSE 京').first, hasLength(30));
        await _expectOnlyPatches(db);
        await _expectNoRunsElsewhere(db);
      },
    );
  }

  test('shows its screens, and leaves no file', timeout: _timeout, () async {
    final temporary = tempFolder();
    final lines = await (await _messenger([], temporary)).output();
    expect(lines, contains(contains('Inbox (200 rows)')));
    expect(lines, contains(contains('[Tomorrow] at the [café]')));
    expect(temporary.listSync(), isEmpty);
  });

  test(
    'leaves no file on Ctrl-C',
    skip: withoutLinux,
    timeout: _timeout,
    () async {
      final temporary = tempFolder();
      final [dart, ...arguments] = dartCommand(
        'example/messenger/main.dart',
        [],
      );
      // Its progress has to arrive line by line.
      final messenger = await Child.start(
        'sh',
        ['-c', r'exec "$@" 2>&1', 'sh', dart, ...arguments],
        environment: {'TMPDIR': temporary.path},
      );
      expect(await messenger.lines.next(), contains('Create the tables'));
      expect(temporary.listSync(), isNotEmpty);
      messenger.process.kill(ProcessSignal.sigint);
      expect(await messenger.process.exitCode, 130);
      expect(temporary.listSync(), isEmpty);
    },
  );

  test(
    'says what is wrong, and overwrites nothing',
    timeout: _timeout,
    () async {
      final path = tempPath();
      File(path).writeAsStringSync('');
      File('$path.b-wal').writeAsStringSync('precious');
      final before = await contentsBeside(path);
      final cases = [
        ([path], 1, '$path: It exists already'),
        (['$path.b'], 1, '$path.b-wal: It exists already'),
        (['$path.missing/a.db'], 1, '$path.missing/a.db: '),
        (['--encrypt'], 2, 'Unknown option --encrypt.'),
        (['$path.c', '$path.d'], 2, 'at most one FILE'),
      ];
      final started = await Future.wait(cases.map((one) => _messenger(one.$1)));
      for (final (index, (_, code, message)) in cases.indexed) {
        final messenger = started[index];
        expect(await messenger.errorText, contains(message));
        expect(await messenger.process.exitCode, code);
      }
      expect(await contentsBeside(path), before);
    },
  );
}
