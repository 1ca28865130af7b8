//! Group commit: single writes that are already waiting share one transaction.
//!
//! Nobody may be able to tell. So nothing is answered before the commit, and
//! whenever a statement might have ended otherwise alone, the group is rolled
//! back and its statements run again, one by one.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::Writer;
use crate::engine::Engine;
use crate::engine::job::{Job, Origin, Write};
use crate::sqlite::{Error, Limits, sys};
use crate::wire::reply::Reply;

/// A group takes no more statements after this.
const OPEN_FOR: Duration = Duration::from_millis(5);
/// A statement that still runs after this is keeping the others' replies waiting.
const GIVE_UP_AFTER: Duration = Duration::from_millis(50);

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
        self.hand_over_reruns(engine);
        self.prepare_to_record(engine);
        let counters = self.runner.connection.counters();
        let mut replies = Vec::with_capacity(jobs.len());
        let is_committed = self.try_group(engine, jobs, &mut replies);
        if !is_committed {
            self.roll_back();
            self.runner.connection.set_counters(counters);
        }
        self.settle(engine);
        let members = jobs.drain(..replies.len().max(1));
        if !is_committed {
            return members.for_each(|job| self.run_alone(engine, job));
        }
        self.catch_up_on_checkpoints(engine);
        let woke_streams = self.has_queued_reruns;
        let answers = members.zip(replies).map(|(job, reply)| {
            (
                job.origin,
                Reply {
                    woke_streams,
                    ..reply
                },
            )
        });
        Origin::answer_all(answers.collect());
    }

    /// Leaves a reply for each job that it tried, and says whether they stand.
    fn try_group(
        &mut self,
        engine: &Engine,
        jobs: &VecDeque<Job<Write>>,
        replies: &mut Vec<Reply<'static>>,
    ) -> bool {
        let started = Instant::now();
        // No patience for other processes: each job has its own, for when it runs alone.
        self.runner.watchdog.arm(Limits {
            deadline: Some(started + GIVE_UP_AFTER),
            ..Limits::default()
        });
        if self.begin().is_err() {
            return false;
        }
        let mut spent = Duration::ZERO;
        for job in jobs.iter().take_while(|job| is_sociable(job)) {
            let Write::Execute(call) = &job.work else {
                break;
            };
            let rows_before = self.hooks.observer().rows;
            let outcome = self.execute(engine, &job.origin, call);
            let has_changed_rows = self.hooks.observer().rows != rows_before;
            let is_as_alone = match &outcome {
                // Alone, it would have failed at its commit.
                Ok(_) => !self.runner.connection.has_deferred_violations(),
                // What is left of a failed statement's changes can depend on the transaction.
                Err(error) => {
                    !has_changed_rows
                        && is_own_fault(error)
                        && self.runner.connection.in_transaction()
                }
            };
            let reply = outcome.unwrap_or_else(|error| Reply::failed(&error));
            spent += reply.running;
            replies.push(reply);
            if !is_as_alone {
                return false;
            }
            if spent >= OPEN_FOR {
                break;
            }
        }
        !replies.is_empty() && self.commit().is_ok()
    }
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
