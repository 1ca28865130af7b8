//! *Preparing* reads a query's parts after its first result has been given, and tells nobody.
//! So that result costs what a select does, and yet the first write is patched.

use super::live_query::{Preparation, Purpose, Rerun, Start};
use super::state::LiveQueries;

impl LiveQueries {
    /// Returns `None` if another run has come first, which reads the parts by itself.
    pub fn start_preparing(&mut self, id: u64) -> Option<Start> {
        let query = self.queries.get_mut(&id)?;
        // Without a region, the journal would hear of no commit.
        let has_region = query.region_epoch == Some(self.epoch);
        if query.is_lent || query.borrowers > 0 || query.has_parts() || !has_region {
            self.end_preparation(id);
            return None;
        }
        query.preparation = Preparation::Running;
        let (news, now) = (self.latest_news.number, (self.clocks.now)());
        Some(query.lend(Purpose::Preparing, news, self.epoch, now))
    }

    /// Returns the run that it has held up, if any. `will_repeat` says that it goes back into a queue.
    pub fn finish_preparing(
        &mut self,
        id: u64,
        start: &mut Start,
        will_repeat: bool,
    ) -> Option<Rerun> {
        let parked = self.take_back(id, start, true);
        match will_repeat {
            true => self.queries.get_mut(&id)?.preparation = Preparation::Queued,
            false => self.end_preparation(id),
        }
        parked
    }

    /// Tells `settled`, which waits for preparing so that it leaves nothing running.
    fn end_preparation(&mut self, id: u64) {
        let Some(query) = self.queries.get_mut(&id) else {
            return;
        };
        query.preparation = Preparation::None;
        let query = &self.queries[&id];
        for &key in &query.listeners {
            (self.settlings).note_progress(key, || self.listeners[&key].heard(query));
        }
        for &key in &query.watchers {
            let heard = || {
                self.watchers
                    .get(&key)
                    .map_or(0, |it| it.heard(&self.queries))
            };
            self.settlings.note_progress(key, heard);
        }
    }
}
