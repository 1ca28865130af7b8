//! The time.

use std::time::Duration;

pub use std::time::Instant;

/// For logic that is told the time, and so can be tested on a made-up one.
pub type Clock = fn() -> Instant;

#[inline]
pub fn now() -> Instant {
    Instant::now()
}

#[inline]
pub fn since(start: Instant) -> Duration {
    start.elapsed()
}
