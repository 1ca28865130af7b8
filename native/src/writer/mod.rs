//! The one connection that writes.
//!
//! Between jobs it is idle, or held by a client's transaction. All that may write
//! goes through [`Writer::with_write`], and is answered only after that.

mod batch;
mod blob;
mod checkpoint;
mod early_checkpoint;
mod group;
mod joined;
mod locale;
mod lookout;
mod lost_columns;
mod moved_files;
mod publish;
mod rest;
mod restore;
mod script;
mod session;
mod session_flags;
mod settings;
mod slot;
mod statement;
mod suspended_keys;
mod transaction;
mod triggers;
mod unusable_table;

use std::ffi::CString;

use self::checkpoint::Checkpoints;
pub use self::early_checkpoint::EarlyCheckpoint;
use self::lookout::Lookout;
use self::rest::Rest;
pub use self::rest::Unrest;
use self::session_flags::SessionFlags;
pub use self::slot::{WriterSlot, WriterTask};
use self::transaction::{Controls, Transaction};
use crate::changes::{Capture, PublicNames};
use crate::client::{Job, Responder, Trace};
use crate::context::Context;
use crate::exec::{Cursors, Names, Read, Runner, Write, answer};
use crate::platform::{clock, heap};
use crate::reader::serve;
use crate::sql::kind::Kind;
use crate::sqlite::{CommitNumber, Error, Hooks, Limits, Result, Versions, catalog, sys};
use crate::wire::buffer;
use crate::wire::reply::Reply;
use crate::wire::request::Control;

pub struct Writer {
    transaction: Option<Transaction>,
    /// Of the open transaction.
    cursors: Cursors,
    controls: Controls,
    /// Those of the session that ran last, until something else needs the connection's own.
    session_flags: Option<SessionFlags>,
    hooks: Hooks<Capture>,
    checkpoints: Checkpoints,
    lookout: Lookout,
    rest: Rest,
    /// As of the last time that live queries were told.
    versions: Versions,
    published: CommitNumber,
    /// The attached files that every connection has.
    shared_names: Names,
    /// Those of `setup`, by name and path.
    original_attachments: Vec<(String, String)>,
    /// What `changes` calls each table, under the current schema.
    public_names: PublicNames,
    former_columns: lost_columns::FormerColumns,
    /// The traces of an open commit group, which may yet be rolled back and run again.
    group_traces: Option<Vec<Trace>>,
    /// The schema and path of each moved file whose WAL has been emptied.
    emptied_files: Vec<(CString, String)>,
    needs_replanning: bool,
    /// SQLite keeps those that it has loaded, even after a rollback, or a DROP that deletes them.
    has_new_statistics: bool,
    /// Streams that read settings have to hear of it.
    has_new_setting: bool,
    /// Re-runs were queued since the last reply, and nobody was woken for them.
    has_queued_reruns: bool,
    /// As the other connections were last told.
    had_foreign_keys: bool,
    /// Whether foreign keys are off only until the open transaction ends.
    has_suspended_keys: bool,
    /// `PRAGMA defer_foreign_keys` lasts until the next commit, and no longer.
    follows_pragma: bool,
    runner: Runner,
}

impl Writer {
    pub fn new(runner: Runner) -> Result<Self> {
        let connection = &runner.connection;
        let shared_names = Names::read(connection, &Names::default())?;
        runner.look_at_files()?;
        connection.require_not_overwritten()?;
        Ok(Self {
            transaction: None,
            cursors: Cursors::default(),
            controls: Controls::new(connection)?,
            session_flags: None,
            hooks: Hooks::install(connection, Capture::new(runner.watchdog.shield().clone()))?,
            checkpoints: Checkpoints::new(&runner)?,
            lookout: Lookout::default(),
            rest: Rest::new(connection),
            versions: connection.versions(),
            published: connection.commit_number().unwrap_or_default(),
            shared_names,
            original_attachments: catalog::attachments(connection)?,
            public_names: PublicNames::default(),
            former_columns: Default::default(),
            group_traces: None,
            emptied_files: Vec::new(),
            needs_replanning: false,
            has_new_statistics: false,
            has_new_setting: false,
            has_queued_reruns: false,
            had_foreign_keys: connection.has_foreign_keys(),
            has_suspended_keys: false,
            follows_pragma: false,
            runner,
        })
    }

    /// The order of calls around anything that may start or end a write.
    #[inline]
    fn with_write<T>(
        &mut self,
        context: &Context,
        limits: Limits,
        write: impl FnOnce(&mut Self) -> T,
    ) -> T {
        // The last write's re-runs must not wait for this one.
        if std::mem::take(&mut self.has_queued_reruns) {
            context.scheduling.wake_worker();
        }
        self.runner.watchdog.arm(limits);
        self.prepare_to_record(context);
        let outcome = write(self);
        // Before the re-runs are queued, which would be in its way.
        if let Some(patience) = self.rest.after_each_write {
            self.rest_after_write(context, patience);
        }
        self.settle(context);
        outcome
    }

    fn run_write(&mut self, context: &Context, job: Job<Write>) {
        let Some((responder, work)) = job.start() else {
            return;
        };
        if let Err(error) = self.admit(&responder, &work) {
            return responder.fail(&error);
        }
        let outcome = self.with_write(context, responder.limits(), |writer| {
            writer.perform(context, &responder, work).map_err(|error| {
                let error = writer.explain_refused_commit(error);
                writer.note_failure(&responder, error)
            })
        });
        responder.finish(outcome.map(|reply| reply.waking_streams(self.has_queued_reruns)));
    }

    #[inline]
    fn perform(
        &mut self,
        context: &Context,
        responder: &Responder,
        work: Write,
    ) -> Result<Reply<'static>> {
        match work {
            Write::Execute(call) => {
                let (written, running) = self.execute(context, responder, &call, clock::now())?;
                Ok(Reply::written(written).after(running))
            }
            Write::Batch { call, is_whole } => self.run_batch(context, responder, &call, is_whole),
            Write::Script(script) => self.run_script(context, responder, &script),
            Write::Control(control) => self.control(responder, control),
            Write::Refresh => self.refresh(context),
            Write::Checkpoint => self.checkpoint_fully(context, responder),
            Write::ReleaseMemory => Ok(self.release_memory(context)),
            Write::Blob(write) => self.write_blob(responder, &write),
            Write::Restore(stage) => self.restore(context, responder, stage),
        }
    }

    fn admit(&mut self, responder: &Responder, work: &Write) -> Result<()> {
        if responder.scope != 0 {
            let even_if_failed = match work {
                Write::Control(Control::Commit | Control::Rollback) => true,
                Write::Control(Control::RollbackSavepoint) => {
                    self.runner.connection.in_transaction()
                }
                _ => false,
            };
            return self.admit_to_transaction(responder, even_if_failed);
        }
        let kind = match work {
            Write::Execute(call) => call.sql.traits()?.kind,
            Write::Refresh | Write::ReleaseMemory => return Ok(()),
            _ => Kind::Other,
        };
        // DETACH is the way out for an attached file that was written over.
        if kind != Kind::Attachment {
            self.runner.require_same_files()?;
        }
        if kind.only_reads() {
            return Ok(());
        }
        require_writable(responder)
    }

    fn read_in_transaction(&mut self, context: &Context, job: Job<Read>) {
        let Some((responder, work)) = job.start() else {
            return;
        };
        let even_if_failed = match work {
            Read::CloseCursor { .. } => true,
            Read::NextChunk { .. } => self.runner.connection.in_transaction(),
            _ => false,
        };
        if let Err(error) = self.admit_to_transaction(&responder, even_if_failed) {
            return responder.fail(&error);
        }
        self.runner.watchdog.arm(responder.limits());
        let outcome = serve(&mut self.runner, &mut self.cursors, &responder, &work);
        if let Err(error) = &outcome
            && !self.runner.connection.in_transaction()
        {
            self.with_write(context, Limits::default(), |writer| {
                writer.fail_transaction(error)
            });
        }
        answer(&mut self.runner, responder, outcome);
    }

    fn release_memory(&mut self, context: &Context) -> Reply<'static> {
        self.runner.release_memory();
        context.scheduling.release_readers_memory();
        buffer::empty_pool();
        heap::trim();
        Reply::done()
    }

    fn refresh(&mut self, context: &Context) -> Result<Reply<'static>> {
        let reruns = context.subscriptions.lock().refresh();
        self.has_queued_reruns |= !reruns.is_empty();
        context.scheduling.queue_reruns(reruns);
        // While a transaction holds the lock nobody else can commit, and what
        // its BEGIN noticed is published when it ends.
        if !self.runner.connection.in_transaction() {
            self.runner.look_at_files()?;
        }
        Ok(Reply::done())
    }
}

pub fn require_writable(responder: &Responder) -> Result<()> {
    if responder.client.options().is_read_only {
        let message = "attempt to write a readonly database: it was opened with readOnly. \
                       Such a handle takes its settings in `setup`.";
        return Err(Error::sqlite(sys::SQLITE_READONLY, message));
    }
    Ok(())
}
