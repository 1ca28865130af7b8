//! When the writer is to bring the files to rest.
//!
//! That is once no commit has come for a while, or now and then if commits never pause, so that
//! the file alone is never far behind. An attempt that fails is repeated, ever more
//! seldom, so that another process's snapshot does not keep an idle app awake. If one of our own
//! long reads was in the way, its end brings the next attempt forward.

use crate::platform::clock::Instant;
use crate::tuning::{LONGEST_UNREST, MAX_REST_RETRY_DOUBLINGS, REST_AFTER};
use crate::writer::Unrest;

#[derive(Default)]
pub struct RestTimer {
    alarm: Option<Instant>,
    /// The latest time for the next attempt. The first commit since the last attempt sets it.
    deadline: Option<Instant>,
    has_rung: bool,
    failures: u32,
    awaits_long_reads: bool,
}

impl RestTimer {
    pub fn note(&mut self, unrest: Unrest, has_long_reads: bool, now: Instant) {
        let has_failed = unrest == Unrest::Failure;
        let failures = if has_failed { self.failures + 1 } else { 0 };
        let deadline = (!has_failed).then(|| self.deadline.unwrap_or(now + LONGEST_UNREST));
        let pause = now + REST_AFTER * (1 << failures.saturating_sub(1));
        *self = Self {
            alarm: Some(deadline.map_or(pause, |deadline| deadline.min(pause))),
            deadline,
            has_rung: false,
            failures: failures.min(MAX_REST_RETRY_DOUBLINGS),
            awaits_long_reads: has_failed && has_long_reads,
        };
    }

    pub fn alarm(&self) -> Option<Instant> {
        self.alarm
    }

    pub fn wake(&mut self, now: Instant) {
        self.has_rung |= self.alarm.take_if(|alarm| *alarm <= now).is_some();
    }

    pub fn is_due(&self, has_long_reads: bool) -> bool {
        self.has_rung || self.awaits_long_reads && !has_long_reads
    }

    /// Call when the writer gets the task.
    pub fn start(&mut self) {
        *self = Self {
            failures: self.failures,
            ..Self::default()
        };
    }
}
