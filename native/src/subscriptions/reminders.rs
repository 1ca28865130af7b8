//! What has to run again although no commit has touched its region.
//!
//! A run that failed is repeated after any commit. If its fault may pass, it is also *retried*
//! after a wait that doubles each time. A run that read the clock gets a *tick* at the start of a
//! second, which is when most of SQLite's times change. It skips as many seconds as keep it within
//! its share of a core.

use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::cycle::{CycleId, Health};
use crate::platform::clock::Clocks;
use crate::tuning::{FIRST_RETRY, MAX_RETRY_DOUBLINGS, TICK_SHARE};

/// Asks the scheduler to name this cycle in a `StreamRequest::Remind` after this wait.
pub type Reminder = (CycleId, Duration);

#[derive(Default)]
pub struct Reminders {
    /// Those whose latest run failed.
    pub failed: HashSet<CycleId>,
    /// Those that wait for a retry or a tick.
    pub timers: HashMap<CycleId, Timer>,
}

#[derive(Default)]
pub struct Timer {
    /// How often it has rung since the fault began.
    pub rings: u32,
    /// How long the latest run took, if it read the clock.
    clock_cost: Duration,
}

impl Reminders {
    /// Notes the end of a run. `clock_cost` is how long that took, if it read the clock.
    #[inline]
    pub fn note_run(
        &mut self,
        id: CycleId,
        health: Health,
        clock_cost: Option<Duration>,
        clocks: Clocks,
    ) -> Option<Reminder> {
        if health != Health::Sound {
            self.failed.insert(id);
        } else if !self.failed.is_empty() {
            self.failed.remove(&id);
        }
        if health != Health::MayPass && clock_cost.is_none() {
            if !self.timers.is_empty() {
                self.timers.remove(&id);
            }
            return None;
        }
        let timer = self.timers.entry(id).or_default();
        let retry = (health == Health::MayPass)
            .then(|| FIRST_RETRY * (1 << timer.rings.min(MAX_RETRY_DOUBLINGS)));
        // The lesser of two costs counts, since a run in which the app was suspended seems to take hours.
        let cost = clock_cost.map(|it| it.min(timer.clock_cost));
        let tick = cost.map(|it| wait_for_tick(it, (clocks.unix_millis)()));
        *timer = Timer {
            rings: retry.map_or(0, |_| timer.rings),
            clock_cost: clock_cost.unwrap_or_default(),
        };
        Some((id, retry.into_iter().chain(tick).min()?))
    }

    pub fn forget(&mut self, id: CycleId) {
        self.failed.remove(&id);
        self.timers.remove(&id);
    }
}

/// How long a query that takes `cost` waits, when the time of day is `unix_millis`.
fn wait_for_tick(cost: Duration, unix_millis: i64) -> Duration {
    let earliest = unix_millis + (cost * TICK_SHARE).as_millis() as i64;
    Duration::from_millis(((earliest / 1000 + 1) * 1000 - unix_millis) as u64)
}
