/// The messenger's tables, as its releases have changed them.
library;

import 'package:livelite/livelite.dart';

/// The migrations up to [version], or all of them. Each tells [onStep] its name.
List<Migration> migrations(void Function(String name) onStep, {int? version}) =>
    [
      for (final step in schemaSteps.sublist(0, version))
        Migration((tx) {
          onStep(step.name);
          return tx.executeScript(step.sql);
        }),
    ];

/// The script that leads to each version, counted from 1.
const List<({String name, String sql})> schemaSteps = [
  (
    name: 'Create the tables',
    sql: '''
      CREATE TABLE member(id INTEGER PRIMARY KEY, name TEXT NOT NULL);
      CREATE TABLE chat(id INTEGER PRIMARY KEY, title TEXT NOT NULL);
      CREATE TABLE message(
        id INTEGER PRIMARY KEY,
        chat_id INTEGER NOT NULL REFERENCES chat,
        sender_id INTEGER NOT NULL REFERENCES member,
        reply_to INTEGER,
        sent_at INTEGER NOT NULL,
        is_read INTEGER NOT NULL DEFAULT 0,
        body TEXT NOT NULL
      );
      CREATE INDEX message_by_chat ON message(chat_id);
      CREATE TABLE reaction(
        message_id INTEGER NOT NULL REFERENCES message ON DELETE CASCADE,
        member_id INTEGER NOT NULL REFERENCES member,
        emoji TEXT NOT NULL,
        chat_id INTEGER NOT NULL,
        PRIMARY KEY (message_id, member_id)
      ) WITHOUT ROWID;
      CREATE TABLE sync(received INTEGER NOT NULL);
      INSERT INTO sync VALUES (0);''',
  ),
  (
    name: 'Drop the read flags for one marker in each chat',
    sql: '''
      ALTER TABLE chat ADD read_up_to INTEGER NOT NULL DEFAULT 0;
      UPDATE chat SET read_up_to =
        (SELECT coalesce(max(id), 0) FROM message WHERE chat_id = chat.id AND is_read);
      ALTER TABLE message DROP COLUMN is_read;''',
  ),
  (
    name: 'Rebuild the messages with a key for replies',
    sql: '''
      CREATE TABLE new_message(
        id INTEGER PRIMARY KEY,
        chat_id INTEGER NOT NULL REFERENCES chat ON DELETE CASCADE,
        sender_id INTEGER NOT NULL REFERENCES member,
        reply_to INTEGER REFERENCES message ON DELETE SET NULL,
        sent_at INTEGER NOT NULL,
        body TEXT NOT NULL
      ) STRICT;
      INSERT INTO new_message SELECT id, chat_id, sender_id, reply_to, sent_at, body FROM message;
      DROP TABLE message;
      ALTER TABLE new_message RENAME TO message;
      CREATE INDEX message_by_chat ON message(chat_id);
      CREATE INDEX message_by_parent ON message(reply_to) WHERE reply_to IS NOT NULL;''',
  ),
  (
    name: 'Backfill the counts of replies',
    sql: '''
      ALTER TABLE message ADD replies INTEGER NOT NULL DEFAULT 0;
      UPDATE message SET replies =
        (SELECT count(*) FROM message AS reply WHERE reply.reply_to = message.id);
      CREATE TRIGGER reply_added AFTER INSERT ON message BEGIN
        UPDATE message SET replies = replies + 1 WHERE id = new.reply_to;
      END;
      CREATE TRIGGER reply_removed AFTER DELETE ON message BEGIN
        UPDATE message SET replies = replies - 1 WHERE id = old.reply_to;
      END;''',
  ),
  (
    name: 'Index the text for search',
    sql: '''
      CREATE VIRTUAL TABLE search USING fts5(body, content = message, content_rowid = id, tokenize = fold);
      INSERT INTO search(search) VALUES ('rebuild');
      CREATE TRIGGER text_added AFTER INSERT ON message BEGIN
        INSERT INTO search(rowid, body) VALUES (new.id, new.body);
      END;
      CREATE TRIGGER text_removed AFTER DELETE ON message BEGIN
        INSERT INTO search(search, rowid, body) VALUES ('delete', old.id, old.body);
      END;
      CREATE TRIGGER text_edited AFTER UPDATE OF body ON message BEGIN
        INSERT INTO search(search, rowid, body) VALUES ('delete', old.id, old.body);
        INSERT INTO search(rowid, body) VALUES (new.id, new.body);
      END;''',
  ),
];
