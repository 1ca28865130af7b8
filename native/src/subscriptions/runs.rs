//! The start and the end of a run, as the shared state sees them.

use std::sync::Arc;
use std::time::Duration;

use super::{Delivery, Rerun, Subscriptions};
use super::{Latest, Stage, Ticker};
use crate::client::{Trace, next_trace_id};
use crate::live::{Plan, Region};
use crate::patch::{Proof, Upkeep, is_lasting_refusal};
use crate::platform::clock;
use crate::platform::clock::Instant;
use crate::sql::Sql;
use crate::sqlite::{Error, Result, StopSignal};
use crate::tuning::{FIRST_RETRY, MAX_RETRY_DOUBLINGS};
use crate::wire::reply::TraceFields;
use crate::wire::segments::Segments;

/// What a run needs to know, taken under the lock when it starts.
pub struct Start {
    number: u64,
    pub needs_plan: bool,
    pub cached_plan: Option<Arc<Plan>>,
    pub epoch: u64,
    pub cause: u64,
    pub stop: StopSignal,
    previous: Option<Latest>,
    pub at: Instant,
    /// The part of its time that the next run will not need.
    pub planning: Duration,
    pub upkeep: Upkeep,
    pub way: Way,
    pub has_read_clock: bool,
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
        self.previous.as_ref()?.outcome.as_ref().ok()
    }
}

/// What is left to do after a run, outside the lock.
#[derive(Default)]
pub struct Ending {
    pub deliveries: Vec<Delivery>,
    pub again: Option<Rerun>,
    pub waits: Waits,
}

/// When a live query runs again without a commit.
#[derive(Clone, Copy, Default)]
pub struct Waits {
    /// How long to wait before [`Subscriptions::retry`].
    pub retry: Option<Duration>,
    /// How long to wait before [`Subscriptions::tick`].
    pub tick: Option<Duration>,
}

impl Subscriptions {
    /// `None` if nobody listens any more.
    pub fn start(&self, rerun: &Rerun) -> Option<Start> {
        let state = &mut *self.state.lock();
        let query = state.queries.get_mut(&rerun.id)?;
        let needs_plan = !std::mem::replace(&mut query.is_planned, true);
        (query.stage, query.follows_bulk) = (Stage::Running, false);
        query.runs_started += 1;
        Some(Start {
            number: query.runs_started,
            needs_plan,
            cached_plan: needs_plan
                .then(|| state.plans.get(&rerun.definition.sql).cloned())
                .flatten(),
            epoch: self.schema_epoch(),
            cause: std::mem::take(&mut query.cause),
            stop: query.stop.clone(),
            previous: query.latest.clone(),
            at: clock::now(),
            planning: Duration::ZERO,
            upkeep: std::mem::take(&mut query.upkeep),
            way: Way::Full,
            has_read_clock: false,
        })
    }

    pub fn cache_plan(&self, sql: &Arc<Sql>, plan: &Arc<Plan>, epoch: u64) {
        let mut state = self.state.lock();
        if epoch == self.schema_epoch() {
            state.plans.insert(sql.clone(), plan.clone());
        }
    }

    pub fn cached_shape(&self, sql: &Arc<Sql>) -> Option<Result<Arc<Proof>>> {
        self.state.lock().shapes.get(sql).cloned()
    }

    pub fn cache_shape(&self, sql: &Arc<Sql>, shape: &Result<Arc<Proof>>, epoch: u64) {
        let mut state = self.state.lock();
        if epoch == self.schema_epoch() && shape.as_ref().err().is_none_or(is_lasting_refusal) {
            state.shapes.insert(sql.clone(), shape.clone());
        }
    }

    /// With `None`, the query runs, and is planned anew, after every commit.
    pub fn watch(&self, id: u64, watch: Option<Region>) {
        let state = &mut *self.state.lock();
        if let Some(query) = state.queries.get_mut(&id) {
            query.is_planned &= watch.is_some();
            state
                .index
                .insert(id, watch.unwrap_or_else(Region::everything));
        }
    }

    /// Undoes `start`, for a run that goes back into a queue.
    pub fn postpone(&self, rerun: &Rerun, start: &mut Start) {
        if let Some(query) = self.state.lock().queries.get_mut(&rerun.id) {
            query.stage = Stage::Queued;
            query.upkeep = std::mem::take(&mut start.upkeep);
            query.is_planned &= !start.needs_plan;
            query.cause = if start.cause == 0 {
                query.cause
            } else {
                start.cause
            };
        }
    }

    /// `trace` gets its id and time here. It is sent under the lock, so that it comes before
    /// the answer to any `settled` that waits for this run.
    pub fn finish(
        &self,
        id: u64,
        start: &mut Start,
        outcome: Result<Segments>,
        mut trace: TraceFields<'_>,
    ) -> Option<Ending> {
        let is_same = |latest: &&Latest| match (&latest.outcome, &outcome) {
            (Ok(previous), Ok(rows)) => previous.is_same(rows),
            (previous, outcome) => previous.as_ref().err() == outcome.as_ref().err(),
        };
        let since_run = start
            .previous
            .as_ref()
            .filter(is_same)
            .map_or(start.number, |l| l.since_run);
        let (now, mut ending) = (clock::now(), Ending::default());
        let state = &mut *self.state.lock();
        state.statistics.runs += u64::from(start.way != Way::Dismissal);
        state.statistics.patches += u64::from(start.way == Way::Patch);
        state.queries.get(&id)?;
        if outcome.as_ref().is_err_and(Error::may_pass) {
            state.failing.insert(id);
            ending.waits.retry = Some(FIRST_RETRY * (1 << state.retries.min(MAX_RETRY_DOUBLINGS)));
        } else {
            state.note_recovery(id);
        }
        let cost = (now - start.at).saturating_sub(start.planning);
        ending.waits.tick =
            state.plan_tick(Ticker::Query(id), start.has_read_clock.then_some(cost));
        let query = state.queries.get_mut(&id)?;
        query.upkeep = std::mem::take(&mut start.upkeep);
        match &mut query.upkeep.kept {
            Some(kept) if start.way != Way::Full => kept.cost = cost,
            _ => query.cost = Some(cost),
        }
        match (&query.upkeep.kept, &mut query.journal) {
            (Some(kept), Some(journal)) => journal.trim(kept.commit),
            (_, journal) => state.demand.close(journal.take()),
        }
        query.latest = Some(Latest {
            outcome,
            since_run,
            until_run: start.number,
        });
        if std::mem::replace(&mut query.stage, Stage::Idle) == Stage::Dirty {
            ending.again = query.invalidate(id, 0);
        }
        let mut tracers = Vec::new();
        for key in &query.listeners {
            let Some(listener) = state.listeners.get_mut(key) else {
                continue;
            };
            let client = &listener.client;
            if client.wants_traces()
                && start.way != Way::Dismissal
                && !tracers.contains(&client.id())
            {
                if tracers.is_empty() {
                    (trace.id, trace.running) = (next_trace_id(), now - start.at);
                }
                tracers.push(client.id());
                Trace::new(client, trace).send();
            }
            ending
                .deliveries
                .extend(listener.next_delivery(*key, query));
        }
        state.note_run(id);
        Some(ending)
    }
}
