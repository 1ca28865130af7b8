//! Group commit: single writes that are already waiting share one transaction.
//!
//! Nobody may be able to tell. So nothing is answered before the commit, and
//! whenever a statement might have ended otherwise alone, the group is rolled
//! back and that statement runs again, alone.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Writer;
use super::joined::Joining;
use crate::engine::Engine;
use crate::engine::job::{Call, Job, Origin, Write};
use crate::engine::spin::{Waiter, spin_until};
use crate::engine::trace::Trace;
use crate::sqlite::{Error, Limits, sys};
use crate::wire::reply::Reply;

/// A group takes no more statements after this.
const OPEN_FOR: Duration = Duration::from_millis(5);
/// A statement that still runs after this is keeping the others' replies waiting.
const GIVE_UP_AFTER: Duration = Duration::from_millis(50);

/// How long to wait for the next part of a burst.
const NEXT_PART: Duration = Duration::from_micros(100);

type Jobs = VecDeque<Job<Write>>;

#[derive(Clone, Copy)]
pub(super) enum Plan {
    /// Inserts that are alike run as one statement.
    Joining,
    /// Up to so many jobs run, each as a statement of its own.
    UpTo(usize),
}

/// Stopping a statement rolls back its whole transaction, so one that can be
/// cancelled runs alone.
pub(super) fn sociable_call(Job { origin, work }: &Job<Write>) -> Option<&Call> {
    let Write::Execute(call) = work else {
        return None;
    };
    let options = origin.client.options();
    let is_sociable = call
        .sql
        .traits()
        .is_ok_and(|traits| traits.kind.changes_rows())
        && origin.session == 0
        && !origin.is_cancellable()
        && options.may_group_commits
        && !options.is_read_only
        && !origin.client.gone.is_raised();
    is_sociable.then_some(call)
}

impl Writer {
    pub(super) fn can_group(&self, jobs: &Jobs) -> bool {
        jobs.len() > 1
            && jobs.iter().take(2).all(|job| sociable_call(job).is_some())
            && !self.follows_pragma
            // A commit to several files can fail after some, and a replay would repeat those.
            && !self.runner.connection.has_attachments()
    }

    pub(super) fn run_group(&mut self, engine: &Engine, jobs: &mut Jobs, plan: Plan) {
        let alone = match self.try_group(engine, jobs, plan) {
            Ok(()) => 0,
            Err(Setback::Joined) => return self.run_group(engine, jobs, Plan::UpTo(usize::MAX)),
            // Those before the misfit can still share a commit.
            Err(Setback::Misfit(before @ 2..)) => {
                match self.try_group(engine, jobs, Plan::UpTo(before)) {
                    Ok(()) => 1,
                    Err(_) => before + 1,
                }
            }
            Err(Setback::Misfit(before)) => before + 1,
            Err(Setback::Commit(members)) => members,
        };
        for job in jobs.drain(..alone) {
            self.run_alone(engine, job);
        }
    }

    /// Commits and answers the first jobs, or leaves everything as it was.
    fn try_group(&mut self, engine: &Engine, jobs: &mut Jobs, plan: Plan) -> Result<(), Setback> {
        self.hand_over_reruns(engine);
        self.prepare_to_record(engine);
        let counters = self.runner.connection.counters();
        self.group_traces = Some(Vec::new());
        let outcome = self.run_members(engine, jobs, plan);
        let traces = self.group_traces.take().into_iter().flatten();
        if outcome.is_ok() {
            traces.for_each(Trace::send);
        } else {
            self.roll_back();
            self.runner.connection.set_counters(counters);
        }
        self.settle(engine);
        let replies = outcome?;
        let woke_streams = self.has_queued_reruns;
        let members = jobs.drain(..replies.len()).map(|job| job.origin);
        let replies = replies.into_iter().map(|reply| Reply {
            woke_streams,
            ..reply
        });
        Origin::answer_all(members.zip(replies).collect());
        Ok(())
    }

    fn run_members(
        &mut self,
        engine: &Engine,
        jobs: &mut Jobs,
        plan: Plan,
    ) -> Result<Vec<Reply<'static>>, Setback> {
        let opened = Instant::now();
        // No patience for other processes: each job has its own, for when it runs alone.
        self.runner.watchdog.arm(Limits {
            deadline: Some(opened + GIVE_UP_AFTER),
            longest_wait: Some(Duration::ZERO),
            ..Limits::default()
        });
        self.begin().map_err(|_| Setback::Misfit(0))?;
        let (limit, mut next_to_join) = match plan {
            Plan::Joining => (usize::MAX, 0),
            Plan::UpTo(limit) => (limit, usize::MAX),
        };
        let (mut replies, mut spent) = (Vec::with_capacity(jobs.len().max(128)), Duration::ZERO);
        while replies.len() < limit && spent < OPEN_FOR {
            let done = replies.len();
            if done == jobs.len() {
                if !await_more(engine, jobs, opened + OPEN_FOR) {
                    break;
                }
                spent = opened.elapsed();
            }
            if done >= next_to_join {
                match self.join(jobs, &mut replies, opened + spent) {
                    Joining::Done => {
                        spent = opened.elapsed();
                        continue;
                    }
                    Joining::Declined(count) => next_to_join = done + count,
                    Joining::Failed => return Err(Setback::Joined),
                }
            }
            let Some(call) = sociable_call(&jobs[done]) else {
                break;
            };
            let reply = self
                .run_member(engine, &jobs[done].origin, call, opened + spent)
                .ok_or(Setback::Misfit(done))?;
            // Each starts where the last ended, which saves reading the clock.
            spent += reply.running;
            replies.push(reply);
        }
        if replies.is_empty() {
            return Err(Setback::Misfit(0));
        }
        self.commit().map_err(|_| Setback::Commit(replies.len()))?;
        Ok(replies)
    }

    /// `None` if it might have ended otherwise alone.
    fn run_member(
        &mut self,
        engine: &Engine,
        origin: &Origin,
        call: &Call,
        started: Instant,
    ) -> Option<Reply<'static>> {
        let outcome = self.execute(engine, origin, call, started);
        let own = self.hooks.observer().own_work;
        let has_changed_rows = own.has_changed_rows || own.has_had_help;
        let may_have_buffered = own.has_had_help
            || outcome
                .as_ref()
                .is_ok_and(|reply| reply.first > 0 && !own.has_changed_rows);
        let connection = &self.runner.connection;
        let is_as_alone = match &outcome {
            // Alone, it would have failed at its commit.
            Ok(_) => !connection.has_deferred_violations(),
            // What is left of a failed statement's changes can depend on the transaction.
            Err(error) => !has_changed_rows && is_own_fault(error) && connection.in_transaction(),
        };
        if !is_as_alone || may_have_buffered && self.flush_virtual_tables().is_err() {
            return None;
        }
        Some(outcome.unwrap_or_else(|error| Reply {
            running: started.elapsed(),
            ..Reply::failed(&error)
        }))
    }
}

/// Takes on the writes that have arrived meanwhile; false if there are none. A
/// long burst comes in parts, so that its first run while its last are encoded.
fn await_more(engine: &Engine, jobs: &mut Jobs, until: Instant) -> bool {
    let Some(client) = jobs.back().map(|job| job.origin.client.clone()) else {
        return false;
    };
    let burst = || client.burst.0.load(Ordering::Acquire);
    loop {
        let part = burst();
        match engine.board.with(|queues| queues.extend_run(jobs)) {
            Some(0) if part != 0 => spin_until(Waiter::Worker, NEXT_PART, || burst() != part),
            added => return added.is_some_and(|count| count > 0),
        }
        // A burst may go on with reads alone, and the write lock is held meanwhile.
        if burst() == part || Instant::now() >= until {
            return false;
        }
    }
}

/// Why a group was rolled back.
enum Setback {
    /// Joined inserts failed, and which of them is to blame is unknown.
    Joined,
    /// The job at this position has to run alone.
    Misfit(usize),
    /// The commit of this many jobs failed.
    Commit(usize),
}

/// Whether the statement is to blame, rather than its company or the machine.
fn is_own_fault(error: &Error) -> bool {
    error.kind == crate::sqlite::ErrorKind::Argument
        || [
            sys::SQLITE_CONSTRAINT,
            sys::SQLITE_ERROR,
            sys::SQLITE_MISMATCH,
        ]
        .contains(&error.code())
}
