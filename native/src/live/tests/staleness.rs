//! Changes that are easy to miss.

use super::{Fixture, check};
use crate::live::Plan;
use crate::sqlite::Value::{Integer, Text};
use crate::wire::parameters::{Argument, List, write_value};

#[test]
fn sees_indirect_writes() {
    let schema = "CREATE TABLE parent(id INTEGER PRIMARY KEY, tag UNIQUE);
        CREATE TABLE child(id REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE);
        CREATE TABLE source(v);
        CREATE TRIGGER copy AFTER INSERT ON source BEGIN INSERT INTO child VALUES (1); END;
        CREATE VIEW inner_view AS SELECT id FROM child;
        CREATE VIEW outer_view AS SELECT * FROM inner_view;
        INSERT INTO parent VALUES (1, 'a'); INSERT INTO child VALUES (1);";
    let writes = [
        "INSERT INTO source VALUES (1)",
        "DELETE FROM parent",
        "UPDATE parent SET id = 2",
        "REPLACE INTO parent VALUES (2, 'a')",
        "DELETE FROM child",
    ];
    for query in [
        "SELECT * FROM outer_view",
        "SELECT count(*), max(id) FROM CHILD WHERE id = 1",
        "WITH c AS (SELECT id FROM child) SELECT * FROM c",
        "VALUES ((SELECT sum(id) FROM child))",
        "SELECT 0 UNION ALL SELECT id FROM child",
    ] {
        check(schema, query, &[], &writes, &["UPDATE parent SET tag = 1"]);
    }
}

#[test]
fn sees_join_columns_that_are_not_named() {
    let schema = "CREATE TABLE x(k, v); CREATE TABLE y(k, w);
        INSERT INTO x VALUES (1, 1); INSERT INTO y VALUES (1, 1)";
    let writes = ["INSERT INTO y VALUES (1, 2)", "UPDATE y SET k = 2"];
    for query in [
        "SELECT v FROM x JOIN y USING (k)",
        "SELECT v FROM x NATURAL JOIN y",
    ] {
        check(schema, query, &[], &writes, &["UPDATE y SET w = 2"]);
    }
}

#[test]
fn sees_the_sources_of_generated_columns() {
    for kind in ["VIRTUAL", "STORED"] {
        for layout in ["", "WITHOUT ROWID"] {
            let schema = format!(
                "CREATE TABLE t(b AS (a * 2) {kind}, other, a, k PRIMARY KEY) {layout};
                 INSERT INTO t VALUES (0, 1, 1), (0, 5, 2)"
            );
            let write = ["UPDATE t SET a = 2 WHERE k = 1"];
            let other = ["UPDATE t SET other = 1"];
            check(&schema, "SELECT b FROM t", &[], &write, &other);
            check(&schema, "SELECT k FROM t WHERE b = 4", &[], &write, &other);
            let indexed = format!("{schema}; CREATE INDEX i ON t(b)");
            check(&indexed, "SELECT k FROM t WHERE b = 4", &[], &write, &[]);
        }
    }
}

#[test]
fn sees_rows_reordered_by_an_index_or_a_rowid() {
    let rows = "CREATE TABLE t(owner, rank, title, note);
        INSERT INTO t VALUES (1, 1, 'a', 0), (1, 2, 'b', 0)";
    let query = "SELECT title FROM t WHERE owner = 1";
    let note = ["UPDATE t SET note = 1"];
    for index in ["(owner, rank)", "(owner, rank + 0)"] {
        let schema = format!("{rows}; CREATE INDEX i ON t{index}");
        let write = ["UPDATE t SET rank = 3 WHERE rank = 1"];
        check(&schema, query, &[], &write, &note);
    }
    let write = ["UPDATE t SET rowid = 9 WHERE rank = 1"];
    check(rows, query, &[], &write, &note);

    // This index becomes usable only once the parameter is bound.
    let schema = format!("{rows}; CREATE INDEX i ON t(rank) WHERE owner = 1");
    let mut fixture = Fixture::new(&schema);
    fixture.watch(1, "SELECT title FROM t WHERE owner = ?", &[Integer(1)]);
    assert_eq!(fixture.affected_by("UPDATE t SET rank = -rank"), [1]);
}

#[test]
fn sees_the_predicate_of_a_partial_index() {
    let schema = "CREATE TABLE t(a, done); CREATE INDEX i ON t(a) WHERE done = 0;
        CREATE VIEW v AS SELECT a FROM t INDEXED BY i WHERE done = 0;
        INSERT INTO t VALUES (1, 0)";
    let write = ["UPDATE t SET done = 1"];
    check(schema, "SELECT a FROM v", &[], &write, &[]);
}

#[test]
fn sees_the_order_of_a_list_on_a_unique_column() {
    let mut fixture = Fixture::new(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, rank); INSERT INTO t VALUES (1, 1), (2, 2)",
    );
    let mut list = Vec::new();
    write_value(&mut list, Integer(1));
    write_value(&mut list, Integer(2));
    let query = "SELECT id FROM t WHERE id IN (?) ORDER BY rank";
    fixture.watch_arguments(1, query, &[Argument::List(List(&list))]);
    assert_eq!(fixture.affected_by("UPDATE t SET rank = -rank"), [1]);
}

#[test]
fn sees_defaults_of_added_columns() {
    let schema = "CREATE TABLE t(a); CREATE TABLE old(a);
        INSERT INTO t VALUES (1); INSERT INTO old VALUES (2);
        ALTER TABLE t ADD w REAL DEFAULT 7; ALTER TABLE old ADD w REAL DEFAULT 7";
    let seen = [
        "DELETE FROM t",
        "UPDATE t SET w = NULL",
        "INSERT INTO t SELECT * FROM old",
    ];
    let ignored = ["INSERT INTO t VALUES (3, NULL)"];
    check(schema, "SELECT a FROM t WHERE w = 7", &[], &seen, &ignored);
}

#[test]
fn sees_a_change_of_type_alone() {
    let schema = "CREATE TABLE t(v, r REAL); INSERT INTO t VALUES (1, 1)";
    let seen = ["UPDATE t SET v = 1.0", "UPDATE t SET v = '1'"];
    let ignored = ["UPDATE t SET v = v, r = r", "UPDATE t SET r = 1"];
    check(schema, "SELECT * FROM t", &[], &seen, &ignored);
}

#[test]
fn sees_every_column_of_a_wide_table() {
    let columns: Vec<_> = (0..200).map(|at| format!("c{at} DEFAULT 0")).collect();
    let schema = format!(
        "CREATE TABLE t({}); INSERT INTO t DEFAULT VALUES",
        columns.join(",")
    );
    let seen = ["UPDATE t SET c199 = 1", "UPDATE t SET c130 = 1"];
    let query = "SELECT c199 FROM t WHERE c130 = 0";
    check(
        &schema,
        query,
        &[],
        &seen,
        &["INSERT INTO t(c130) VALUES (1)"],
    );
}

#[test]
fn sees_through_full_text_and_spatial_tables() {
    let other = ["INSERT INTO other VALUES (1)"];
    for module in ["fts3(body)", "fts4(body)", "fts5(body)"] {
        let schema = format!("CREATE TABLE other(v); CREATE VIRTUAL TABLE f USING {module}");
        let query = "SELECT rowid FROM f WHERE f MATCH ?";
        let write = ["INSERT INTO f VALUES ('kiwi')"];
        check(&schema, query, &[Text(b"kiwi")], &write, &other);
    }
    let schema = "CREATE TABLE other(v); CREATE VIRTUAL TABLE r USING rtree(id, low, high)";
    let write = ["INSERT INTO r VALUES (1, 0, 2)"];
    check(
        schema,
        "SELECT id FROM r WHERE low < 1",
        &[],
        &write,
        &other,
    );
}

#[test]
fn sees_external_content() {
    for module in [
        "fts5(body, content = docs)",
        "fts5(body, content='seen', content_rowid=id)",
        "fts5(body, cont=\"DOCS\")",
        "fts4(body, content=docs)",
    ] {
        let schema = format!(
            "CREATE TABLE other(v); CREATE TABLE docs(id INTEGER PRIMARY KEY, body, owner);
             CREATE VIEW seen AS SELECT * FROM docs; CREATE VIRTUAL TABLE f USING {module};
             INSERT INTO docs VALUES (1, 'kiwi', 1), (2, 'fig', 2)"
        );
        let write = ["UPDATE docs SET body = 'lime' WHERE id = 2"];
        let other = ["INSERT INTO other VALUES (1)"];
        check(&schema, "SELECT body FROM f", &[], &write, &other);
        let joined = "SELECT f.body FROM docs, f WHERE docs.owner = 1";
        check(&schema, joined, &[], &write, &other);
    }
}

#[test]
fn tells_schemas_apart() {
    let schema = "ATTACH ':memory:' AS Aux; CREATE TABLE aux.t(v); CREATE TABLE t(v);
        CREATE TEMP TABLE t(w, v)";
    let writes = ["aux", "main", "temp"].map(|at| format!("INSERT INTO {at}.t(v) VALUES (1)"));
    let [aux, main, temp] = writes.each_ref().map(String::as_str);
    let query = |table| format!("SELECT v FROM {table} WHERE v = 1");
    check(schema, &query("AUX.t"), &[], &[aux], &[main, temp]);
    check(schema, &query("main.t"), &[], &[main], &[aux, temp]);
    check(schema, &query("t"), &[], &[temp], &[aux, main]);
}

#[test]
fn reruns_on_every_commit_what_fires_no_hook() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("twice.db");
    let mut fixture = Fixture::new(
        "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT); ANALYZE;
         CREATE VIRTUAL TABLE f USING fts5(body);
         CREATE VIRTUAL TABLE words USING fts5vocab(f, row);
         CREATE VIEW counted AS SELECT TOTAL_CHANGES()",
    );
    let mut expect_rerun = |setup: &str, query| {
        fixture.write(setup).unwrap();
        fixture.watch(1, query, &[]);
        assert_eq!(fixture.affected_by(""), [1], "{query}");
    };
    for query in [
        "SELECT * FROM sqlite_sequence",
        "SELECT * FROM sqlite_stat1",
        "SELECT name FROM sqlite_schema",
        "PRAGMA user_version",
        "SELECT * FROM pragma_page_count",
        "SELECT * FROM words",
        "EXPLAIN SELECT 1",
        "SELECT changes(), id FROM t",
        "SELECT last_insert_rowid()",
        "SELECT * FROM pragma_foreign_keys",
        "SELECT * FROM counted",
    ] {
        expect_rerun("", query);
    }
    let file = file.display();
    let twice = format!("ATTACH '{file}' AS a; CREATE TABLE a.u(v); ATTACH '{file}' AS b");
    expect_rerun(&twice, "SELECT * FROM b.u");
}

#[test]
fn falls_back_on_deep_and_huge_statements() {
    let schema = "CREATE TABLE t(v); CREATE TABLE other(v)";
    let deep = format!("{}v = 1{}", "(".repeat(500), ")".repeat(500));
    let long = ["v = 1"; 900].join(" AND ");
    let huge = format!("v IN ({})", vec!["1"; 110_000].join(","));
    for condition in [deep, long, huge] {
        let query = format!("SELECT v FROM t WHERE {condition}");
        let other = ["INSERT INTO other VALUES (1)"];
        check(schema, &query, &[], &["INSERT INTO t VALUES (1)"], &other);
    }
}

#[test]
fn fails_as_the_statement_itself_would() {
    let fixture = Fixture::new("CREATE TABLE t(v)");
    let error = Plan::new(&fixture.connection, "SELECT titel FROM t").unwrap_err();
    assert_eq!(error.message, "no such column: titel");
    assert_eq!(error.offset, Some(7));
}
