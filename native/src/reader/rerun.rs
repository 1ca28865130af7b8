//! One run of a live query.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use super::evaluation::Evaluation;
use super::{LoneRead, Unfinished};
use crate::client::internal_error;
use crate::context::Context;
use crate::exec::Runner;
use crate::live::{Plan, Region};
use crate::platform::clock;
use crate::sql::Sql;
use crate::sqlite::{Error, Limits, Result, Stop, noting_clock};
use crate::subscriptions::{Rerun, Start, Ticker, Way};
use crate::wire::reply::TraceFields;
use crate::wire::segments::Segments;

/// Runs a query and tells its listeners. `prepare` readies the connection, and
/// says whether it can run this SQL. Returns the rerun if not, or if it passed
/// `time_limit`.
pub fn run(
    context: &Context,
    runner: &mut Runner,
    rerun: Rerun,
    time_limit: Option<Duration>,
    prepare: impl FnOnce(&mut Runner, &Sql) -> Result<bool>,
) -> Option<Unfinished> {
    let mut start = context.subscriptions.start(&rerun)?;
    let signals = [Some(start.stop.clone()), None];
    runner.watchdog.arm(Limits {
        signals,
        deadline: time_limit.map(|limit| start.at + limit),
        busy_timeout: rerun.busy_timeout,
        ..Limits::default()
    });
    // Only now, since a schema change from here on makes the query dirty.
    let attempt = || match prepare(runner, &rerun.definition.sql)? {
        true => execute(context, runner, &rerun, &mut start).map(Some),
        false => Ok(None),
    };
    let outcome = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
        finish(context, &rerun, &mut start, Err(internal_error()));
        resume_unwind(panic)
    });
    let is_late = outcome.is_err() && runner.watchdog.stopped() == Some(Stop::Deadline);
    let Some(outcome) = outcome.transpose().filter(|_| !is_late) else {
        context.subscriptions.postpone(&rerun, &mut start);
        if !is_late {
            return Some(Unfinished::NeedsWriter(LoneRead::Rerun(rerun)));
        }
        let cost = Some(clock::since(start.at));
        return Some(Unfinished::NeedsReader(LoneRead::Rerun(Rerun {
            cost,
            ..rerun
        })));
    };
    finish(context, &rerun, &mut start, outcome);
    runner.output.clear();
    None
}

/// Ends a run that could not get a connection.
pub fn fail(context: &Context, rerun: &Rerun, error: Error) {
    if let Some(mut start) = context.subscriptions.start(rerun) {
        finish(context, rerun, &mut start, Err(error));
    }
}

fn execute(
    context: &Context,
    runner: &mut Runner,
    rerun: &Rerun,
    start: &mut Start,
) -> Result<Segments> {
    if start.needs_plan {
        start.upkeep.reset(&rerun.definition.sql);
        let watch = plan(context, runner, rerun, start)?;
        context.subscriptions.watch(rerun.id, Some(watch));
        start.planning = clock::since(start.at);
    }
    let mut evaluation = Evaluation {
        context,
        runner,
        rerun,
        start,
    };
    let (outcome, has_read_clock) = noting_clock(|| evaluation.result());
    start.has_read_clock = has_read_clock;
    // A patch would leave the other rows as of an earlier time.
    if has_read_clock && start.upkeep.kept.take().is_some() {
        start.upkeep.note_failure();
    }
    outcome
}

fn plan(context: &Context, runner: &mut Runner, rerun: &Rerun, start: &Start) -> Result<Region> {
    let sql = &rerun.definition.sql;
    runner.require_read(sql)?;
    if start.cached_plan.is_none() {
        runner.look_at_files()?;
    }
    let arguments = runner.arguments(sql, &rerun.definition.parameters)?;
    let plan = match &start.cached_plan {
        Some(plan) => plan.clone(),
        None => {
            let plan = Arc::new(Plan::new(&runner.connection, sql.text())?);
            runner.require_unstopped()?;
            context.subscriptions.cache_plan(sql, &plan, start.epoch);
            plan
        }
    };
    let watch = plan.region(&runner.connection, &arguments);
    runner.require_unstopped().map(|()| watch)
}

fn finish(context: &Context, rerun: &Rerun, start: &mut Start, outcome: Result<Segments>) {
    let rows = outcome.as_ref().map_or(0, |it| it.row_count() as u64);
    // What mends an error need not be a write to the rows that the query watches.
    let error = outcome.as_ref().err().cloned();
    if error.is_some() {
        start.upkeep.kept = None;
        context.subscriptions.watch(rerun.id, None);
    }
    let trace = TraceFields {
        id: 0,
        cause: start.cause,
        queued: start.at - rerun.queued_at,
        running: Duration::ZERO,
        rows,
        is_patch: start.way == Way::Patch,
        sql: rerun.definition.sql.text(),
        error: error.as_ref(),
    };
    let Some(ending) = context
        .subscriptions
        .finish(rerun.id, start, outcome, trace)
    else {
        return;
    };
    context
        .scheduling
        .queue_reruns(ending.again.into_iter().collect());
    context.set_alarms(Ticker::Query(rerun.id), ending.waits);
    for delivery in ending.deliveries {
        delivery.perform(&context.subscriptions);
    }
}
