//! What a pager needs beyond any live query, above all a region that follows its window.

use std::sync::Arc;

use super::SubscriberId;
use super::live_query::{Definition, Start};
use super::state::LiveQueries;
use crate::live::Region;
use crate::pager::Moment;
use crate::sqlite::CommitNumber;

impl LiveQueries {
    /// The id and the definition of the query that `listener` follows.
    pub fn followed_by(&self, listener: SubscriberId) -> Option<(u64, Arc<Definition>)> {
        let id = self.listeners.get(&listener)?.query;
        Some((id, self.queries.get(&id)?.definition.clone()))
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
