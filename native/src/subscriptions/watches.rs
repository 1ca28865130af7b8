//! The steps of a run that the app makes for a watcher, which follows the queries of its last run.
//!
//! A query that anyone followed before the run is in the index before the snapshot, as a stream's
//! is. A new one enters it later, so any commit since the run began counts against it.

use std::sync::Arc;
use std::time::Duration;

use super::SubscriberId;
use super::cycle::{CycleId, Health};
use super::live_query::Definition;
use super::reminders::Reminder;
use super::state::LiveQueries;
use super::watcher::{Progress, Watcher};
use crate::client::Client;
use crate::live::Region;

impl LiveQueries {
    /// Adds a watcher, and asks it for its first run.
    pub fn watch(&mut self, client: Arc<Client>, id: u32) {
        let watcher = self.watchers.entry((client.id(), id));
        watcher.or_insert(Watcher::new(client, id)).outdate(0);
    }

    /// Call before the run takes its snapshot. Returns its schema epoch and its cause.
    pub fn start_watcher(&mut self, key: SubscriberId) -> (u64, u64) {
        let watcher = self.watchers.get_mut(&key);
        (
            self.epoch,
            watcher.map_or(0, |it| it.cycle.start(self.latest_news)),
        )
    }

    /// Notes that a watcher's run reads a query. Returns the query's id if its region is unknown.
    pub fn follow(&mut self, key: SubscriberId, definition: Definition) -> Option<u64> {
        let run = self.watchers.get(&key)?.cycle.run;
        let id = self.find_or_add(definition);
        self.watchers.get_mut(&key)?.queries.insert(id, run);
        let query = self.queries.get_mut(&id)?;
        query.watchers.insert(key);
        (query.region_epoch != Some(self.epoch)).then_some(id)
    }

    /// As [`Self::file_region`], but it leaves a current region alone. That may be a stream's,
    /// which can run on the writer and see tables that no snapshot does.
    pub fn offer_region(&mut self, id: u64, region: Region, epoch: u64) {
        if (self.queries.get(&id)).is_some_and(|it| it.region_epoch != Some(epoch)) {
            self.file_region(id, region, epoch);
        }
    }

    /// Ends a watcher's run. `clock_cost` is how long its queries took, if any of them read the clock.
    pub fn finish_watcher(
        &mut self,
        key: SubscriberId,
        health: Health,
        clock_cost: Option<Duration>,
    ) -> Option<Reminder> {
        self.statistics.runs += 1;
        let watcher = self.watchers.get_mut(&key)?;
        let unread = (watcher.queries).extract_if(|_, run| *run != watcher.cycle.run);
        let unread: Vec<_> = unread.collect();
        for query in (watcher.queries.keys()).filter_map(|id| self.queries.get(id)) {
            watcher.cycle.compare_with(query.changed);
        }
        watcher.cycle.finish(health, self.latest_news);
        watcher.progress = Progress::HasRun;
        unread
            .into_iter()
            .for_each(|(id, _)| self.unfollow(id, key));
        (self.reminders).note_run(CycleId::Watcher(key), health, clock_cost, self.clocks)
    }

    /// Whether this is a watcher whose run has not ended here. If it acknowledges that
    /// it has delivered an outcome, its snapshot must have failed.
    pub fn awaits_run(&self, key: SubscriberId) -> bool {
        (self.watchers.get(&key)).is_some_and(|it| it.progress == Progress::Asked)
    }

    /// Ends a run whose snapshot failed, if there is one, so that it is retried.
    pub fn end_lost_run(&mut self, key: SubscriberId) -> Option<Reminder> {
        self.awaits_run(key).then(|| self.start_watcher(key))?;
        self.finish_watcher(key, Health::MayPass, None)
    }
}
