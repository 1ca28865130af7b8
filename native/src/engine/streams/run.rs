//! One run of a live query.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Delivery, Latest, Rerun, Stage, Streams};
use crate::engine::Engine;
use crate::engine::client::Client;
use crate::engine::job::internal_error;
use crate::engine::read::{Item, Unfinished};
use crate::engine::runner::Runner;
use crate::engine::sql::Sql;
use crate::engine::trace::{self, Span};
use crate::live::{Plan, Watch};
use crate::sqlite::{Error, Limits, Result, Stop, StopSignal};
use crate::wire::bytes::Decoder;
use crate::wire::parameters::{self, Arguments};
use crate::wire::request::Format;
use crate::wire::rows::Rows;

/// The wait before a query that met a passing fault runs again. It doubles, so many times.
const FIRST_RETRY: Duration = Duration::from_millis(50);
const MAX_DOUBLINGS: u32 = 7;

/// What a run needs to know, taken under the lock when it starts.
struct Start {
    number: u64,
    needs_plan: bool,
    cached_plan: Option<Arc<Plan>>,
    epoch: u64,
    cause: u64,
    stop: StopSignal,
    previous: Option<Latest>,
    at: Instant,
    /// The part of its time that the next run will not need.
    planning: Duration,
}

/// Runs a query and tells its listeners. `prepare` readies the connection, and
/// says whether it can run this SQL. Returns the rerun if not, or if it passed
/// `time_limit`.
pub fn run(
    engine: &Engine,
    runner: &mut Runner,
    rerun: Rerun,
    time_limit: Option<Duration>,
    prepare: impl FnOnce(&mut Runner, &Sql) -> Result<bool>,
) -> Option<Unfinished> {
    let mut start = engine.streams.start(&rerun)?;
    let signals = [Some(start.stop.clone()), None];
    runner.watchdog.arm(Limits {
        signals,
        deadline: time_limit.map(|limit| start.at + limit),
        busy_timeout: rerun.busy_timeout,
        ..Limits::default()
    });
    // Only now, since a schema change from here on makes the query dirty.
    let attempt = || match prepare(runner, &rerun.definition.sql)? {
        true => execute(engine, runner, &rerun, &mut start).map(Some),
        false => Ok(None),
    };
    let outcome = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
        finish(engine, &rerun, &start, Err(internal_error()));
        resume_unwind(panic)
    });
    let is_late = outcome.is_err() && runner.watchdog.stopped() == Some(Stop::Deadline);
    let Some(outcome) = outcome.transpose().filter(|_| !is_late) else {
        engine.streams.postpone(&rerun, &start);
        if !is_late {
            return Some(Unfinished::NeedsWriter(Item::Rerun(rerun)));
        }
        let cost = Some(start.at.elapsed());
        return Some(Unfinished::TooSlow(Item::Rerun(Rerun { cost, ..rerun })));
    };
    finish(engine, &rerun, &start, outcome);
    runner.output.clear();
    None
}

/// Ends a run that could not get a connection.
pub fn fail(engine: &Engine, rerun: &Rerun, error: Error) {
    if let Some(start) = engine.streams.start(rerun) {
        finish(engine, rerun, &start, Err(error));
    }
}

fn execute(engine: &Engine, runner: &mut Runner, rerun: &Rerun, start: &mut Start) -> Result<Rows> {
    let sql = &rerun.definition.sql;
    if start.needs_plan {
        let watch = plan(engine, runner, rerun, start)?;
        engine.streams.watch(rerun.id, Some(watch));
        start.planning = start.at.elapsed();
    }
    runner.run(sql, &rerun.definition.parameters, Format::Rows)?;
    match start.previous.as_ref().map(|latest| &latest.outcome) {
        Some(Ok(previous)) if *previous.0 == *runner.output.bytes() => Ok(previous.clone()),
        _ => runner.output.keep().map(Rows),
    }
}

fn plan(engine: &Engine, runner: &mut Runner, rerun: &Rerun, start: &Start) -> Result<Watch> {
    let sql = &rerun.definition.sql;
    runner.require_read(sql)?;
    if start.cached_plan.is_none() {
        runner.look_at_files()?;
    }
    let (mut arguments, mut values) =
        (Arguments::new(), Decoder::new(&rerun.definition.parameters));
    let prepared = runner.statements.get(&runner.connection, sql)?;
    parameters::read(&mut values, &prepared.parameter_names, &mut arguments)?;
    let plan = match &start.cached_plan {
        Some(plan) => plan.clone(),
        None => {
            let plan = Arc::new(Plan::new(&runner.connection, sql.text())?);
            engine.streams.cache_plan(sql, &plan, start.epoch);
            plan
        }
    };
    Ok(plan.watch(&runner.connection, &arguments))
}

fn finish(engine: &Engine, rerun: &Rerun, start: &Start, outcome: Result<Rows>) {
    let rows = outcome.as_ref().map_or(0, |rows| rows.row_count() as u64);
    // What mends an error need not be a write to the rows that the query watches.
    if outcome.is_err() {
        engine.streams.watch(rerun.id, None);
    }
    let Some(ending) = engine.streams.finish(rerun.id, start, outcome) else {
        return;
    };
    engine.queue_reruns(ending.again);
    if let Some(time) = ending.retry_at {
        engine.board.with(|queues| queues.retry_streams_by(time));
    }
    if !ending.tracers.is_empty() {
        let span = Span {
            id: trace::next_id(),
            cause: start.cause,
            queued: start.at - rerun.queued_at,
        };
        for client in &ending.tracers {
            span.report(
                client,
                rerun.definition.sql.text(),
                start.at.elapsed(),
                rows,
            );
        }
    }
    for delivery in ending.deliveries {
        delivery.perform(engine);
    }
}

#[derive(Default)]
struct Ending {
    deliveries: Vec<Delivery>,
    tracers: Vec<Arc<Client>>,
    again: Option<Rerun>,
    retry_at: Option<Instant>,
}

impl Streams {
    /// `None` if nobody listens any more.
    fn start(&self, rerun: &Rerun) -> Option<Start> {
        let state = &mut *self.state.lock();
        let query = state.queries.get_mut(&rerun.id)?;
        let needs_plan = !std::mem::replace(&mut query.is_planned, true);
        query.stage = Stage::Running;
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
            at: Instant::now(),
            planning: Duration::ZERO,
        })
    }

    fn cache_plan(&self, sql: &Arc<Sql>, plan: &Arc<Plan>, epoch: u64) {
        let mut state = self.state.lock();
        if epoch == self.schema_epoch() {
            state.plans.insert(sql.clone(), plan.clone());
        }
    }

    /// With `None`, the query runs, and is planned anew, after every commit.
    fn watch(&self, id: u64, watch: Option<Watch>) {
        let state = &mut *self.state.lock();
        if let Some(query) = state.queries.get_mut(&id) {
            query.is_planned &= watch.is_some();
            state
                .index
                .insert(id, watch.unwrap_or_else(Watch::everything));
        }
    }

    /// Undoes `start`, for a run that goes back into a queue.
    fn postpone(&self, rerun: &Rerun, start: &Start) {
        if let Some(query) = self.state.lock().queries.get_mut(&rerun.id) {
            query.stage = Stage::Queued;
            query.is_planned &= !start.needs_plan;
            query.cause = if start.cause == 0 {
                query.cause
            } else {
                start.cause
            };
        }
    }

    fn finish(&self, id: u64, start: &Start, outcome: Result<Rows>) -> Option<Ending> {
        let is_same = |latest: &&Latest| match (&latest.outcome, &outcome) {
            (Ok(previous), Ok(rows)) => previous.0.is_same(&rows.0),
            (previous, outcome) => previous.as_ref().err() == outcome.as_ref().err(),
        };
        let since_run = start
            .previous
            .as_ref()
            .filter(is_same)
            .map_or(start.number, |l| l.since_run);
        let (now, mut ending) = (Instant::now(), Ending::default());
        let state = &mut *self.state.lock();
        state.statistics.runs += 1;
        let query = state.queries.get_mut(&id)?;
        query.cost = Some((now - start.at).saturating_sub(start.planning));
        if outcome.as_ref().is_err_and(Error::may_pass) {
            state.failing.insert(id);
            ending.retry_at = Some(now + FIRST_RETRY * (1 << state.retries.min(MAX_DOUBLINGS)));
        } else if state.failing.remove(&id) && state.failing.is_empty() {
            state.retries = 0;
        }
        query.latest = Some(Latest {
            outcome,
            since_run,
            until_run: start.number,
        });
        if std::mem::replace(&mut query.stage, Stage::Idle) == Stage::Dirty {
            ending.again = query.invalidate(id, 0);
        }
        for key in &query.listeners {
            let Some(listener) = state.listeners.get_mut(key) else {
                continue;
            };
            let client = &listener.client;
            if client.wants_traces()
                && !ending
                    .tracers
                    .iter()
                    .any(|known| Arc::ptr_eq(known, client))
            {
                ending.tracers.push(client.clone());
            }
            ending
                .deliveries
                .extend(listener.next_delivery(*key, query));
        }
        Some(ending)
    }
}
