//! When each live query is to run again without a commit, for a retry or a tick.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::platform::clock::Instant;
use crate::subscriptions::CycleId;

#[derive(Default)]
pub struct ReminderTimes {
    by_id: HashMap<CycleId, Instant>,
    by_time: BTreeSet<(Instant, CycleId)>,
}

impl ReminderTimes {
    /// Takes the place of any other time for `id`.
    pub fn set(&mut self, id: CycleId, time: Instant) {
        if let Some(known) = self.by_id.insert(id, time) {
            self.by_time.remove(&(known, id));
        }
        self.by_time.insert((time, id));
    }

    pub fn alarm(&self) -> Option<Instant> {
        self.by_time.first().map(|&(time, _)| time)
    }

    pub fn take_due(&mut self, now: Instant) -> Vec<CycleId> {
        let mut due = Vec::new();
        while let Some(&(_, id)) = self.by_time.first().filter(|it| it.0 <= now) {
            self.by_time.pop_first();
            self.by_id.remove(&id);
            due.push(id);
        }
        due
    }
}
