//! The one connection that writes.

mod batch;
mod checkpoint;
mod group;
mod joined;
mod publish;
mod script;
mod seat;
mod settings;
mod statement;
mod transaction;
mod unusable_table;

use std::collections::VecDeque;
use std::time::Instant;

use self::checkpoint::Checkpoints;
use self::publish::Recorder;
pub use self::seat::Seat;
use self::transaction::{Controls, Transaction};
use super::Engine;
use super::job::{Job, Origin, Read, Write};
use super::private::Names;
use super::read::{self, Cursors};
use super::runner::Runner;
use super::trace::Trace;
use crate::live::PublicNames;
use crate::sqlite::{Checkpoint, Error, Hooks, Limits, Result, Versions, catalog, sys};
use crate::wire::reply::Reply;

pub struct Writer {
    transaction: Option<Transaction>,
    /// Of the open transaction.
    cursors: Cursors,
    controls: Controls,
    hooks: Hooks<Recorder>,
    checkpoints: Checkpoints,
    /// As of the last time that live queries were told.
    versions: Versions,
    /// The attached files that every connection has.
    shared_names: Names,
    /// Those of `setup`, by name and path.
    original_attachments: Vec<(String, String)>,
    /// What `changes` calls each table, under the current schema.
    public_names: PublicNames,
    /// The traces of an open commit group, which may yet be rolled back and run again.
    group_traces: Option<Vec<Trace>>,
    needs_replanning: bool,
    /// Re-runs were queued since the last reply, and nobody was woken for them.
    has_queued_reruns: bool,
    /// As the other connections were last told.
    had_foreign_keys: bool,
    /// `PRAGMA defer_foreign_keys` lasts until the next commit, and no longer.
    follows_pragma: bool,
    // Last, so that the connection closes after its statements.
    runner: Runner,
}

impl Writer {
    pub fn new(runner: Runner) -> Result<Self> {
        let connection = &runner.connection;
        let shared_names = Names::read(connection, &Names::default())?;
        runner.look_at_files()?;
        Ok(Self {
            transaction: None,
            cursors: Cursors::default(),
            controls: Controls::new(connection)?,
            hooks: Hooks::install(connection, Recorder::new(runner.watchdog.shield().clone()))?,
            checkpoints: Checkpoints::new(&runner)?,
            versions: connection.versions(),
            shared_names,
            original_attachments: catalog::attachments(connection)?,
            public_names: PublicNames::default(),
            group_traces: None,
            needs_replanning: false,
            has_queued_reruns: false,
            had_foreign_keys: connection.has_foreign_keys(),
            follows_pragma: false,
            runner,
        })
    }

    /// Runs the first job, with as many of the next as can share its commit.
    fn run_next(&mut self, engine: &Engine, jobs: &mut VecDeque<Job<Write>>) {
        if self.can_group(jobs) {
            self.run_group(engine, jobs, group::Plan::Joining);
        } else if let Some(job) = jobs.pop_front() {
            self.run_alone(engine, job);
        }
    }

    fn run_alone(&mut self, engine: &Engine, Job { mut origin, work }: Job<Write>) {
        if !origin.start() {
            return;
        }
        self.hand_over_reruns(engine);
        self.runner.watchdog.arm(origin.limits());
        if let Err(error) = self.admit(&origin, &work) {
            return origin.fail(&error);
        }
        self.prepare_to_record(engine);
        let outcome = match work {
            Write::Execute(call) => self.execute(engine, &origin, &call, Instant::now()),
            Write::Batch { call, is_whole } => self.run_batch(engine, &origin, &call, is_whole),
            Write::Script(script) => self.run_script(engine, &origin, &script),
            Write::Control(control) => self.control(&origin, control),
            Write::Read(work) => return self.read_in_transaction(engine, origin, &work),
            Write::Refresh => self.refresh(engine),
            Write::Checkpoint => self.checkpoint_fully(engine, &origin),
            Write::Rekey(_) | Write::Adopt(_) => unreachable!("the seat replaces writers"),
        };
        let outcome = outcome.map_err(|error| {
            let error = self.explain_refused_commit(engine, error);
            self.note_failure(&origin, error)
        });
        self.settle(engine);
        origin.finish(outcome.map(|reply| Reply {
            woke_streams: self.has_queued_reruns,
            ..reply
        }));
    }

    fn admit(&self, origin: &Origin, work: &Write) -> Result<()> {
        if origin.session != 0 {
            return self.admit_to_transaction(origin, work);
        }
        let only_reads = match work {
            Write::Execute(call) => call.sql.traits()?.kind.only_reads(),
            other => matches!(other, Write::Refresh),
        };
        if only_reads {
            Ok(())
        } else {
            require_writable(origin)
        }
    }

    fn read_in_transaction(&mut self, engine: &Engine, origin: Origin, work: &Read) {
        let outcome = read::serve(&mut self.runner, &mut self.cursors, &origin, work);
        if let Err(error) = &outcome
            && !self.runner.connection.in_transaction()
        {
            self.doom(error);
            self.settle(engine);
        }
        read::answer(&mut self.runner, origin, outcome);
    }

    fn explain_refused_commit(&mut self, engine: &Engine, error: Error) -> Error {
        if error.extended_code != sys::SQLITE_CONSTRAINT_COMMITHOOK {
            return error;
        }
        self.empty_wal_if_moved();
        engine
            .current_settings()
            .moved_error(sys::SQLITE_READONLY_DBMOVED)
    }

    /// Our WAL would corrupt a file that has taken the path, and SQLite leaves it there.
    fn empty_wal_if_moved(&self) {
        let connection = &self.runner.connection;
        if connection.has_moved() {
            self.runner.watchdog.arm(Limits::default());
            // The first fails if there is no transaction, and the second while a read
            // goes on. Closing comes after every read.
            let _ = connection.execute("ROLLBACK");
            let _ = connection.checkpoint(Some(c"main"), Checkpoint::Truncate);
        }
    }

    fn refresh(&mut self, engine: &Engine) -> Result<Reply<'static>> {
        let retries = engine.streams.retry();
        self.has_queued_reruns |= !retries.is_empty();
        engine.queue_reruns(retries);
        // While a transaction holds the lock nobody else can commit, and what
        // its BEGIN noticed is published when it ends.
        if !self.runner.connection.in_transaction() {
            self.runner.look_at_files()?;
        }
        Ok(Reply::done())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.cursors.clear();
        self.empty_wal_if_moved();
    }
}

fn require_writable(origin: &Origin) -> Result<()> {
    if origin.client.options().is_read_only {
        let message = "attempt to write a readonly database: it was opened with readOnly";
        return Err(Error::sqlite(sys::SQLITE_READONLY, message));
    }
    Ok(())
}
