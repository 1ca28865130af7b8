mod costs;
mod labels;
mod shapes;
mod traps;
mod upkeep;

use std::sync::Arc;

use super::shape::Parts;
use super::{Attempt, Effect, Log, Needs, Proof, in_snapshot};
use crate::exec::Runner;
use crate::sql::Sql;
use crate::sqlite::{Author, Connection, Hooks, Limits, Observer, PreUpdate, Result, sys};
use crate::wire::rows::Rows;
use crate::wire::segments::Segments;

impl Observer for Log {
    fn row(&mut self, change: &PreUpdate<'_>, _: Author) {
        self.record(change);
    }
    fn lost_track(&mut self) {
        panic!("the log has panicked");
    }
    fn committing(&mut self) {}
    fn rolled_back(&mut self) {}
    fn wal_grew(&mut self, _: bool, _: u32) {}
}

/// One connection that writes and patches, without an engine.
pub struct Rig {
    hooks: Hooks<Log>,
    runner: Runner,
    _folder: tempfile::TempDir,
}

impl Rig {
    pub fn new(schema: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.db");
        let flags = sys::SQLITE_OPEN_READWRITE | sys::SQLITE_OPEN_CREATE;
        let connection = Connection::open(path.to_str().unwrap(), flags, None).unwrap();
        connection
            .execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
            .unwrap();
        connection.execute(schema).unwrap();
        Self {
            hooks: Hooks::install(&connection, Log::default()).unwrap(),
            runner: Runner::new(connection, Limits::default()).unwrap(),
            _folder: folder,
        }
    }

    pub fn proof(&mut self, sql: &str) -> Result<Arc<Proof>> {
        in_snapshot(&mut self.runner, &[], |it| Proof::new(it, &Sql::new(sql))).map(Arc::new)
    }

    fn read(&mut self, proof: &Proof) -> Attempt<Box<dyn Parts>> {
        in_snapshot(&mut self.runner, &[], |it| proof.read(it))
    }

    pub fn write(&mut self, needs: &Arc<Needs>, script: &str) -> Arc<Log> {
        self.hooks.observer().set_needs(Some(needs.clone()));
        self.runner.connection.execute(script).unwrap();
        Arc::new(std::mem::take(&mut *self.hooks.observer()))
    }

    fn patch(&mut self, parts: &mut dyn Parts, log: &Arc<Log>) -> Attempt<Effect> {
        in_snapshot(&mut self.runner, &[], |it| {
            parts.patch(it, std::slice::from_ref(log))
        })
    }

    fn result(&mut self, parts: &dyn Parts) -> Attempt<Segments> {
        in_snapshot(&mut self.runner, &[], |it| parts.result(it))
    }

    fn select(&self, sql: &str) -> Segments {
        Rows::collect(&mut self.runner.connection.prepare(sql).unwrap())
            .unwrap()
            .into()
    }
}
