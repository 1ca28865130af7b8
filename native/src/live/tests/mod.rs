mod changes;
mod diff;
mod extensions;
mod index;
mod narrowing;
mod oracle;
mod staleness;
mod uses;

use std::cell::RefMut;
use std::collections::BTreeSet;

use super::{Index, Plan};
use crate::changes::{Capture, Changes};
use crate::sqlite::{Connection, Hooks, Result, Value};
use crate::wire::parameters::Argument;

/// A database with the hook installed, and an index of watches.
struct Fixture {
    connection: Connection,
    hooks: Hooks<Capture>,
    index: Index,
}

impl Fixture {
    fn new(schema: &str) -> Self {
        let connection = Connection::open_scratch().unwrap();
        let hooks = Hooks::install(&connection, Capture::default()).unwrap();
        connection.execute(schema).unwrap();
        Self {
            connection,
            hooks,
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
        self.hooks.observer().clear();
        let interest = self.index.interest();
        self.hooks.observer().set_interest(interest);
        self.connection.execute(sql)
    }

    fn changes(&self) -> RefMut<'_, Changes> {
        RefMut::map(self.hooks.observer(), |it| &mut it.changes)
    }

    fn affected(&self) -> Vec<u64> {
        let mut ids = BTreeSet::new();
        self.index.affected(&self.changes(), |id, _| {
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
        assert!(!fixture.changes().tables().is_empty(), "no write: {write}");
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
