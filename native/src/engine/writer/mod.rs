//! The one connection that writes.

mod batch;
mod checkpoint;
mod group;
mod joined;
mod publish;
mod script;
mod seat;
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
use crate::sqlite::{Error, Hooks, Result, Versions, sys};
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
    needs_replanning: bool,
    /// Re-runs were queued since the last reply, and nobody was woken for them.
    has_queued_reruns: bool,
    /// A PRAGMA has made it differ from the readers.
    has_own_settings: bool,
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
            checkpoints: Checkpoints::new(connection)?,
            versions: connection.versions(),
            shared_names,
            needs_replanning: false,
            has_queued_reruns: false,
            has_own_settings: false,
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
            Write::Refresh => self.refresh(),
            Write::Checkpoint => self.checkpoint_fully(&origin),
            Write::Rekey(_) | Write::Adopt(_) => unreachable!("the seat replaces writers"),
        };
        let outcome = outcome.map_err(|error| self.note_failure(&origin, error));
        self.settle(engine);
        self.catch_up_on_checkpoints(engine);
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

    fn refresh(&mut self) -> Result<Reply<'static>> {
        // While a transaction holds the lock nobody else can commit, and what
        // its BEGIN noticed is published when it ends.
        if !self.runner.connection.in_transaction() {
            self.runner.look_at_files()?;
        }
        Ok(Reply::done())
    }
}

fn require_writable(origin: &Origin) -> Result<()> {
    if origin.client.options().is_read_only {
        let message = "attempt to write a readonly database: it was opened with readOnly";
        return Err(Error::sqlite(sys::SQLITE_READONLY, message));
    }
    Ok(())
}
