//! Group commit: single writes that are already waiting share one transaction.
//!
//! Nobody may be able to tell. So nothing is answered before the commit, and
//! whenever a statement might have ended otherwise alone, the group is rolled
//! back and that statement runs again, alone.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Writer;
use crate::engine::Engine;
use crate::engine::job::{Job, Origin, Write};
use crate::engine::spin::spin_until;
use crate::sqlite::{Error, Limits, sys};
use crate::wire::reply::Reply;

/// A group takes no more statements after this.
const OPEN_FOR: Duration = Duration::from_millis(5);
/// A statement that still runs after this is keeping the others' replies waiting.
const GIVE_UP_AFTER: Duration = Duration::from_millis(50);

/// How long to wait for the next part of a burst.
const NEXT_PART: Duration = Duration::from_micros(100);

/// Stopping a statement rolls back its whole transaction, so one that can be
/// cancelled runs alone.
fn is_sociable(Job { origin, work }: &Job<Write>) -> bool {
    let options = origin.client.options();
    matches!(work, Write::Execute(call) if call.sql.traits().is_ok_and(|traits| traits.kind.changes_rows()))
        && origin.session == 0
        && !origin.is_cancellable()
        && options.may_group_commits
        && !options.is_read_only
        && !origin.client.gone.is_raised()
}

impl Writer {
    pub(super) fn can_group(&self, jobs: &VecDeque<Job<Write>>) -> bool {
        jobs.len() > 1
            && jobs.iter().take(2).all(is_sociable)
            && !self.follows_pragma
            // A commit to several files can fail after some, and a replay would repeat those.
            && !self.runner.connection.has_attachments()
    }

    pub(super) fn run_group(&mut self, engine: &Engine, jobs: &mut VecDeque<Job<Write>>) {
        let alone = match self.try_group(engine, jobs, usize::MAX) {
            Ok(()) => 0,
            // Those before the misfit can still share a commit.
            Err(Setback::Misfit(before @ 2..)) => match self.try_group(engine, jobs, before) {
                Ok(()) => 1,
                Err(_) => before + 1,
            },
            Err(Setback::Misfit(before)) => before + 1,
            Err(Setback::Commit(members)) => members,
        };
        for job in jobs.drain(..alone) {
            self.run_alone(engine, job);
        }
    }

    /// Commits and answers up to `limit` jobs, or leaves everything as it was.
    fn try_group(
        &mut self,
        engine: &Engine,
        jobs: &mut VecDeque<Job<Write>>,
        limit: usize,
    ) -> Result<(), Setback> {
        self.hand_over_reruns(engine);
        self.prepare_to_record(engine);
        let counters = self.runner.connection.counters();
        let outcome = self.run_members(engine, jobs, limit);
        if outcome.is_err() {
            self.roll_back();
            self.runner.connection.set_counters(counters);
        }
        self.settle(engine);
        let replies = outcome?;
        self.catch_up_on_checkpoints(engine);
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
        jobs: &mut VecDeque<Job<Write>>,
        limit: usize,
    ) -> Result<Vec<Reply<'static>>, Setback> {
        let opened = Instant::now();
        let deadline = Some(opened + GIVE_UP_AFTER);
        // No patience for other processes: each job has its own, for when it runs alone.
        self.runner.watchdog.arm(Limits {
            deadline,
            ..Limits::default()
        });
        self.begin().map_err(|_| Setback::Misfit(0))?;
        let (mut replies, mut spent) = (Vec::with_capacity(jobs.len().max(128)), Duration::ZERO);
        while replies.len() < limit {
            if replies.len() == jobs.len() {
                if !await_more(engine, jobs, opened + OPEN_FOR) {
                    break;
                }
                spent = opened.elapsed();
            }
            let job = &jobs[replies.len()];
            if !is_sociable(job) {
                break;
            }
            let Write::Execute(call) = &job.work else {
                break;
            };

            let outcome = self.execute(engine, &job.origin, call, opened + spent);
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
                Err(error) => {
                    !has_changed_rows && is_own_fault(error) && connection.in_transaction()
                }
            };
            if !is_as_alone || may_have_buffered && self.flush_virtual_tables().is_err() {
                return Err(Setback::Misfit(replies.len()));
            }
            let reply = outcome.unwrap_or_else(|error| Reply {
                running: opened.elapsed() - spent,
                ..Reply::failed(&error)
            });
            // Each starts where the last ended, which saves reading the clock.
            spent += reply.running;
            replies.push(reply);
            if spent >= OPEN_FOR {
                break;
            }
        }
        if replies.is_empty() {
            return Err(Setback::Misfit(0));
        }
        self.commit().map_err(|_| Setback::Commit(replies.len()))?;
        Ok(replies)
    }
}

/// Takes on the writes that have arrived meanwhile; false if there are none. A
/// long burst comes in parts, so that its first run while its last are encoded.
fn await_more(engine: &Engine, jobs: &mut VecDeque<Job<Write>>, until: Instant) -> bool {
    let Some(client) = jobs.back().map(|job| job.origin.client.clone()) else {
        return false;
    };
    let burst = || client.burst.0.load(Ordering::Acquire);
    loop {
        let part = burst();
        match engine.board.with(|queues| queues.extend_run(jobs)) {
            Some(0) if part != 0 => spin_until(NEXT_PART, || burst() != part),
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
