//! Lends what is kept of a query to one run at a time, so that all who follow it share one copy.
//!
//! A run for the listeners that finds it lent is *parked* until it comes back, and holds no thread
//! meanwhile. A watcher's read has a snapshot, so it waits on its thread, and goes first.

use std::sync::Arc;

use super::SubscriberId;
use super::cycle::CycleId;
use super::journals::Backlog;
use super::live_query::{Purpose, Rerun, Start};
use super::state::LiveQueries;
use crate::changes::Interest;
use crate::patch::CommitRange;

/// What a watcher gets when it asks for a query's upkeep.
#[allow(clippy::large_enum_variant, reason = "it is matched at once")]
pub enum Loan {
    Granted(Start),
    /// Another run has it, and what that leaves is worth the wait.
    Taken,
    /// The watcher has to run the app's statement by itself.
    Refused,
}

impl LiveQueries {
    /// Lends the upkeep of a query that the watcher's run follows already.
    pub fn borrow(&mut self, key: SubscriberId, id: u64, purpose: Purpose) -> Loan {
        let (Some(watcher), Some(query)) = (self.watchers.get(&key), self.queries.get_mut(&id))
        else {
            return Loan::Refused;
        };
        // Its snapshot may be from before a change that no commit's number stands for.
        let news = watcher.cycle.news_at_start;
        if news < self.latest_upheaval {
            return Loan::Refused;
        }
        match query.is_lent {
            false => Loan::Granted(query.lend(purpose, news, self.epoch, (self.clocks.now)())),
            // The whole result may take far longer than its first row.
            true if purpose == Purpose::FirstRow && !query.has_parts() => Loan::Refused,
            true => Loan::Taken,
        }
    }

    /// Counts a watcher in or out of those that wait for a query's upkeep.
    pub fn note_borrower(&mut self, id: u64, is_waiting: bool) {
        if let Some(query) = self.queries.get_mut(&id) {
            query.borrowers = query.borrowers + u32::from(is_waiting) - u32::from(!is_waiting);
        }
    }

    /// Ends a watcher's loan. Returns the run that it has held up, if any.
    pub fn take_back(&mut self, id: u64, start: &mut Start, is_sound: bool) -> Option<Rerun> {
        self.settle_loan(id, start, is_sound);
        self.unpark(id)
    }

    pub(super) fn settle_loan(&mut self, id: u64, start: &mut Start, is_sound: bool) {
        if let Some(query) = self.queries.get_mut(&id) {
            let floor = self.snapshots.first().map(|it| it.1);
            query.take_back(start, is_sound, floor, &mut self.demand);
        }
    }

    /// Returns the query's parked run, if nothing holds that up any more.
    #[inline]
    pub fn unpark(&mut self, id: u64) -> Option<Rerun> {
        let query = self.queries.get_mut(&id).filter(|it| it.cycle.is_parked)?;
        query.cycle.is_parked = query.has_to_wait(&self.pacer, CycleId::Query(id));
        (!query.cycle.is_parked).then(|| query.rerun(id, (self.clocks.now)()))
    }

    /// Call before reading parts that later runs are to patch. `news` is [`Start::news`].
    pub fn open_journal(&mut self, id: u64, needs: &Arc<Interest>, news: u64) {
        let Some(query) = self.queries.get_mut(&id) else {
            return;
        };
        if news < self.latest_upheaval {
            return self.demand.close(query.journal.take());
        }
        if self.index.widen(id, needs) {
            // The index has not looked for such changes so far, so any commit may have made one.
            query.changed = self.latest_news;
        }
        match &mut query.journal {
            // A watcher has its snapshot already, so a new journal would lack the commits since.
            Some(journal) if query.changed.number > news && journal.needs == *needs => {
                let floor = self.snapshots.first().and_then(|it| it.1);
                floor.into_iter().for_each(|it| journal.trim(it));
            }
            journal => {
                let previous = journal.replace(self.demand.open(needs, query.changed.commit));
                self.demand.close(previous);
            }
        }
    }

    /// What leads from any of these commits to any other, for a query's parts.
    pub fn backlog(&self, id: u64, commits: CommitRange) -> Backlog {
        let journal = self.queries.get(&id).and_then(|it| it.journal.as_ref());
        journal.map_or(Backlog::Lost, |it| it.backlog(commits, self.published))
    }

    /// The same for a plain result, which no log can mend. So the backlog is empty if nothing
    /// has concerned the query since the news with this number, and is lost otherwise.
    pub fn plain_backlog(&self, id: u64, commits: CommitRange, news: u64) -> Backlog {
        match self.queries.get(&id) {
            Some(query) if query.changed.number > news => Backlog::Lost,
            Some(_) if commits.is_known_by(self.published) => Backlog::Logs(Vec::new(), 0),
            Some(_) => Backlog::Unpublished,
            None => Backlog::Lost,
        }
    }
}
