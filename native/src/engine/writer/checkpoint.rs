//! Keeps the WAL bounded.
//!
//! A checkpoint syncs the disk, so it runs after a commit's reply. But SQLite
//! reuses the WAL only at a moment when no reader is in it, and steady reads
//! leave none. So a WAL that has grown long anyway waits briefly for them.

use std::time::Duration;

use super::Writer;
use crate::engine::Engine;
use crate::engine::job::Origin;
use crate::sqlite::{Checkpoint, Connection, Limits, Result, sys};
use crate::wire::reply::Reply;

const DUE_BYTES: u32 = 4 << 20;
/// In multiples of the above.
const LONG: u32 = 3;
const PATIENCE: Duration = Duration::from_millis(50);

pub struct Checkpoints {
    /// `DUE_BYTES`, in frames.
    interval: u32,
    frames: u32,
    /// The length at the last attempt, if the WAL has not been reused since.
    tried_at: u32,
    has_long_attachment: bool,
    /// A snapshot or cursor kept the last attempt from emptying a long WAL.
    is_overdue: bool,
}

impl Checkpoints {
    pub fn new(connection: &Connection) -> Result<Self> {
        let page_size = connection.query_integer("PRAGMA page_size")?;
        let interval = DUE_BYTES / page_size.max(512) as u32;
        Ok(Self {
            interval,
            frames: 0,
            tried_at: 0,
            has_long_attachment: false,
            is_overdue: false,
        })
    }

    pub fn note_commit(&mut self, (main, attached): (Option<u32>, u32)) {
        self.has_long_attachment |= attached >= self.interval;
        if let Some(frames) = main {
            if frames <= self.frames {
                (self.tried_at, self.is_overdue) = (0, false);
            }
            self.frames = frames;
        }
    }

    pub fn is_due(&self) -> bool {
        self.frames >= self.tried_at + self.interval || self.has_long_attachment
    }
}

impl Writer {
    pub(super) fn checkpoint_if_due(&mut self, engine: &Engine) {
        if self.checkpoints.is_due() && !self.runner.connection.in_transaction() {
            self.checkpoint(engine);
        }
    }

    /// Empties a WAL that a snapshot had kept long, as soon as that has ended.
    pub(super) fn catch_up_on_checkpoints(&mut self, engine: &Engine) {
        let is_possible = || !self.runner.connection.in_transaction() && !has_long_readers(engine);
        if self.checkpoints.is_overdue && is_possible() {
            self.checkpoint(engine);
        }
    }

    /// An error here loses nothing: the commits stay in the WAL for the next attempt.
    fn checkpoint(&mut self, engine: &Engine) {
        self.hand_over_reruns(engine);
        let (state, connection) = (&mut self.checkpoints, &self.runner.connection);
        self.runner.watchdog.arm(Limits {
            busy_timeout: PATIENCE,
            ..Limits::default()
        });
        let has_outgrown_readers = state.tried_at > 0 && state.frames >= LONG * state.interval;
        state.tried_at = state.frames;
        let schema = (!std::mem::take(&mut state.has_long_attachment)).then_some(c"main");
        let _ = connection.checkpoint(schema, Checkpoint::Passive);
        state.is_overdue = state.frames >= LONG * state.interval && has_long_readers(engine);
        if has_outgrown_readers
            && !state.is_overdue
            && connection
                .checkpoint(Some(c"main"), Checkpoint::Truncate)
                .is_ok()
        {
            (state.frames, state.tried_at) = (0, 0);
        }
    }

    /// One attempt of `Database.checkpoint`. Dart repeats it, so that writes get
    /// their turn meanwhile: a snapshot may be waiting for one.
    pub(super) fn checkpoint_fully(&mut self, origin: &Origin) -> Result<Reply<'static>> {
        let limits = origin.limits();
        self.runner.watchdog.arm(Limits {
            busy_timeout: limits.busy_timeout.min(PATIENCE),
            ..limits
        });
        self.runner
            .connection
            .checkpoint(None, Checkpoint::Truncate)
            .map_err(|error| match error.code() {
                sys::SQLITE_BUSY => {
                    error.within("A read, snapshot or other process still uses the WAL")
                }
                _ => error,
            })?;
        self.checkpoints.note_commit((Some(0), 0));
        Ok(Reply::done())
    }
}

/// Waiting for these would only stall the writer.
fn has_long_readers(engine: &Engine) -> bool {
    engine.board.with(|queues| queues.readers.has_pins())
}
