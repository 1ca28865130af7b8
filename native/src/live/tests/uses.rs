//! Each use of a table is narrowed by its own terms, wherever it stands.

use super::{Fixture, check};
use crate::live::{Plan, Tracking};
use crate::sqlite::Value::{Integer, Text};
use crate::wire::parameters::Argument;

const CHATS: &str = "CREATE TABLE chat(id INTEGER PRIMARY KEY, title TEXT);
    CREATE TABLE message(id INTEGER PRIMARY KEY, chat INT, body TEXT, note);
    CREATE INDEX by_chat ON message(chat);
    CREATE VIEW plain(room, text) AS SELECT chat, body FROM message;
    CREATE VIEW nested AS SELECT * FROM plain;
    CREATE VIEW inbox AS SELECT c.*,
        (SELECT max(body) FROM message WHERE chat = c.id) AS latest FROM chat c;
    INSERT INTO chat VALUES (1, 'one'), (2, 'two'), (3, 'three');
    INSERT INTO message VALUES (1, 1, 'a', 0), (2, 2, 'b', 0), (3, 3, 'c', 0);";

const EDIT: [&str; 3] = [
    "UPDATE message SET body = 'z' WHERE id = 1",
    "UPDATE message SET body = 'z' WHERE id = 2",
    "UPDATE message SET body = 'z' WHERE id = 3",
];

#[test]
fn narrows_inside_subqueries_views_and_common_tables() {
    let seen = [EDIT[0], "UPDATE message SET chat = 2 WHERE id = 1"];
    let ignored = [EDIT[1], "INSERT INTO message VALUES (9, 3, 'y', 0)"];
    for query in [
        "SELECT (SELECT max(body) FROM message WHERE chat = ?)",
        "SELECT (SELECT max(body) FROM message WHERE chat = c.id) FROM chat c WHERE c.id = ?",
        "SELECT (SELECT (SELECT body FROM message WHERE c.id = chat)) FROM chat c WHERE id = ?",
        "SELECT id FROM chat c WHERE id = ? AND EXISTS \
         (SELECT 1 FROM message m WHERE m.chat = c.id AND body < 'm')",
        "SELECT 'a' IN (SELECT body FROM message WHERE chat = ?)",
        "SELECT * FROM (SELECT body FROM message WHERE chat = ? LIMIT 5)",
        "SELECT body FROM (SELECT * FROM message ORDER BY body) WHERE chat = ?",
        "SELECT text FROM nested WHERE room = ?",
        "SELECT latest FROM inbox WHERE id = ?",
        "SELECT text FROM chat LEFT JOIN plain ON room = id WHERE id = ?",
        "SELECT body FROM (SELECT DISTINCT chat, body FROM message) WHERE chat = ?",
        "SELECT top FROM (SELECT chat, max(body) top FROM message GROUP BY 1) WHERE chat = ?",
        "SELECT low FROM (SELECT chat, max(body, '') low FROM message) WHERE chat = ?",
        "SELECT text FROM (SELECT * FROM plain UNION SELECT id, title FROM chat) WHERE room = ?",
        "WITH m(k, v) AS MATERIALIZED (SELECT chat, body FROM message) SELECT v FROM m WHERE k = ?",
        "WITH c AS (SELECT id FROM chat WHERE id = ? LIMIT 1) \
         SELECT body FROM c JOIN message ON chat = c.id",
        "WITH RECURSIVE n(v) AS (SELECT body FROM message WHERE chat = ? UNION SELECT v FROM n) \
         SELECT v FROM n",
        "SELECT title FROM chat UNION ALL SELECT body FROM message WHERE chat = ?",
        "SELECT body FROM chat FULL JOIN (SELECT body FROM message WHERE chat = ?)",
        "SELECT b.body FROM message a JOIN message b USING (chat) WHERE a.chat = ?",
    ] {
        check(CHATS, query, &[Integer(1)], &seen, &ignored);
    }
}

#[test]
fn a_row_matters_if_it_matters_to_any_use() {
    for query in [
        "SELECT a.body, b.body FROM message a, message b WHERE a.chat = 1 AND b.id = 2",
        "SELECT body FROM message WHERE chat = 1 UNION SELECT text FROM plain WHERE room = 2",
        "SELECT body, (SELECT text FROM nested WHERE room = 2) FROM message WHERE chat = 1",
        "WITH m AS (SELECT * FROM message) \
         SELECT a.body, b.body FROM m a, m b WHERE a.chat = 1 AND b.chat = 2",
        "SELECT body FROM message WHERE chat = 1 OR chat = 2",
        "SELECT body FROM message WHERE chat = 1 OR id = 2 AND note = 0",
        "SELECT body FROM message m JOIN chat c ON c.id = chat WHERE c.id = 1 OR m.id = 2",
    ] {
        check(CHATS, query, &[], &EDIT[..2], &EDIT[2..]);
    }
    let many: Vec<_> = (4..500).map(|chat| format!("chat = {chat}")).collect();
    let query = format!(
        "SELECT body FROM message WHERE {} OR chat = 1",
        many.join(" OR ")
    );
    check(CHATS, &query, &[], &EDIT[..1], &EDIT[1..]);
}

#[test]
fn forgets_what_outgrows_its_limits() {
    let pairs: Vec<_> = (0..100)
        .rev()
        .map(|at| format!("chat = {at} AND id = {at}"))
        .collect();
    let choices = ["(chat = 1 OR id = 2 OR id > 2)"; 30].join(" AND ");
    for condition in [pairs.join(" OR "), choices] {
        let query = format!("SELECT body FROM message WHERE {condition}");
        check(CHATS, &query, &[], &EDIT, &[]);
    }
    for count in [100, 2100] {
        let uses = (0..count).map(|at| format!("((SELECT body FROM message WHERE id = {at}))"));
        let query = format!("VALUES {}", Vec::from_iter(uses.rev()).join(", "));
        check(CHATS, &query, &[], &EDIT[..1], &[]);
    }
}

#[test]
fn an_outer_term_stops_where_other_rows_count() {
    let write = ["DELETE FROM message WHERE id = 1"];
    for inner in [
        "SELECT chat, body FROM message LIMIT 1",
        "SELECT chat, count(*) OVER () FROM message",
        "SELECT chat, count(*) FROM message WHERE id < 3",
        "SELECT chat, min(id) FROM message GROUP BY note",
        "SELECT chat, (SELECT min(m.id)) FROM message m",
        "SELECT chat + 1 AS chat FROM message",
        "SELECT chat + 1 AS chat, chat FROM message",
        "SELECT 2 AS chat, * FROM message",
        "WITH RECURSIVE n AS (SELECT id, chat FROM message WHERE id = 1 \
         UNION SELECT m.id, m.chat FROM n JOIN message m WHERE m.id > n.id) SELECT * FROM n",
    ] {
        let query = format!("SELECT * FROM ({inner}) WHERE chat = 2");
        check(CHATS, &query, &[], &write, &[]);
    }
}

#[test]
fn an_outer_term_minds_affinity_and_collation() {
    let schema = "CREATE TABLE t(v TEXT COLLATE NOCASE, w TEXT); CREATE TABLE u(v TEXT, n INT);
        INSERT INTO t VALUES ('A', 'A'), ('a', 'b')";
    let write = ["DELETE FROM t WHERE rowid = 1"];
    for query in [
        "WITH d AS MATERIALIZED (SELECT DISTINCT v FROM t) \
         SELECT * FROM d WHERE v = 'a' COLLATE BINARY",
        "SELECT * FROM (SELECT w COLLATE NOCASE AS w FROM t) WHERE w = 'a'",
        "SELECT * FROM (SELECT v FROM t WHERE w = '' UNION ALL SELECT w FROM t) WHERE v = 'a'",
        "SELECT * FROM (SELECT v, count(*) FROM t GROUP BY v) WHERE v = 'a' COLLATE BINARY",
    ] {
        check(schema, query, &[], &write, &[]);
    }
}

#[test]
fn resolves_names_as_sqlite_does() {
    let schema = format!(
        "{CHATS} CREATE TEMP TABLE message(id, chat, body);
         CREATE VIEW keyed AS SELECT rowid, chat + 1 AS id, body FROM message"
    );
    let write = ["UPDATE main.message SET body = 'z' WHERE id = 2"];
    for query in [
        // A view sees neither TEMP nor the common tables around it.
        "SELECT text FROM plain, main.message m WHERE m.chat = 1 AND room = 2",
        "WITH message AS (SELECT 1) SELECT text FROM plain, main.message m WHERE m.chat = 1",
        "SELECT (SELECT max(body) FROM main.message c WHERE chat = c.id) FROM chat c WHERE id = 1",
        "SELECT (SELECT id + 1 AS title FROM main.message WHERE body = 'z' AND chat < title) \
         FROM chat WHERE title = 'one'",
        "SELECT body FROM keyed WHERE id = 2",
        "SELECT body FROM (SELECT 7, chat AS \"7\", body FROM main.message) WHERE \"7\" = 7",
    ] {
        check(&schema, query, &[], &write, &[]);
    }
    let schema = format!("{CHATS} PRAGMA short_column_names = 0; PRAGMA full_column_names = 1");
    let query = "SELECT m.* FROM (SELECT * FROM message) m, chat WHERE id = 1";
    check(&schema, query, &[], &EDIT, &[]);
}

#[test]
fn finds_a_use_in_any_clause() {
    let all = "(SELECT count(*) FROM message WHERE body = 'z')";
    let own = "FROM message WHERE chat = 1";
    for query in [
        format!("SELECT body {own} LIMIT {all}"),
        format!("SELECT body {own} LIMIT 1 OFFSET {all}"),
        format!("SELECT body {own} GROUP BY body HAVING {all}"),
        format!("SELECT count(*) FILTER (WHERE {all}) {own}"),
        format!("SELECT CASE WHEN 1 THEN CAST(-{all} AS TEXT) END {own}"),
        format!("SELECT sum({all}) OVER () {own}"),
        format!("SELECT value FROM message, json_each({all}) WHERE chat = 1"),
        format!("SELECT title FROM message LEFT JOIN chat c ON c.id = {all} WHERE chat = 1"),
        format!("SELECT (2, 'z') IN plain {own}"),
    ] {
        check(CHATS, &query, &[], &EDIT[1..2], &[]);
    }
}

#[test]
fn says_how_each_table_is_tracked() {
    let fixture = Fixture::new(&format!(
        "{CHATS} ATTACH ':memory:' AS Aux; CREATE TABLE aux.Far(v, w);
         CREATE VIRTUAL TABLE words USING fts5(body, content = message)"
    ));
    let tracking = |sql: &str, value| {
        let plan = Plan::new(&fixture.connection, sql).unwrap();
        let tables = plan.tracking(&fixture.connection, &[Argument::Value(value)])?;
        Some(Vec::from_iter(tables))
    };
    let tables = |all: &[(&str, Tracking)]| {
        Some(Vec::from_iter(
            all.iter().map(|&(name, how)| (name.to_owned(), how)),
        ))
    };
    let (rows, columns, table) = (Tracking::Rows, Tracking::Columns, Tracking::Table);
    let inbox = "SELECT * FROM inbox WHERE id = ?";
    assert_eq!(
        tracking(inbox, Integer(1)),
        tables(&[("chat", rows), ("message", rows)])
    );
    let doubtful = Text(b"\0");
    assert_eq!(
        tracking(inbox, doubtful),
        tables(&[("chat", table), ("message", columns)])
    );
    let far = "SELECT v, ? FROM far";
    assert_eq!(tracking(far, Integer(1)), tables(&[("Aux.Far", columns)]));
    let search = "SELECT body FROM words(?)";
    assert_eq!(
        tracking(search, Text(b"a")),
        tables(&[("message", columns), ("words", table)])
    );
    assert_eq!(tracking("SELECT ?", Integer(1)), tables(&[]));
    assert_eq!(tracking("SELECT ? FROM sqlite_schema", Integer(1)), None);
}
