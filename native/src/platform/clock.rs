//! The time.

use std::time::Duration;

#[cfg(not(target_family = "wasm"))]
pub use std::time::Instant;

#[cfg(target_family = "wasm")]
pub use super::web::Instant;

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
    now() - start
}

/// The time of day, for SQL. It is 0 before 1970.
pub fn unix_millis() -> i64 {
    #[cfg(target_family = "wasm")]
    return super::web::time_of_day() as i64;
    #[cfg(not(target_family = "wasm"))]
    (std::time::UNIX_EPOCH.elapsed()).map_or(0, |it| it.as_millis() as i64)
}
