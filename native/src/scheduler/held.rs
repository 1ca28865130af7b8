//! Holds long reads back while a long WAL waits to be emptied.
//!
//! SQLite reuses a WAL only at a moment when no reader is in it, and long reads
//! that overlap leave none. Making the writer wait for them would stall the app.
//! So it is the next long read that waits, and writes and quick reads go on.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::platform::clock::Instant;
use crate::reader::LoneRead;
use crate::tuning::{MAX_READ_GUESS, MIN_READ_GUESS, SLOW_READ};

#[derive(Default)]
pub struct HeldReads {
    /// Whether the writer waits for a moment without long reads.
    pub is_holding: bool,
    /// The start of each read, snapshot or backup that is under way and may be long.
    starts: Vec<Instant>,
    /// How long the last long read to end took. A read that has never run is guessed to be like it.
    latest: Duration,
    /// The waiting reads, ordered by when each goes ahead regardless, then by arrival.
    held: BTreeMap<(Instant, u64), LoneRead>,
    arrivals: u64,
}

impl HeldReads {
    pub fn begin_long_read(&mut self, now: Instant) -> Instant {
        self.starts.push(now);
        now
    }

    pub fn end_long_read(&mut self, start: Instant, now: Instant) {
        if let Some(at) = self.starts.iter().rposition(|known| *known == start) {
            self.starts.remove(at);
        }
        self.latest = now - start;
    }

    pub fn has_long_reads(&self) -> bool {
        !self.starts.is_empty()
    }

    /// Gives `read` back if it may go ahead. It waits no more than twice its own time, counted from
    /// the start of the oldest long read: if that one runs on, waiting would not empty the WAL anyway.
    pub fn admit(&mut self, read: LoneRead, now: impl FnOnce() -> Instant) -> Option<LoneRead> {
        if !self.is_holding || read.cost().is_some_and(|cost| cost < SLOW_READ) {
            return Some(read);
        }
        let cost = (read.cost()).unwrap_or(self.latest.clamp(MIN_READ_GUESS, MAX_READ_GUESS));
        let now = now();
        let until = match self.starts.first() {
            Some(&oldest) => oldest + 2 * cost,
            // It waits only for the writer then, and a transaction may keep it for long.
            None => now + 2 * cost.min(MAX_READ_GUESS),
        };
        if until <= now {
            return Some(read);
        }
        self.arrivals += 1;
        self.held.insert((until, self.arrivals), read);
        None
    }

    pub fn alarm(&self) -> Option<Instant> {
        self.held.first_key_value().map(|((until, _), _)| *until)
    }

    /// Takes the next read that has waited enough, or need not wait any more.
    pub fn release(&mut self, now: Instant) -> Option<LoneRead> {
        let first = self.held.first_entry()?;
        (!self.is_holding || first.key().0 <= now).then(|| first.remove())
    }
}
