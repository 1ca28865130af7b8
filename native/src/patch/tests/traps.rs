//! Queries that look simpler than they are. Each may be refused, but none may be patched wrongly.

use super::Rig;
use crate::patch::{Effect, is_refusal};

/// Asserts that `sql` is refused, or equals a fresh select before and after `write`.
fn check(schema: &str, sql: &str, write: &str) {
    let mut rig = Rig::new(schema);
    let shape = match rig.shape(sql) {
        Ok(shape) => shape,
        Err(error) => return assert!(is_refusal(&error), "{sql}: {error:?}"),
    };
    let mut parts = rig.read(&shape).unwrap();
    assert!(rig.result(&parts).unwrap() == rig.select(sql), "{sql}");
    let log = rig.write(&shape.needs, write);
    match rig.patch(&mut parts, &log) {
        Ok(Effect::Outdated) => {}
        Ok(_) => assert!(rig.result(&parts).unwrap() == rig.select(sql), "{sql}"),
        Err(error) => assert!(is_refusal(&error), "{sql}: {error:?}"),
    }
}

const TABLES: &str = "
    CREATE TABLE t(id INTEGER PRIMARY KEY, a INTEGER, b INTEGER, by INTEGER);
    CREATE INDEX mixed ON t(a, b DESC);
    CREATE TABLE u(id INTEGER PRIMARY KEY, c INTEGER);";
const ROWS: &str = "INSERT INTO t VALUES (1, 1, 2, 0), (2, 1, 1, 1), (3, 2, 3, 1);
    INSERT INTO u VALUES (1, 1), (2, 1)";

#[test]
fn a_column_may_be_called_by() {
    check(TABLES, "SELECT id FROM t WHERE by", ROWS);
    check(TABLES, "SELECT id FROM t WHERE by - 1", ROWS);
    Rig::new(TABLES)
        .shape("SELECT id FROM t WHERE by = 1 ORDER BY by")
        .unwrap();
}

#[test]
fn a_huge_number_is_no_position() {
    check(TABLES, "SELECT id FROM t ORDER BY 4294967296", ROWS);
}

#[test]
fn an_in_of_row_values_has_an_order_of_its_own() {
    let sql = "SELECT id FROM t WHERE (a, b) IN (SELECT 1, value FROM json_each('[1, 2]'))";
    check(TABLES, sql, ROWS);
}

#[test]
fn a_subquery_does_not_tell_the_direction_of_the_scan() {
    let sql = "SELECT id, (SELECT id FROM t s NOT INDEXED WHERE s.a = t.a ORDER BY id DESC) FROM t WHERE id IN (1, 2)";
    check(TABLES, sql, ROWS);
}

#[test]
fn an_aggregate_of_outer_columns_is_seen_behind_any_name() {
    check(TABLES, "SELECT (SELECT max(b) AS b) FROM t", ROWS);
    check(
        TABLES,
        "SELECT (SELECT max(b) FROM json_each('[1]')) FROM t",
        ROWS,
    );
}

#[test]
fn an_alias_is_seen_beside_a_function() {
    let sql = r#"SELECT t.id, b AS n FROM t, json_each('[1]') ORDER BY "n" + 0"#;
    check(TABLES, sql, ROWS);
}

#[test]
fn an_alias_is_seen_under_two_collations() {
    let sql = "SELECT id, b AS a FROM t ORDER BY a COLLATE NOCASE COLLATE BINARY, id";
    check(TABLES, sql, ROWS);
}

#[test]
fn a_blob_is_no_alias() {
    check(
        TABLES,
        "SELECT id, b AS x FROM t ORDER BY a > 0 AND x'31', id",
        "INSERT INTO t VALUES (1, 1, 1, 0), (2, 1, 0, 0)",
    );
}

#[test]
fn two_loops_may_have_one_name() {
    let sql =
        "SELECT t.id, s.id FROM (SELECT id, c FROM u AS t ORDER BY c) s CROSS JOIN t ON t.id = s.c";
    check(
        &format!("{TABLES} INSERT INTO u VALUES (1, 2), (2, 1)"),
        sql,
        "INSERT INTO t(id) VALUES (1), (2)",
    );
}

#[test]
fn a_key_may_be_unique_under_another_collation() {
    let schema = "CREATE TABLE k(name TEXT COLLATE NOCASE, owner INTEGER, n, PRIMARY KEY (name COLLATE BINARY));
        CREATE TABLE u(id INTEGER PRIMARY KEY);
        INSERT INTO u VALUES (1); INSERT INTO k VALUES ('a', 1, 0), ('A', 2, 0);
        CREATE INDEX by_name ON k(name); CREATE INDEX by_owner ON k(owner)";
    let sql = "SELECT u.id, k.n FROM u LEFT JOIN k ON k.name = (SELECT name FROM k WHERE owner = u.id) ORDER BY 1, k.rowid";
    check(schema, sql, "UPDATE k SET n = 1 WHERE owner = 2");
}

#[test]
fn a_subquery_may_lose_its_automatic_index() {
    let schema = "CREATE TABLE t(id INTEGER PRIMARY KEY, a INTEGER);
        CREATE TABLE u(owner INTEGER, c INTEGER);
        CREATE TABLE v(k INTEGER, n INTEGER); CREATE INDEX by_k ON v(k);
        INSERT INTO u VALUES (1, 2), (1, 1); INSERT INTO v VALUES (1, 1)";
    let first = "(SELECT c FROM v JOIN u ON owner = n WHERE k = t.id LIMIT 1)";
    for sql in [
        format!("SELECT id FROM t WHERE a IN {first}"),
        format!("SELECT {first}, (SELECT sum(c) FROM u) FROM t"),
    ] {
        check(schema, &sql, "INSERT INTO t VALUES (1, 1)");
    }
}

#[test]
fn a_having_may_depend_on_the_order_of_a_sum() {
    let sql = "SELECT a FROM t GROUP BY a HAVING sum(by) < 1.5e308 ORDER BY a DESC";
    let write = "INSERT INTO t VALUES (1, 1, 3, 1e308), (2, 1, 2, 1e308), (3, 1, 1, -1e308)";
    check(
        &format!("{TABLES} CREATE INDEX plain ON t(a); DROP INDEX mixed"),
        sql,
        write,
    );
}
