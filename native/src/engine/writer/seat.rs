//! The writer's place on the board. The connection in it can be replaced.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::{Writer, require_writable};
use crate::engine::Engine;
use crate::engine::board::WriterTask;
use crate::engine::client::Client;
use crate::engine::files::connect::Settings;
use crate::engine::files::rekey;
use crate::engine::job::{Job, Origin, Write};
use crate::engine::private::Names;
use crate::engine::read::{self, Item};
use crate::engine::streams::{self, News};
use crate::sqlite::{Key, Limits, Result};
use crate::wire::reply::Reply;

pub struct Seat {
    /// `None` after a panic or a rekey, until the next job reopens it.
    writer: Option<Writer>,
    /// Whether a commit may have gone unnoticed since the last writer closed.
    has_missed_commits: bool,
    /// What the worker that has the seat is to run.
    pub jobs: VecDeque<Job<Write>>,
}

impl Seat {
    pub fn new(writer: Writer) -> Self {
        Self {
            writer: Some(writer),
            has_missed_commits: false,
            jobs: VecDeque::new(),
        }
    }

    /// Whose transaction is open.
    pub fn holder(&self) -> Option<&Arc<Client>> {
        Some(&self.writer.as_ref()?.transaction.as_ref()?.client)
    }

    pub fn is_checkpoint_due(&self, has_long_reads: bool) -> bool {
        (self.writer.as_ref()).is_some_and(|writer| writer.checkpoints.is_due(|| has_long_reads))
    }

    /// Whether a read gives the same answer here as on a reader.
    pub fn can_be_borrowed(&self) -> bool {
        self.writer
            .as_ref()
            .is_some_and(|writer| writer.transaction.is_none())
    }

    pub fn page_cache_bytes(&self) -> usize {
        self.writer
            .as_ref()
            .map_or(0, |writer| writer.runner.connection.page_cache_bytes())
    }

    /// Returns a read that has to go on on a reader.
    pub fn perform(&mut self, engine: &Engine, task: WriterTask) -> Option<Item> {
        match task {
            WriterTask::Jobs => self.run_jobs(engine),
            WriterTask::Abandon => self.writer.as_mut()?.abandon(engine),
            WriterTask::Checkpoint => self.writer.as_mut()?.checkpoint_if_due(engine),
            WriterTask::Borrow(item) => {
                return read::borrow_writer(engine, &mut self.writer.as_mut()?.runner, item);
            }
            WriterTask::Private(item) => match (self.open(engine, Duration::ZERO), item) {
                (Ok(writer), item) => return read::on_writer(engine, &mut writer.runner, item),
                (Err(error), Item::Job(job)) => job.origin.fail(&error),
                (Err(error), Item::Rerun(rerun)) => streams::fail(engine, &rerun, error),
            },
        }
        // This worker looks for a task next.
        self.writer.as_mut()?.has_queued_reruns = false;
        None
    }

    fn run_jobs(&mut self, engine: &Engine) {
        while let Some(Job { origin, work }) = self.jobs.front() {
            if matches!(work, Write::Rekey(_) | Write::Adopt(_)) {
                self.replace_writer(engine);
            } else if let Err(error) = self.open(engine, origin.client.options().busy_timeout) {
                self.jobs.drain(..1).for_each(|job| job.origin.fail(&error));
            } else if let Some(writer) = &mut self.writer {
                writer.run_next(engine, &mut self.jobs);
                if !self.jobs.is_empty() {
                    writer.checkpoint_if_due(engine);
                }
            }
        }
    }

    fn replace_writer(&mut self, engine: &Engine) {
        match self.jobs.pop_front() {
            Some(Job {
                origin,
                work: Write::Adopt(writer),
            }) => {
                if let Some(old) = &mut self.writer {
                    old.take_last_look(engine, origin.limits());
                }
                self.writer = None;
                let outcome = self.seat(engine, *writer);
                origin.finish(outcome.map(|()| engine.opened()));
            }
            Some(Job {
                mut origin,
                work: Write::Rekey(key),
            }) => {
                if origin.start() {
                    let outcome = self.rekey(engine, &origin, key);
                    origin.finish(outcome.map(|()| Reply::done()));
                }
            }
            _ => unreachable!("no other job replaces the writer"),
        }
    }

    fn rekey(&mut self, engine: &Engine, origin: &Origin, key: Option<Key>) -> Result<()> {
        require_writable(origin)?;
        let limits = origin.limits();
        let pause = rekey::prepare(engine, &limits)?;
        self.open(engine, limits.busy_timeout)?
            .take_last_look(engine, limits.clone());
        let outcome = rekey::rekey(engine, &mut self.writer, key, &limits);
        // Only one that worked has kept other processes out.
        self.has_missed_commits = outcome.is_err();
        // Before any reader, since this puts the file back into WAL mode. If it
        // fails, the next write says so: the caller must learn which key holds.
        let _ = self.open(engine, limits.busy_timeout);
        drop(pause);
        outcome
    }

    #[inline]
    fn open(&mut self, engine: &Engine, busy_timeout: Duration) -> Result<&mut Writer> {
        if self.writer.is_none() {
            let mut settings = Settings::clone(&engine.current_settings());
            let runner = settings.connect_first(
                &Limits {
                    busy_timeout,
                    ..Limits::default()
                },
                0,
            )?;
            self.seat(engine, Writer::new(runner)?)?;
        }
        Ok(self.writer.as_mut().expect("it was just opened"))
    }

    fn seat(&mut self, engine: &Engine, mut writer: Writer) -> Result<()> {
        writer.apply_overrides(engine)?;
        announce_new_writer(engine);
        if std::mem::take(&mut self.has_missed_commits) {
            writer.name_all_tables(engine);
        }
        self.writer = Some(writer);
        Ok(())
    }

    /// After a panic, nothing about the connection can be trusted. Closing it
    /// rolls back whatever it had begun.
    pub fn start_afresh(&mut self, engine: &Engine) {
        self.jobs.clear();
        (self.writer, self.has_missed_commits) = (None, true);
        announce_new_writer(engine);
    }
}

/// What happened between two writers is unknown, so every live query starts over.
fn announce_new_writer(engine: &Engine) {
    engine.private.set(Names::default());
    let news = News {
        changes: None,
        is_commit: false,
        is_incomplete: true,
        has_new_schema: true,
        cause: 0,
    };
    engine.queue_reruns(engine.streams.publish(&news).reruns);
    engine.submit(|queues| queues.readers.hold_long_reads(false));
}
