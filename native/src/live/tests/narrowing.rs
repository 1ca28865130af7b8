//! Writes that must not affect a query, each beside one that must.

use super::{Fixture, check};
use crate::sqlite::Value::{self, Blob, Integer, Null, Real, Text};
use crate::wire::parameters::{Argument, List, write_value};

const TASKS: &str = "CREATE TABLE users(id INTEGER PRIMARY KEY, name TEXT, team INT);
    CREATE TABLE tasks(id INTEGER PRIMARY KEY, owner INT, title TEXT, done INT, note);
    INSERT INTO users VALUES (1, 'a', 1), (2, 'b', 2);
    INSERT INTO tasks VALUES (1, 1, 'x', 0, 0), (2, 2, 'y', 0, 0), (3, 1, 'z', 1, 0);";

const RENAME: [&str; 3] = [
    "UPDATE tasks SET title = 'new' WHERE id = 1",
    "UPDATE tasks SET title = 'new' WHERE id = 2",
    "UPDATE tasks SET title = 'new' WHERE id = 3",
];

#[test]
fn narrows_by_equality() {
    let seen = [
        RENAME[0],
        "UPDATE tasks SET owner = 3 WHERE id = 1",
        "UPDATE tasks SET owner = 1 WHERE id = 2",
        "INSERT INTO tasks VALUES (0, 1, 'w', 0, 0)",
        "DELETE FROM tasks WHERE id = 1",
    ];
    let ignored = [
        RENAME[1],
        "UPDATE tasks SET note = 1",
        "UPDATE tasks SET title = title",
        "INSERT INTO tasks VALUES (4, 2, 'w', 0, 0)",
        "DELETE FROM tasks WHERE id = 2",
    ];
    for query in [
        "SELECT title FROM tasks WHERE owner = ?",
        "SELECT title FROM tasks WHERE :owner == owner AND :owner > 0;",
        "SELECT title FROM tasks t WHERE (t.owner IS ?1) ORDER BY id LIMIT 5",
        "SELECT title FROM main.tasks WHERE main.[Tasks].\"OWNER\" IN (?, 7)",
        "SELECT ?, title FROM tasks WHERE owner = 1 AND (done = 0 OR done = 1)",
        "SELECT group_concat(title) FROM tasks WHERE owner = ? GROUP BY done",
        "SELECT title, (SELECT count(*) FROM users) FROM tasks WHERE tasks.owner = ?",
        "SELECT title FROM tasks, json_each('[1]') WHERE owner = ?",
    ] {
        check(TASKS, query, &[Integer(1)], &seen, &ignored);
    }
}

#[test]
fn needs_every_term_to_hold() {
    for query in [
        "SELECT title FROM tasks WHERE done = 0 AND owner = 1",
        "SELECT title FROM tasks WHERE done = false AND owner = 1",
        "SELECT title FROM tasks WHERE owner = 1 AND id < 3",
    ] {
        check(TASKS, query, &[], &RENAME[..1], &RENAME[1..]);
    }
}

#[test]
fn numbers_parameters_as_sqlite_does() {
    let query = "SELECT ?2, :a, title FROM tasks WHERE :a = 7 AND id = ? AND ?1 = 5";
    let values = [5, 6, 7, 1].map(Integer);
    check(TASKS, query, &values, &RENAME[..1], &RENAME[1..]);
}

#[test]
fn narrows_by_rowid_range() {
    let cases: [(&str, [Value<'_>; 2]); 6] = [
        ("id > ? AND id < ?", [Integer(1), Integer(3)]),
        ("rowid BETWEEN ? AND ?", [Integer(2), Integer(2)]),
        ("? <= oid AND ? >= _rowid_", [Real(1.5), Real(2.5)]),
        ("id > ? AND id < ?", [Real(1.0), Real(3.0)]),
        ("id >= ? AND id <= ?", [Text(b"2"), Text(b"2")]),
        ("id IN (?, ?)", [Text(b" 2.0"), Real(1.5)]),
    ];
    for (condition, values) in cases {
        let query = format!("SELECT title FROM tasks WHERE {condition}");
        let seen = [RENAME[1], "UPDATE tasks SET id = 9 WHERE id = 2"];
        check(TASKS, &query, &values, &seen, &[RENAME[0], RENAME[2]]);
    }
    let all_below_text = "SELECT title FROM tasks WHERE id < 'a'";
    check(TASKS, all_below_text, &[], &RENAME, &[]);
}

#[test]
fn narrows_by_order_and_truth() {
    // A column, a condition, values that meet it and values that do not.
    let cases: [(&str, &str, &[&str], &[&str]); 19] = [
        (
            "",
            "v > 1",
            &["1.5", "''", "x''"],
            &["1", "1.0", "-7", "NULL"],
        ),
        (
            "",
            "v < 'b'",
            &["9e99", "'a'", "'B'"],
            &["'b'", "x'00'", "NULL"],
        ),
        ("INT", "v <= '10'", &["10", "'9'"], &["11", "'a'"]),
        (
            "INT",
            "v > 9007199254740992.0",
            &["9007199254740993"],
            &["9007199254740992"],
        ),
        (
            "REAL",
            "v BETWEEN -1 AND ' 2.5'",
            &["-1", "-0.0", "2.5"],
            &["-1.1", "3"],
        ),
        ("TEXT", "v < 10", &["'1'", "0"], &["9", "10"]),
        (
            "DATETIME",
            "v > '2026-01-01 10:00:00'",
            &["'2026-01-01 10:00:01'"],
            &["'2026-01-01 10:00:00'", "2027"],
        ),
        (
            "COLLATE NOCASE",
            "v >= 'B'",
            &["'b'", "'C'"],
            &["'a'", "'_'"],
        ),
        ("COLLATE RTRIM", "v <= 'a'", &["'a  '"], &["'a!'"]),
        (
            "",
            "v COLLATE NOCASE BETWEEN 'a' AND 'b'",
            &["'B'"],
            &["'C'"],
        ),
        ("", "v IS NOT NULL", &["0", "''"], &["NULL"]),
        ("", "v NOTNULL", &["x''"], &["NULL"]),
        (
            "",
            "v",
            &["2", "-0.5", "'1x'", "x'31'"],
            &["0", "-0.0", "NULL"],
        ),
        ("", "NOT v", &["0", "0.0", "'a'"], &["1", "NULL"]),
        ("", "v IS TRUE", &["2"], &["0", "NULL"]),
        ("", "v IS FALSE", &["0", "''"], &["2", "NULL"]),
        ("", "v IS NOT TRUE", &["0", "NULL"], &["2"]),
        ("", "v IS NOT FALSE", &["2", "NULL"], &["0"]),
        (
            "",
            "v < 0 OR v > 5 OR v > NULL",
            &["-1", "6"],
            &["0", "5", "NULL"],
        ),
    ];
    for (column, condition, meet, fail) in cases {
        check_values(
            &format!("CREATE TABLE t(v {column})"),
            condition,
            meet,
            fail,
        );
    }
    let long = "a".repeat(40);
    let (condition, meets) = (format!("v > '{long}1'"), format!("'{long}2'"));
    check_values("CREATE TABLE t(v)", &condition, &[&meets], &["'a'"]);
    let utf16 = "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t(v)";
    check_values(utf16, "v < 'b'", &["'Ā'"], &["x''"]);
}

#[test]
fn narrows_by_row_values() {
    let cases: [(&str, &[&str], &[&str]); 6] = [
        ("(v, w) = (1, 2)", &["1, 2"], &["1, 1", "2, 2"]),
        (
            "(v, w) < (5, 5)",
            &["4, 9", "4, NULL", "5, 4"],
            &["5, 5", "6, 0"],
        ),
        ("(5, 5) <= (v, w)", &["5, 5", "6, 0"], &["5, 4", "4, 9"]),
        ("(v, v, v, w) > (5, 5, 5, 5)", &["5, 6", "6, 0"], &["4, 9"]),
        (
            "(v, w) BETWEEN (1, 5) AND (2, 5)",
            &["1, 9", "2, 0"],
            &["1, 4", "2, 6"],
        ),
        (
            "(v, w) IN (VALUES (1, 2), (3, 4))",
            &["1, 2", "3, 4"],
            &["2, 1"],
        ),
    ];
    for (condition, meet, fail) in cases {
        check_values("CREATE TABLE t(v, w)", condition, meet, fail);
    }
}

#[track_caller]
fn check_values(schema: &str, condition: &str, meet: &[&str], fail: &[&str]) {
    let query = format!("SELECT * FROM t WHERE {condition}");
    let insert = |values: &&str| format!("INSERT INTO t VALUES ({values})");
    for write in meet.iter().map(insert) {
        check(schema, &query, &[], &[&write], &[]);
    }
    for write in fail.iter().map(insert) {
        check(schema, &query, &[], &[], &[&write]);
    }
}

#[test]
fn ignores_content_that_a_full_text_query_does_not_read() {
    let schema = |module: &str| {
        format!(
            "CREATE TABLE docs(id INTEGER PRIMARY KEY, body, tag, seen, key);
             INSERT INTO docs VALUES (1, 'kiwi', 'a', 0, 1), (2, 'kiwi', 'b', 0, 2);
             CREATE VIRTUAL TABLE f USING {module}; INSERT INTO f(f) VALUES ('rebuild')"
        )
    };
    let writes = ["body = 'fig'", "tag = 'z'", "seen = 1", "key = 3 - key"];
    let writes = writes.map(|change| format!("UPDATE docs SET {change}"));
    let [body, tag, seen, key] = writes.each_ref().map(String::as_str);
    let search = |result| format!("SELECT {result} FROM f WHERE f MATCH 'kiwi'");
    let fts4 = schema("fts4(body, content=docs)");
    check(
        &fts4,
        &search("snippet(f)"),
        &[],
        &[body],
        &[tag, seen, key],
    );
    let fts4 = schema("fts4(body, tag, notindexed=TAG, content=docs)");
    check(&fts4, &search("body"), &[], &[body], &[tag, seen]);
    check(&fts4, &search("tag"), &[], &[tag], &[seen]);
    let indexed = schema("fts5(body, tag, content=docs)");
    check(&indexed, &search("rowid"), &[], &[], &[body, tag]);
    check(&indexed, &search("body"), &[], &[body], &[tag]);
    let trigrams = schema("fts5(body, tag, content=docs, tokenize=trigram)");
    let like = "SELECT rowid FROM f WHERE body LIKE '%iwi'";
    check(&trigrams, like, &[], &[body], &[tag]);
    let fts5 = schema("fts5(body, tag UNINDEXED, content=docs, content_rowid=key)");
    check(&fts5, &search("body"), &[], &[body], &[tag, seen]);
    check(&fts5, &search("tag"), &[], &[tag, key], &[seen]);
    check(
        &fts5,
        &search("highlight(f, 1, '', '')"),
        &[],
        &[tag],
        &[seen],
    );
    let ranked = format!(
        "{} AND rank MATCH 'highlight(1, 0, 0)' ORDER BY rank",
        search("rowid")
    );
    check(
        &fts5,
        &ranked,
        &[],
        &["UPDATE docs SET tag = 'z' WHERE id = 1"],
        &[seen],
    );
    let joined = "SELECT seen FROM f('kiwi') JOIN docs d ON d.id = f.rowid WHERE d.id = 1";
    check(
        &fts5,
        joined,
        &[],
        &[seen],
        &["UPDATE docs SET seen = 1 WHERE id = 2"],
    );
}

#[test]
fn narrows_each_table_of_a_join() {
    let seen = [RENAME[0], "UPDATE users SET name = 'new' WHERE id = 1"];
    let ignored = [RENAME[1], "UPDATE users SET name = 'new' WHERE id = 2"];
    for from in [
        "users u JOIN tasks t ON t.owner = u.id WHERE u.id = 1",
        "users u JOIN tasks t ON t.owner = u.id WHERE t.owner = 1",
        "users, tasks WHERE team = 1 AND owner = 1",
        "users u CROSS JOIN tasks t ON u.team = 1 AND t.owner = 1",
        "users u LEFT JOIN tasks t ON t.owner = u.id WHERE u.id = 1",
        "users JOIN tasks USING (id) WHERE id = 1",
    ] {
        let query = format!("SELECT name, title FROM {from}");
        check(TASKS, &query, &[], &seen, &ignored);
    }
}

#[test]
fn does_not_narrow_what_is_not_proven() {
    let schema = format!("{TASKS} CREATE VIEW titles AS SELECT title AS t FROM tasks");
    for query in [
        "SELECT title FROM tasks WHERE owner = 1 OR done = 0",
        "SELECT title FROM tasks WHERE NOT owner = 1",
        "SELECT title FROM tasks WHERE owner NOT IN (1)",
        "SELECT title FROM tasks WHERE owner IS TRUE",
        "SELECT title FROM tasks WHERE owner = 1 = 0",
        "SELECT title, 2 AS true FROM tasks WHERE owner = true",
        "SELECT b.title FROM tasks a, tasks b WHERE a.owner = 1",
        "SELECT (SELECT min(title) FROM 'tasks') FROM tasks WHERE owner = 1",
        "SELECT t FROM tasks, titles WHERE owner = 1",
        "SELECT 'y' IN titles FROM tasks WHERE owner = 1",
        "SELECT title FROM tasks WHERE owner = 1 UNION SELECT title FROM tasks",
        "SELECT title FROM tasks LEFT JOIN users ON owner = 1",
        "SELECT title FROM users RIGHT JOIN tasks ON owner = 1",
        "SELECT title FROM users FULL JOIN tasks ON owner = 1",
        "WITH tasks AS (SELECT 1 AS owner, title FROM main.tasks) \
         SELECT title FROM tasks WHERE owner = 1",
    ] {
        check(&schema, query, &[], &[RENAME[1]], &[]);
    }
    let unmatched = "SELECT name FROM users u LEFT JOIN tasks t ON t.owner = u.id \
        WHERE t.id IS NULL";
    let write = ["DELETE FROM tasks WHERE id = 2"];
    check(TASKS, unmatched, &[], &write, &[]);
}

#[test]
fn follows_affinity_and_collation() {
    // A column, a condition, its argument, a value that meets it and one that does not.
    let cases = [
        ("INT", "v = ?", Text(b"1e1"), "10", "1"),
        ("INT", "v = ?", Text(b"abc"), "'abc'", "0"),
        ("REAL", "v = ?", Integer(2), "2", "2.5"),
        ("NUMERIC", "v = ?", Text(b"0.1"), "0.1", "0"),
        ("TEXT", "v = ?", Integer(10), "'10'", "'10.0'"),
        ("TEXT", "v = ?", Real(10.0), "'10.0'", "'10'"),
        ("", "v = ?", Real(1.0), "1", "'1'"),
        ("", "v = ?", Blob(b"a"), "x'61'", "'a'"),
        ("", "v IS ?", Null, "NULL", "0"),
        ("TEXT COLLATE NOCASE", "v = ?", Text(b"Ab"), "'aB'", "'ab '"),
        ("TEXT COLLATE RTRIM", "v = ?", Text(b"a "), "'a  '", "'A'"),
        ("TEXT", "v = ? COLLATE NOCASE", Text(b"A"), "'a'", "'b'"),
        ("TEXT", "v COLLATE NOCASE IN (?)", Text(b"A"), "'a'", "'b'"),
        (
            "COLLATE NOCASE",
            "? COLLATE BINARY = v",
            Text(b"A"),
            "'A'",
            "'a'",
        ),
        ("TEXT", "v = ?", Text("żółw".as_bytes()), "'żółw'", "'zolw'"),
    ];
    for (column, condition, argument, meets, fails) in cases {
        for encoding in ["UTF-8", "UTF-16le", "UTF-16be"] {
            let schema = format!("PRAGMA encoding = '{encoding}'; CREATE TABLE t(v {column})");
            let query = format!("SELECT v FROM t WHERE {condition}");
            let [meets, fails] = [meets, fails].map(|v| format!("INSERT INTO t VALUES ({v})"));
            check(&schema, &query, &[argument], &[&meets], &[&fails]);
        }
    }
    let (meets, fails) = ("INSERT INTO t VALUES ('1')", "INSERT INTO t VALUES (1)");
    let query = "SELECT v FROM t WHERE v = '1'";
    check(
        "CREATE TABLE t(v ANY) STRICT",
        query,
        &[],
        &[meets],
        &[fails],
    );
}

#[test]
fn ignores_an_index_that_cannot_reorder_the_result() {
    let schema = format!("{TASKS} CREATE INDEX by_owner ON tasks(owner, note)");
    let seen = ["UPDATE tasks SET owner = 2"];
    for query in [
        "SELECT title FROM tasks WHERE owner = ? ORDER BY title, id DESC",
        "SELECT count(*) FROM tasks WHERE owner = ?",
    ] {
        let ignored = ["UPDATE tasks SET note = -id"];
        check(&schema, query, &[Integer(1)], &seen, &ignored);
    }
    let query = "SELECT count(*) FROM tasks";
    check(&schema, query, &[], &["DELETE FROM tasks"], &seen);
}

#[test]
fn narrows_by_the_members_of_a_list() {
    let mut fixture = Fixture::new(TASKS);
    let mut list = Vec::new();
    for owner in 2..50_002 {
        write_value(&mut list, Integer(owner));
    }
    let query = "SELECT title FROM tasks WHERE owner IN (?)";
    fixture.watch_arguments(1, query, &[Argument::List(List(&list))]);
    fixture.watch_arguments(2, query, &[Argument::List(List(&[]))]);
    assert_eq!(fixture.affected_by(RENAME[0]), []);
    assert_eq!(fixture.affected_by(RENAME[1]), [1]);
    let last = "INSERT INTO tasks(owner) VALUES (50001)";
    assert_eq!(fixture.affected_by(last), [1]);
}
