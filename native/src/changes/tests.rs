use std::sync::Arc;

use super::{Capture, Columns, Interest, Log, Probe, TableInterest, TableKey, table_key};
use crate::sqlite::{Connection, Hooks};
use crate::tuning::{LONGEST_COPIED_VALUE, MAX_ROW_VERSIONS};
use crate::wire::parameters::next_member;

/// An open transaction, with a capture that hashes and copies the rowids of `t`, and copies `v`.
struct Rig {
    hooks: Hooks<Capture>,
    connection: Connection,
    interest: Arc<Interest>,
    table: TableKey,
}

impl Rig {
    fn new(schema: &str) -> Self {
        let connection = Connection::open_scratch().unwrap();
        connection.execute(schema).unwrap();
        let hooks = Hooks::install(&connection, Capture::default()).unwrap();
        let table: TableKey = table_key(b"main", b"t").collect();
        let wanted = TableInterest {
            columns: Columns::PRESENCE | Columns::of(1),
            keyed: vec![Probe::Rowid],
            ranked: vec![Probe::Rowid],
            copied: vec![None, Some(1)],
        };
        let mut interest = Interest::default();
        interest.add(table.clone(), &wanted);
        let interest = Arc::new(interest);
        hooks.observer().set_interest(interest.clone());
        connection.execute("BEGIN").unwrap();
        Self {
            hooks,
            connection,
            interest,
            table,
        }
    }

    /// Runs statements as the writer does, and goes on after those that fail.
    fn run(&self, script: &str) {
        for sql in script.split("; ") {
            self.hooks.observer().begin_statement(1);
            let outcome = self.connection.execute(sql);
            let mut capture = self.hooks.observer();
            match outcome {
                Err(error) => {
                    capture.fail_statement(&self.connection, &error, sql, sql.starts_with("DELETE"))
                }
                Ok(()) if sql.starts_with("ROLLBACK TO") => {
                    capture.roll_back_to_savepoint(&self.connection)
                }
                Ok(()) => capture.follow_savepoints(&self.connection),
            }
        }
    }

    /// The rowid of each version, if a patch can have them all. Narrowing has to see the same.
    fn rowids(&self) -> Option<Vec<i64>> {
        let capture = self.hooks.observer();
        let (log, mut rowids) = (Log::of(&capture.changes, Default::default()), Vec::new());
        let weight = log.weight(&self.interest)?;
        log.each_row(&self.table, Columns::ALL, &[None], |row| {
            rowids.extend(next_member(&mut &row[..]).unwrap().integer());
        });
        let tables = capture.changes.tables().iter();
        let keys: Vec<_> = tables
            .flat_map(|it| it.row_versions())
            .map(|it| it.keys[0])
            .collect();
        let key = |&rowid| Probe::Rowid.key(crate::sqlite::Value::Integer(rowid));
        assert_eq!(keys, Vec::from_iter(rowids.iter().map(key)));
        assert_eq!(weight, rowids.len());
        Some(rowids)
    }
}

const TABLE: &str = "CREATE TABLE t(id INTEGER PRIMARY KEY, v UNIQUE)";

#[test]
fn drops_the_rows_of_the_savepoint_that_is_rolled_back_to() {
    let rig = Rig::new(TABLE);
    rig.run("INSERT INTO t(id) VALUES (1); SAVEPOINT a; INSERT INTO t(id) VALUES (2)");
    rig.run("SAVEPOINT b; INSERT INTO t(id) VALUES (3); RELEASE b");
    rig.run(
        "SAVEPOINT c; INSERT INTO t(id) VALUES (4); ROLLBACK TO c; INSERT INTO t(id) VALUES (5)",
    );
    assert_eq!(rig.rowids().unwrap(), [1, 2, 3, 5]);
    rig.run("ROLLBACK TO missing");
    assert_eq!(rig.rowids().unwrap(), [1, 2, 3, 5]);
    rig.run("ROLLBACK TO a; INSERT INTO t(id) VALUES (6)");
    assert_eq!(rig.rowids().unwrap(), [1, 6]);
    rig.run("ROLLBACK");
    assert!(rig.hooks.observer().changes.tables().is_empty());
}

#[test]
fn a_rollback_brings_back_what_a_limit_had_cost() {
    let insert = |count: usize| {
        format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
             INSERT INTO t(v) SELECT NULL FROM n"
        )
    };
    let long = |bytes: usize| format!("INSERT INTO t(v) VALUES (zeroblob({bytes}))");
    for (within, beyond) in [
        (insert(MAX_ROW_VERSIONS - 1), insert(MAX_ROW_VERSIONS)),
        (long(LONGEST_COPIED_VALUE), long(LONGEST_COPIED_VALUE + 1)),
    ] {
        let rig = Rig::new(TABLE);
        rig.run(&format!(
            "INSERT INTO t(id) VALUES (1); SAVEPOINT a; {beyond}"
        ));
        assert_eq!(rig.rowids(), None);
        rig.run("SAVEPOINT b; DELETE FROM t; ROLLBACK TO b");
        assert_eq!(rig.rowids(), None);
        rig.run("ROLLBACK TO a");
        assert_eq!(rig.rowids().unwrap(), [1]);
        rig.run(&within);
        assert_eq!(rig.rowids().unwrap()[..2], [1, 2]);
    }
}

#[test]
fn drops_a_failed_statements_rows_only_if_they_are_undone() {
    let schema = format!(
        "{TABLE}; INSERT INTO t VALUES (1, 'a'), (2, 'b'); PRAGMA foreign_keys = ON;
         CREATE TABLE child(parent REFERENCES t); INSERT INTO child VALUES (2);
         CREATE TRIGGER stop AFTER INSERT ON t WHEN new.v = 'stop' BEGIN SELECT RAISE(FAIL, ''); END"
    );
    for (sql, kept) in [
        ("INSERT INTO t VALUES (3, 'c'), (4, 'a')", &[][..]),
        ("UPDATE t SET v = 'same'", &[]),
        ("DELETE FROM t", &[]),
        ("INSERT OR FAIL INTO t VALUES (3, 'c'), (4, 'a')", &[3]),
        ("UPDATE OR FAIL t SET v = 'same'", &[1, 1]),
        ("INSERT INTO t VALUES (3, 'stop')", &[3]),
        ("INSERT INTO t VALUES (3, 'c'), ('no integer', 'd')", &[3]),
    ] {
        let rig = Rig::new(&schema);
        rig.run(&format!("INSERT INTO t(id) VALUES (9); {sql}"));
        assert_eq!(rig.rowids().unwrap(), [&[9], kept].concat(), "{sql}");
    }
}

#[test]
fn keeps_a_row_that_replace_deleted_before_a_failure() {
    let rig = Rig::new(&format!(
        "{TABLE}; INSERT INTO t VALUES (1, 'a'); PRAGMA recursive_triggers = ON;
         CREATE TRIGGER stop AFTER DELETE ON t BEGIN SELECT RAISE(FAIL, ''); END"
    ));
    rig.run("REPLACE INTO t VALUES (2, 'a')");
    assert_eq!(
        rig.connection.query_integer("SELECT count(*) FROM t"),
        Ok(0)
    );
    assert_eq!(rig.rowids().unwrap(), [1]);
}

#[test]
fn keeps_what_a_full_text_table_wrote_out_as_a_failed_statement_began() {
    let rig = Rig::new(&format!(
        "{TABLE}; CREATE VIRTUAL TABLE f USING fts5(body, content = '', columnsize = 0)"
    ));
    let has_written =
        || (rig.hooks.observer().changes.tables().iter()).any(|it| it.name == b"f_data");
    rig.run("INSERT INTO f(rowid, body) VALUES (1, 'word')");
    assert!(!has_written());
    rig.run("INSERT INTO t VALUES (1, 'a'), (2, 'a')");
    assert!(has_written());
    assert_eq!(rig.rowids().unwrap(), [0; 0]);
}

#[test]
fn keeps_rows_that_a_file_without_a_journal_cannot_undo() {
    for (schema, mode, kept) in [("aux", "OFF", 1), ("temp", "OFF", 1), ("aux", "MEMORY", 0)] {
        for script in [
            "SAVEPOINT a; INSERT INTO u VALUES (1); ROLLBACK TO a",
            "INSERT INTO u VALUES (1), (1)",
        ] {
            let rig = Rig::new(&format!(
                "ATTACH ':memory:' AS aux; CREATE TABLE {schema}.u(v UNIQUE);
                 PRAGMA {schema}.journal_mode = {mode}"
            ));
            rig.run(script);
            let rows = rig.connection.query_integer("SELECT count(*) FROM u");
            let tables = rig.hooks.observer().changes.tables().len();
            assert_eq!(
                (rows, tables as i64),
                (Ok(kept), kept),
                "{schema}: {script}"
            );
        }
    }
}

/// SQLite expects a cascade to satisfy the key, and so keeps no journal to undo the statement with.
#[test]
fn keeps_a_row_whose_cascade_a_trigger_skipped() {
    let rig = Rig::new(&format!(
        "{TABLE}; INSERT INTO t VALUES (1, 'a'); PRAGMA foreign_keys = ON;
         CREATE TABLE child(parent REFERENCES t ON DELETE CASCADE); INSERT INTO child VALUES (1);
         CREATE TRIGGER skip BEFORE DELETE ON child BEGIN SELECT RAISE(IGNORE); END"
    ));
    rig.run("DELETE FROM t");
    let left = rig.connection.query_integer("SELECT count(*) FROM t");
    assert_eq!((left, rig.rowids().unwrap()), (Ok(0), vec![1]));
}
