//! Rest, in which the file alone is the database, so that it can be copied or replaced.
//!
//! The writer moves every commit from the WAL into the file, and empties the WAL. The
//! scheduler has it do so once writes have paused. A session does so after each write, since
//! the apps that use one were written for a rollback journal.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Writer;
use crate::changes::WalFrames;
use crate::context::Context;
use crate::platform::{clock, fs, threads};
use crate::sqlite::{Connection, Limits, sys};
use crate::tuning::{REST_PATIENCE, REST_RETRY_NAP, SYNC_WITHIN};

/// Why the scheduler has to plan a rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrest {
    /// Somebody has committed.
    Commit,
    /// The last attempt failed, as it does while a snapshot is in the way.
    Failure,
}

#[derive(Default)]
pub struct Rest {
    /// What the scheduler has yet to hear.
    pub unrest: Option<Unrest>,
    /// Set during the turn of a session that rests after each write: how long it waits for reads.
    pub after_each_write: Option<Duration>,
    /// What was in the way then is probably still there, and not worth waiting for.
    has_failed: bool,
    /// Whether a sync of the WALs is planned.
    will_sync: Arc<AtomicBool>,
}

impl Rest {
    /// A process that was killed may have left commits in the WAL.
    pub fn new(connection: &Connection) -> Self {
        Self {
            unrest: connection.can_rest().then_some(Unrest::Commit),
            ..Self::default()
        }
    }
}

impl Writer {
    /// Call once a commit is known, ours or another's.
    pub(super) fn plan_rest(&mut self, context: &Context) {
        if self.can_rest() {
            self.rest.unrest = Some(Unrest::Commit);
        }
        if self.rest.will_sync.load(Ordering::Relaxed) {
            return;
        }
        let wals = self.runner.connection.unsynced_wals();
        if wals.is_empty() {
            return;
        }
        let will_sync = self.rest.will_sync.clone();
        will_sync.store(true, Ordering::Relaxed);
        // As a chore, so that neither a long write nor the disk holds up the other.
        let sync = move |_: &Context| {
            will_sync.store(false, Ordering::SeqCst);
            sync_each(&wals);
        };
        (context.scheduling).queue_chore_in(SYNC_WITHIN, Box::new(sync));
    }

    /// `PRAGMA wal_autocheckpoint = 0` leaves all checkpoints to the app, or to Litestream.
    fn can_rest(&self) -> bool {
        self.checkpoints.interval > 0 && self.runner.connection.can_rest()
    }

    /// The scheduler's task, once writes have paused.
    pub(super) fn rest_after_pause(&mut self, context: &Context) {
        // If another process has written meanwhile, this plans the rest anew.
        self.take_last_look(context, Limits::default());
        if self.rest.unrest.is_none() && !self.try_to_rest(context) {
            self.rest.unrest = Some(Unrest::Failure);
        }
    }

    /// Waits for this process's reads as a rollback journal would, but not for a snapshot or
    /// cursor, whose end may depend on this write. What fails here is left to the scheduler.
    pub(super) fn rest_after_write(&mut self, context: &Context, patience: Duration) {
        if self.hooks.observer().ending.wal_frames == WalFrames::default() {
            return;
        }
        let start = clock::now();
        loop {
            let may_clear = context.scheduling.has_only_passing_reads();
            if self.try_to_rest(context) || !may_clear || clock::since(start) >= patience {
                return;
            }
            threads::sleep(REST_RETRY_NAP);
        }
    }

    /// SQLite folds the WAL into the file on closing only if no other process has that open.
    pub(super) fn rest_before_closing(&mut self, context: &Context) {
        self.abandon(context);
        self.try_to_rest(context);
        sync_each(&self.runner.connection.unsynced_wals());
    }

    /// False if it is worth trying again.
    fn try_to_rest(&mut self, context: &Context) -> bool {
        if !self.can_rest() {
            // The app may have checkpointed by itself, so the stamps are still to be taken.
            let _ = self.runner.connection.require_not_overwritten();
            return true;
        }
        self.checkpoints.call_off_early();
        if self.require_unmoved().is_err() {
            return self.has_emptied_moved_files();
        }
        let is_hopeful = !self.rest.has_failed && !context.scheduling.has_long_reads();
        let patience = if is_hopeful {
            REST_PATIENCE
        } else {
            Duration::ZERO
        };
        self.runner.watchdog.arm(Limits {
            busy_timeout: patience,
            longest_wait: Some(patience),
            ..Limits::default()
        });
        let connection = &self.runner.connection;
        let last_commit = connection.commit_number();
        let outcome = connection.rest();
        if connection.commit_number() != last_commit {
            // A checkpoint that meets another's commit leaves it to the next read to notice.
            let _ = connection.look_at_files();
        }
        self.rest.has_failed = outcome.is_err();
        match outcome {
            Ok(()) => {
                self.hooks.observer().ending.wal_frames = WalFrames::default();
                self.note_empty_wals(context);
                true
            }
            Err(error) => error.extended_code == sys::SQLITE_READONLY_DBMOVED && !self.can_rest(),
        }
    }
}

/// A WAL that is gone was checkpointed. The next checkpoint reports any other fault.
fn sync_each(wals: &[String]) {
    wals.iter().for_each(|wal| drop(fs::sync(wal)));
}
