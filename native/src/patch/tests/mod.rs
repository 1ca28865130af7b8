mod compounds;
mod costs;
mod labels;
mod shapes;
mod totals;
mod traps;
mod upkeep;

use std::sync::Arc;

use super::shape::Parts;
use super::{Attempt, Effect, Proof, Verdict, in_snapshot};
use crate::changes::{Capture, Interest, Log};
use crate::exec::Runner;
use crate::sql::Sql;
use crate::sqlite::{Connection, Hooks, Limits, sys};
use crate::wire::rows::Rows;
use crate::wire::segments::Segments;

/// One connection that writes and patches, without an engine.
pub struct Rig {
    pub hooks: Hooks<Capture>,
    pub runner: Runner,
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
            hooks: Hooks::install(&connection, Capture::default()).unwrap(),
            runner: Runner::new(connection, Limits::default()).unwrap(),
            _folder: folder,
        }
    }

    pub fn proof(&mut self, sql: &str) -> Verdict {
        in_snapshot(&mut self.runner, &[], |it| {
            Proof::attempt(it, &Sql::new(sql))
        })
        .unwrap()
    }

    pub fn read(&mut self, proof: &Proof) -> Attempt<Box<dyn Parts>> {
        in_snapshot(&mut self.runner, &[], |it| proof.read(it))
    }

    pub fn write(&mut self, needs: &Arc<Interest>, script: &str) -> Arc<Log> {
        self.hooks.observer().clear();
        self.hooks.observer().set_interest(needs.clone());
        self.runner.connection.execute(script).unwrap();
        let capture = self.hooks.observer();
        assert!(!capture.ending.has_lost_track, "the capture has panicked");
        Arc::new(Log::of(&capture.changes, Default::default()))
    }

    fn patch(&mut self, parts: &mut dyn Parts, log: &Arc<Log>) -> Attempt<Effect> {
        in_snapshot(&mut self.runner, &[], |it| {
            parts.patch(it, std::slice::from_ref(log))
        })
    }

    fn result(&mut self, parts: &dyn Parts) -> Attempt<Segments> {
        in_snapshot(&mut self.runner, &[], |it| parts.result(it))
    }

    pub fn select(&self, sql: &str) -> Segments {
        Rows::collect(&mut self.runner.connection.prepare(sql).unwrap())
            .unwrap()
            .into()
    }
}
