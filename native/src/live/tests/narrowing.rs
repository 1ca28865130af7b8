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
