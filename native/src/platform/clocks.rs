//! Both clocks together, on any platform.

use super::clock::{Clock, now, unix_millis};

/// For logic that is told the time and the time of day. The default is the real time.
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
