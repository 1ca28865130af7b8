//! The time.

use std::time::Duration;

pub use std::time::Instant;

/// For logic that is told the time, and so can be tested on a made-up one.
pub type Clock = fn() -> Instant;

/// The same, for logic that also needs the time of day. The default is the real time.
#[derive(Clone, Copy)]
pub struct Clocks {
    pub now: Clock,
    pub unix_millis: fn() -> i64,
}

impl Default for Clocks {
    fn default() -> Self {
        Self { now, unix_millis }
    }
}

#[inline]
pub fn now() -> Instant {
    Instant::now()
}

#[inline]
pub fn since(start: Instant) -> Duration {
    start.elapsed()
}

/// The time of day, for SQL. It is 0 before 1970.
pub fn unix_millis() -> i64 {
    let elapsed = std::time::UNIX_EPOCH.elapsed();
    elapsed.map_or(0, |it| it.as_millis() as i64)
}
