//! Rest, in which the file alone is the database, so that it can be copied or replaced.
//!
//! The writer moves every commit from the WAL into the file, and empties the WAL. The
//! scheduler has it do so once writes have paused. A session does so after each write, since
//! the apps that use one were written for a rollback journal.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::checkpoint::Checkpoints;
use super::transaction::WriteConnection;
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
    /// Whether the last attempt failed. What was in its way is probably still there, and not worth waiting for.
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

    /// Call once a commit is known, ours or another's.
    pub fn plan(&mut self, connection: &Connection, checkpoints: &Checkpoints, context: &Context) {
        if can_rest(connection, checkpoints) {
            self.unrest = Some(Unrest::Commit);
        }
        if self.will_sync.load(Ordering::Relaxed) {
            return;
        }
        let wals = connection.unsynced_wals();
        if wals.is_empty() {
            return;
        }
        let will_sync = self.will_sync.clone();
        will_sync.store(true, Ordering::Relaxed);
        // It is a chore, so that neither a long write nor the disk holds up the other.
        let sync = move |_: &Context| {
            will_sync.store(false, Ordering::SeqCst);
            sync_each(&wals);
        };
        (context.scheduling).queue_chore_in(SYNC_WITHIN, Box::new(sync));
    }

    /// Waits for this process's reads as a rollback journal would, but not for a snapshot or
    /// cursor, whose end may depend on this write. What fails here is left to the scheduler.
    pub fn after_write(
        &mut self,
        db: &WriteConnection,
        checkpoints: &mut Checkpoints,
        context: &Context,
        patience: Duration,
    ) {
        if db.capture().ending.wal_frames == WalFrames::default() {
            return;
        }
        let start = clock::now();
        loop {
            let may_clear = context.scheduling.has_only_passing_reads();
            if self.attempt(db, checkpoints, context)
                || !may_clear
                || clock::since(start) >= patience
            {
                return;
            }
            threads::sleep(REST_RETRY_NAP);
        }
    }

    /// SQLite folds the WAL into the file on closing only if no other process has that open.
    pub fn before_closing(
        &mut self,
        db: &WriteConnection,
        checkpoints: &mut Checkpoints,
        context: &Context,
    ) {
        self.attempt(db, checkpoints, context);
        sync_each(&db.connection().unsynced_wals());
    }

    /// Returns false if it is worth trying again.
    pub fn attempt(
        &mut self,
        db: &WriteConnection,
        checkpoints: &mut Checkpoints,
        context: &Context,
    ) -> bool {
        let connection = db.connection();
        if !can_rest(connection, checkpoints) {
            // The app may have checkpointed by itself, so the stamps are still to be taken.
            let _ = connection.require_not_overwritten();
            return true;
        }
        checkpoints.call_off_early();
        if checkpoints.require_unmoved(&db.runner).is_err() {
            return checkpoints.moved.has_emptied_all(connection);
        }
        let is_hopeful = !self.has_failed && !context.scheduling.has_long_reads();
        let patience = if is_hopeful {
            REST_PATIENCE
        } else {
            Duration::ZERO
        };
        db.runner.watchdog.arm(Limits::waiting_up_to(patience));
        let last_commit = connection.commit_number();
        let outcome = connection.rest();
        if connection.commit_number() != last_commit {
            // A checkpoint that meets another's commit leaves it to the next read to notice.
            let _ = connection.look_at_files();
        }
        self.has_failed = outcome.is_err();
        match outcome {
            Ok(()) => {
                db.capture().ending.wal_frames = WalFrames::default();
                checkpoints.note_empty_wals(context);
                true
            }
            Err(error) => {
                error.extended_code == sys::SQLITE_READONLY_DBMOVED
                    && !can_rest(connection, checkpoints)
            }
        }
    }
}

/// `PRAGMA wal_autocheckpoint = 0` leaves all checkpoints to the app, or to Litestream.
fn can_rest(connection: &Connection, checkpoints: &Checkpoints) -> bool {
    checkpoints.interval > 0 && connection.can_rest()
}

/// A WAL that is gone was checkpointed. The next checkpoint reports any other fault.
fn sync_each(wals: &[String]) {
    wals.iter().for_each(|wal| drop(fs::sync(wal)));
}
