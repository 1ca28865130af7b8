//! Holds back the runs of those who are in debt to the pacer, and lets them go on.

use std::time::Duration;

use super::SubscriberId;
use super::cycle::{CycleId, Phase};
use super::live_query::Rerun;
use super::state::LiveQueries;

impl LiveQueries {
    /// Lets those go on who have paid. Returns the runs to queue, and the wait until the next call.
    pub fn resume_paced(&mut self) -> (Vec<Rerun>, Option<Duration>) {
        let (free, wait) = self.pacer.ring((self.clocks.now)());
        (
            free.into_iter().filter_map(|id| self.resume(id)).collect(),
            wait,
        )
    }

    /// Exempts from pacing the first run of `id` that sees all commits so far, since someone waits for it.
    pub(super) fn hurry(&mut self, id: CycleId) -> Option<Rerun> {
        match id {
            CycleId::Query(id) => {
                let cycle = &mut self.queries.get_mut(&id)?.cycle;
                cycle.hurried_run = cycle.current_run();
            }
            CycleId::Watcher(key) => {
                let watcher = self.watchers.get_mut(&key)?;
                watcher.cycle.hurried_run = watcher.current_run();
            }
        }
        self.pacer.forgive(id);
        self.resume(id)
    }

    fn resume(&mut self, id: CycleId) -> Option<Rerun> {
        match id {
            CycleId::Query(id) => return self.unpark(id),
            CycleId::Watcher(key) => self.watchers.get_mut(&key)?.unpark(),
        }
        None
    }

    /// Lets a parked watcher go on if a run is due whose changed queries can all be patched.
    pub(super) fn reconsider(&mut self, key: SubscriberId) {
        let Some(watcher) = self.watchers.get_mut(&key) else {
            return;
        };
        let looks_like_patch = || {
            let mut queries = (watcher.queries.keys()).filter_map(|id| self.queries.get(id));
            let news = watcher.cycle.news_at_start;
            watcher.cycle.phase == Phase::Due
                && queries.all(|it| it.changed.number <= news || it.looks_like_patch())
        };
        if !self.pacer.holds(CycleId::Watcher(key), looks_like_patch) {
            watcher.unpark();
        }
    }
}
