//! A listener of `Database.watch`. Like a stream's, it has at most one event on its way: the
//! request to run its function. It acknowledges that once it has passed the outcome on.

use std::sync::Arc;

use foldhash::HashMap;

use super::cycle::{Cycle, Phase};
use super::live_query::LiveQuery;
use super::sent::SentResults;
use crate::client::Client;
use crate::wire::reply::Reply;

pub struct Watcher {
    pub client: Arc<Client>,
    id: u32,
    pub cycle: Cycle,
    /// The ids of the queries that it follows, each with the latest run that read it.
    pub queries: HashMap<u64, u64>,
    /// The large results of its last run. The next run takes them.
    pub sent: SentResults,
    pub progress: Progress,
    /// The latest run whose outcome it has passed on.
    delivered: u64,
}

/// How far a watcher has got with the latest request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Asked,
    HasRun,
    Acknowledged,
}

impl Watcher {
    pub fn new(client: Arc<Client>, id: u32) -> Self {
        Self {
            client,
            id,
            cycle: Cycle::default(),
            queries: HashMap::default(),
            sent: SentResults::default(),
            progress: Progress::Acknowledged,
            delivered: 0,
        }
    }

    /// Sees to it that a run starts after now.
    pub fn outdate(&mut self, cause: u64) {
        self.cycle.outdate(cause);
        self.ask_if_due();
    }

    /// `was_delivered` is false if it was paused, and so skipped the run or dropped its outcome.
    pub fn acknowledge(&mut self, was_delivered: bool) {
        self.progress = Progress::Acknowledged;
        match was_delivered {
            true => self.delivered = self.cycle.run,
            false => self.cycle.postpone(0),
        }
        self.ask_if_due();
    }

    /// The number of a run that is sure to see all commits so far. Only the end of a run
    /// under way shows whether they touch its queries, so that is the run after it.
    pub fn current_run(&self) -> u64 {
        self.cycle.current_run() + u64::from(self.cycle.phase == Phase::Running)
    }

    /// The latest run whose outcome it has. If nothing is due, the next would bring the same.
    /// Its first run does not count until the queries of that have been prepared.
    pub fn heard(&self, queries: &HashMap<u64, LiveQuery>) -> u64 {
        let is_preparing = |id| (queries.get(id)).is_some_and(LiveQuery::is_preparing);
        if self.cycle.run == 1 && self.queries.keys().any(is_preparing) {
            return 0;
        }
        let is_current = self.cycle.phase == Phase::Idle && self.progress == Progress::Acknowledged;
        self.delivered + u64::from(is_current)
    }

    pub fn unpark(&mut self) {
        self.cycle.is_parked = false;
        self.ask_if_due();
    }

    fn ask_if_due(&mut self) {
        let is_due = self.cycle.phase == Phase::Due && !self.cycle.is_parked;
        if is_due && self.progress == Progress::Acknowledged {
            self.progress = Progress::Asked;
            self.client.mailbox.send(self.id, Reply::done());
        }
    }
}
