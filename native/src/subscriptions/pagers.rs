//! What a pager needs beyond any live query: moves, and a region that follows its window.

use super::SubscriberId;
use super::live_query::{Rerun, Start};
use super::state::LiveQueries;
use crate::live::Region;
use crate::pager::{Moment, PendingMove};
use crate::sqlite::CommitNumber;
use crate::wire::reply::Reply;

impl LiveQueries {
    /// Hands a move to the pager that `listener` follows. Returns its run, if that has to be queued.
    pub fn move_pager(&mut self, listener: SubscriberId, pending: PendingMove) -> Option<Rerun> {
        let id = self.listeners.get(&listener).map(|it| it.query);
        let query = id.and_then(|id| self.queries.get_mut(&id));
        let Some((id, query)) = id.zip(query) else {
            // The listener has just left, so Dart sends the move again through another.
            pending.responder.answer(Reply::done());
            return None;
        };
        *query.definition.pager.as_ref()?.pending.lock() = Some(pending);
        query.outdate(id, 0, self.clocks.now)
    }

    /// Whether a window that was read `then` holds `now` too. A commit is visible before it is
    /// published, and nothing is known of it until then.
    pub fn is_unchanged(&self, id: u64, then: Moment, now: Moment) -> bool {
        let is_published = |(then, now): (CommitNumber, CommitNumber)| {
            then == now || self.published.is_some_and(|it| !now.is_after(it))
        };
        let is_untouched = (self.queries.get(&id)).is_some_and(|it| it.changed.number <= then.news);
        is_untouched
            && (then.versions == now.versions
                || then.commit.zip(now.commit).is_some_and(is_published))
    }

    /// Files the region of a window that a run has just read. Commits since the start of that
    /// run were matched with another region, so any of them makes it dirty.
    pub fn move_region(&mut self, id: u64, region: Region, start: &Start) {
        self.file_region(id, region, start.epoch);
        if let Some(query) = self.queries.get_mut(&id) {
            query.changed = self.latest_news;
            query.cycle.compare_with(self.latest_news);
        }
    }
}
