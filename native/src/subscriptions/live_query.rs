//! One SQL text with its values, and all that is kept for those who follow it.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;

use super::SubscriberId;
use super::cycle::{Cycle, NewsMark};
use super::journals::{Demand, Journal};
use crate::pager::Pager;
use crate::patch::Upkeep;
use crate::platform::clock::Instant;
use crate::sql::Sql;
use crate::sqlite::{Result, StopSignal};
use crate::tuning::{QUICK_READ, SLOW_READ};
use crate::wire::segments::Segments;

#[derive(PartialEq, Eq, Hash)]
pub struct Definition {
    pub sql: Arc<Sql>,
    pub parameters: Vec<u8>,
    /// Is set if the result is only a window on these rows. No two pagers share a live query.
    pub pager: Option<Box<Pager>>,
}

/// The engine runs it only while it has listeners. Watchers read it on their own snapshots.
pub struct LiveQuery {
    pub definition: Arc<Definition>,
    pub listeners: Vec<SubscriberId>,
    pub watchers: HashSet<SubscriberId>,
    /// The schema epoch of the region that the index has for it.
    pub region_epoch: Option<u64>,
    /// The latest news that may have changed its result.
    pub changed: NewsMark,
    pub cycle: Cycle,
    /// False if its next run has to work out its region, and whether it can be patched.
    pub is_planned: bool,
    /// Whether a commit that it has to catch up with changed many rows.
    pub follows_bulk: bool,
    pub busy_timeout: Duration,
    /// Is raised when nobody follows it any more.
    pub stop: StopSignal,
    /// How long its latest full run took.
    cost: Option<Duration>,
    /// What patching keeps between runs. A run takes it, and gives it back.
    upkeep: Upkeep,
    pub journal: Option<Box<Journal>>,
    pub latest: Option<Latest>,
}

/// The outcome of the latest run.
#[derive(Clone)]
pub struct Latest {
    pub outcome: Result<Segments>,
    /// Where the window is, if the query is a pager.
    pub bookmark: Option<Arc<[u8]>>,
    /// The run that first gave this outcome.
    pub since_run: u64,
    /// The run that last gave it.
    pub until_run: u64,
}

/// A run that is due, as it waits in the scheduler.
pub struct Rerun {
    pub id: u64,
    pub definition: Arc<Definition>,
    pub is_planned: bool,
    pub busy_timeout: Duration,
    pub queued_at: Instant,
    /// How long it is expected to take.
    pub cost: Option<Duration>,
    pub follows_bulk: bool,
}

impl Rerun {
    pub fn is_quick(&self) -> bool {
        self.is_planned && self.cost.is_some_and(|cost| cost < QUICK_READ)
    }

    pub fn is_slow(&self) -> bool {
        self.cost.is_some_and(|cost| cost >= SLOW_READ)
    }
}

/// What a run takes from its query when it starts, and what it finds out on the way.
pub struct Start {
    pub needs_plan: bool,
    pub epoch: u64,
    pub cause: u64,
    pub stop: StopSignal,
    previous: Option<Segments>,
    pub at: Instant,
    /// The part of its time that the next run will not need.
    pub planning: Duration,
    pub upkeep: Upkeep,
    pub way: Way,
    pub has_read_clock: bool,
    /// How much news had been published at the start.
    pub news: u64,
    pub bookmark: Option<Arc<[u8]>>,
}

/// How a run came by its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Full,
    Patch,
    /// It found that no changed row is its own. That counts as no run, and leaves no trace.
    Dismissal,
}

impl Start {
    pub fn previous_rows(&self) -> Option<&Segments> {
        self.previous.as_ref()
    }
}

impl LiveQuery {
    pub fn new(definition: Arc<Definition>) -> Self {
        Self {
            definition,
            listeners: Vec::with_capacity(1),
            watchers: HashSet::default(),
            region_epoch: None,
            changed: NewsMark::default(),
            cycle: Cycle::default(),
            is_planned: false,
            follows_bulk: false,
            busy_timeout: Duration::ZERO,
            stop: StopSignal::default(),
            cost: None,
            upkeep: Upkeep::default(),
            journal: None,
            latest: None,
        }
    }

    /// Sees to it that its listeners get a run that starts after now. Returns that run, if it has to be queued.
    #[inline]
    pub fn outdate(&mut self, id: u64, cause: u64, now: impl Fn() -> Instant) -> Option<Rerun> {
        (!self.listeners.is_empty() && self.cycle.outdate(cause)).then(|| self.rerun(id, now()))
    }

    pub fn rerun(&self, id: u64, now: Instant) -> Rerun {
        let patch = self.upkeep.kept.as_ref().zip(self.journal.as_ref());
        let patch_cost = patch.and_then(|(kept, journal)| Some(kept.cost.max(journal.cost()?)));
        Rerun {
            id,
            definition: self.definition.clone(),
            is_planned: self.is_planned,
            busy_timeout: self.busy_timeout,
            queued_at: now,
            // More rows may well follow a bulk write, and then it runs in full.
            cost: patch_cost.filter(|_| !self.follows_bulk).or(self.cost),
            follows_bulk: self.follows_bulk,
        }
    }

    #[inline]
    pub fn start(&mut self, news: NewsMark, epoch: u64, now: Instant) -> Start {
        self.follows_bulk = false;
        Start {
            needs_plan: !std::mem::replace(&mut self.is_planned, true),
            epoch,
            cause: self.cycle.start(news),
            stop: self.stop.clone(),
            previous: self.rows().cloned(),
            at: now,
            planning: Duration::ZERO,
            upkeep: std::mem::take(&mut self.upkeep),
            way: Way::Full,
            has_read_clock: false,
            news: news.number,
            bookmark: None,
        }
    }

    /// Undoes [`Self::start`], for a run that goes back into a queue.
    pub fn postpone(&mut self, start: &mut Start) {
        self.cycle.postpone(start.cause);
        self.upkeep = std::mem::take(&mut start.upkeep);
        self.is_planned &= !start.needs_plan;
    }

    /// Keeps the outcome of the run, which took `cost`. Equal rows come as the very same segments.
    #[inline]
    pub fn keep(
        &mut self,
        start: &mut Start,
        outcome: Result<Segments>,
        cost: Duration,
        demand: &mut Demand,
    ) {
        self.upkeep = std::mem::take(&mut start.upkeep);
        if outcome.is_err() {
            (self.upkeep.kept, self.is_planned) = (None, false);
        }
        match &mut self.upkeep.kept {
            Some(kept) if start.way != Way::Full => kept.cost = cost,
            _ => self.cost = Some(cost),
        }
        match (&self.upkeep.kept, &mut self.journal) {
            (Some(kept), Some(journal)) => journal.trim(kept.commit),
            (_, journal) => demand.close(journal.take()),
        }
        match &mut self.latest {
            Some(latest)
                if is_same(&latest.outcome, &outcome) && latest.bookmark == start.bookmark =>
            {
                latest.until_run = self.cycle.run
            }
            latest => {
                *latest = Some(Latest {
                    outcome,
                    bookmark: start.bookmark.clone(),
                    since_run: self.cycle.run,
                    until_run: self.cycle.run,
                });
            }
        }
    }

    /// Gives up what only listeners need. Returns it, so that it can be freed outside the lock.
    pub fn release(&mut self, demand: &mut Demand) -> impl Sized + use<> {
        demand.close(self.journal.take());
        self.is_planned = false;
        (self.latest.take(), std::mem::take(&mut self.upkeep))
    }

    fn rows(&self) -> Option<&Segments> {
        self.latest.as_ref()?.outcome.as_ref().ok()
    }

    pub fn result_bytes(&self) -> usize {
        match &self.upkeep.kept {
            Some(kept) => kept.parts.bytes(),
            None => self.rows().map_or(0, Segments::bytes),
        }
    }
}

fn is_same(first: &Result<Segments>, second: &Result<Segments>) -> bool {
    match (first, second) {
        (Ok(first), Ok(second)) => first.is_same(second),
        _ => first.as_ref().err() == second.as_ref().err(),
    }
}
