//! The time, which the standard library cannot tell in a browser.

use std::ops::{Add, Sub};
use std::time::Duration;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// Gives the milliseconds since the worker started.
    safe fn now() -> f64;
}

/// A time since the worker started. It steps by 0.1 to 1 ms, as the browser chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant {
    micros: u64,
}

fn micros_of(duration: Duration) -> u64 {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}

impl Instant {
    pub fn now() -> Self {
        let micros = (now() * 1000.0) as u64;
        Self { micros }
    }

    pub fn saturating_duration_since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.micros.saturating_sub(earlier.micros))
    }

    pub fn checked_add(self, duration: Duration) -> Option<Self> {
        (self.micros.checked_add(micros_of(duration))).map(|micros| Self { micros })
    }

    pub fn checked_sub(self, duration: Duration) -> Option<Self> {
        (self.micros.checked_sub(micros_of(duration))).map(|micros| Self { micros })
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        let micros = self.micros.saturating_add(micros_of(duration));
        Self { micros }
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }
}
