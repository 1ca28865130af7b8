mod changes;
mod diff;
mod extensions;
mod index;
mod narrowing;
mod oracle;
mod staleness;
mod uses;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::{c_char, c_int, c_void};
use std::rc::Rc;

use super::{ChangeSet, Index, Plan};
use crate::sqlite::{Connection, PreUpdate, Result, Value, sys};
use crate::wire::parameters::Argument;

unsafe extern "C" fn record(
    changes: *mut c_void,
    db: *mut sys::sqlite3,
    op: c_int,
    schema: *const c_char,
    table: *const c_char,
    old_rowid: i64,
    new_rowid: i64,
) {
    // SAFETY: SQLite calls this as the hook, with the pointer that `Fixture::new` gave it.
    unsafe {
        let update = PreUpdate::new(db, op, schema, table, old_rowid, new_rowid);
        let changes = &*changes.cast::<RefCell<ChangeSet>>();
        changes.borrow_mut().record(&update);
    }
}

/// A database with the hook installed, and an index of watches.
struct Fixture {
    connection: Connection,
    changes: Rc<RefCell<ChangeSet>>,
    index: Index,
}

impl Fixture {
    fn new(schema: &str) -> Self {
        let connection = Connection::open_scratch().unwrap();
        let changes = Rc::<RefCell<ChangeSet>>::default();
        // SAFETY: the connection is dropped before the change set.
        unsafe {
            sys::sqlite3_preupdate_hook(connection.raw(), Some(record), Rc::as_ptr(&changes) as _)
        };
        connection.execute(schema).unwrap();
        Self {
            connection,
            changes,
            index: Index::default(),
        }
    }

    fn watch(&mut self, id: u64, sql: &str, values: &[Value<'_>]) {
        let arguments: Vec<_> = values.iter().copied().map(Argument::Value).collect();
        self.watch_arguments(id, sql, &arguments);
    }

    fn watch_arguments(&mut self, id: u64, sql: &str, arguments: &[Argument<'_>]) {
        let plan = Plan::new(&self.connection, sql).unwrap();
        let watch = plan.region(&self.connection, arguments);
        self.index.insert(id, watch);
    }

    /// Runs a script into a new change set.
    fn write(&mut self, sql: &str) -> Result<()> {
        self.changes.borrow_mut().clear();
        let interest = self.index.interest();
        self.changes.borrow_mut().set_interest(interest);
        self.connection.execute(sql)
    }

    fn affected(&self) -> Vec<u64> {
        let mut ids = BTreeSet::new();
        self.index.affected(&self.changes.borrow(), |id, _| {
            ids.insert(id);
        });
        ids.into_iter().collect()
    }

    fn affected_by(&mut self, sql: &str) -> Vec<u64> {
        self.write(sql).unwrap();
        self.affected()
    }

    /// Spelt so that 1 and 1.0 differ.
    fn rows(&self, sql: &str, values: &[Value<'_>]) -> Vec<String> {
        let spell = |row: &crate::sqlite::Row<'_>| format!("{:?}", Vec::from_iter(row.values()));
        self.connection.query(sql, values, spell).unwrap()
    }
}

/// Checks that each write of `seen` changes the query's result and affects its watch,
/// and that none of `ignored` affects it. Each write starts from `schema`.
#[track_caller]
fn check(schema: &str, query: &str, values: &[Value<'_>], seen: &[&str], ignored: &[&str]) {
    for write in seen.iter().chain(ignored) {
        let mut fixture = Fixture::new(schema);
        fixture.watch(1, query, values);
        let before = fixture.rows(query, values);
        let is_affected = !fixture.affected_by(write).is_empty();
        let is_changed = fixture.rows(query, values) != before;
        let expected = seen.contains(write);
        assert!(!fixture.changes.borrow().is_empty(), "no write: {write}");
        assert_eq!(is_changed, expected, "result of {query} after {write}");
        assert_eq!(is_affected, expected, "watch of {query} after {write}");
    }
}

/// The same cases on every run. `PROPTEST_CASES` asks for more of them.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let asked = std::env::var("PROPTEST_CASES").ok();
    proptest::test_runner::Config {
        cases: asked.and_then(|cases| cases.parse().ok()).unwrap_or(cases),
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
