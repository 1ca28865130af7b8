//! Group commit: single writes that are already waiting share one transaction.
//!
//! Nobody may be able to tell. So nothing is answered before the commit, and
//! whenever a statement might have ended otherwise alone, the group is rolled
//! back and that statement runs again, alone.

use std::collections::VecDeque;
use std::time::Duration;

use super::Writer;
use super::joined::Joining;
use crate::client::{Call, Job, Responder, Trace};
use crate::context::Context;
use crate::exec::{Work, Write};
use crate::platform::clock::{self, Instant};
use crate::sqlite::Limits;
use crate::tuning::{GROUP_LIMIT, GROUP_OPEN_FOR};
use crate::wire::reply::Reply;

type Jobs = VecDeque<Job<Work>>;

#[derive(Clone, Copy)]
pub(super) enum Grouping {
    /// Inserts that are alike run as one statement.
    Joining,
    /// Up to so many jobs run, each as a statement of its own.
    UpTo(usize),
}

/// Stopping a statement rolls back its whole transaction, so one that can be
/// cancelled runs alone.
pub(super) fn groupable_call(Job { responder, work }: &Job<Work>) -> Option<&Call> {
    let Work::Write(Write::Execute(call)) = work else {
        return None;
    };
    let options = responder.client.options();
    let is_groupable = call
        .sql
        .traits()
        .is_ok_and(|traits| traits.kind.changes_rows())
        && responder.scope == 0
        && !responder.is_cancellable()
        && options.may_group_commits
        && !options.is_read_only
        && !responder.client.gone.is_raised();
    is_groupable.then_some(call)
}

impl Writer {
    pub(super) fn can_group(&self, jobs: &Jobs) -> bool {
        jobs.len() > 1
            && jobs.iter().take(2).all(|job| groupable_call(job).is_some())
            && !self.follows_pragma
            // A commit to several files can fail after some, and a replay would repeat those.
            && !self.runner.connection.has_attachments()
            // An extension's hooks would see one commit for all, and a replay's rows twice.
            && !self.hooks.are_shared()
    }

    pub(super) fn run_group(&mut self, context: &Context, jobs: &mut Jobs, grouping: Grouping) {
        let alone = match self.try_group(context, jobs, grouping) {
            Ok(()) => 0,
            Err(GroupFailure::Joined) => {
                return self.run_group(context, jobs, Grouping::UpTo(usize::MAX));
            }
            // Those before that member can still share a commit.
            Err(GroupFailure::Member(before @ 2..)) => {
                match self.try_group(context, jobs, Grouping::UpTo(before)) {
                    Ok(()) => 1,
                    Err(_) => before + 1,
                }
            }
            Err(GroupFailure::Member(before)) => before + 1,
            Err(GroupFailure::Commit(members)) => members,
        };
        self.run_alone(context, jobs, alone);
    }

    /// Runs the first `count` of `jobs`, which are single writes, each by itself.
    pub(super) fn run_alone(&mut self, context: &Context, jobs: &mut Jobs, count: usize) {
        for Job { responder, work } in jobs.drain(..count) {
            if let Work::Write(work) = work {
                self.run_write(context, Job { responder, work });
            }
        }
    }

    /// Commits and answers the first jobs, or leaves everything as it was.
    fn try_group(
        &mut self,
        context: &Context,
        jobs: &mut Jobs,
        grouping: Grouping,
    ) -> Result<(), GroupFailure> {
        let opened = clock::now();
        // No patience for other processes: each job has its own, for when it runs alone.
        let limits = Limits {
            deadline: Some(opened + GROUP_LIMIT),
            longest_wait: Some(Duration::ZERO),
            ..Limits::default()
        };
        let replies = self.with_write(context, limits, |writer| {
            let counters = writer.runner.connection.counters();
            writer.group_traces = Some(Vec::new());
            let outcome = writer.run_members(context, jobs, grouping, opened);
            writer.group_traces = None;
            if outcome.is_err() {
                writer.roll_back();
                writer.runner.connection.set_counters(counters);
            }
            outcome
        })?;
        let woke_streams = self.has_queued_reruns;
        let members = jobs.drain(..replies.len()).map(|job| job.responder);
        let replies = replies
            .into_iter()
            .map(|reply| reply.waking_streams(woke_streams));
        Responder::answer_all(members.zip(replies).collect());
        Ok(())
    }

    fn run_members(
        &mut self,
        context: &Context,
        jobs: &mut Jobs,
        grouping: Grouping,
        opened: Instant,
    ) -> Result<Vec<Reply<'static>>, GroupFailure> {
        self.begin().map_err(|_| GroupFailure::Member(0))?;
        let (limit, mut next_to_join) = match grouping {
            Grouping::Joining => (usize::MAX, 0),
            Grouping::UpTo(limit) => (limit, usize::MAX),
        };
        let (mut replies, mut spent) = (Vec::with_capacity(jobs.len().max(128)), Duration::ZERO);
        while replies.len() < limit && spent < GROUP_OPEN_FOR {
            let done = replies.len();
            // A long burst comes in parts, so that its first run while its last are encoded.
            // Others' writes must not run with a session's counters and flags.
            if done == jobs.len()
                && (self.session_flags.is_some() || context.scheduling.take_more_writes(jobs) == 0)
            {
                break;
            }
            if done >= next_to_join {
                match self.join(jobs, &mut replies, opened + spent) {
                    Joining::Done => {
                        spent = clock::since(opened);
                        continue;
                    }
                    Joining::Declined(count) => next_to_join = done + count,
                    Joining::Failed => return Err(GroupFailure::Joined),
                }
            }
            let Some(call) = groupable_call(&jobs[done]) else {
                break;
            };
            let (reply, running) = self
                .run_member(context, &jobs[done].responder, call, opened + spent)
                .ok_or(GroupFailure::Member(done))?;
            // Each starts where the last ended, which saves reading the clock.
            spent += running;
            replies.push(reply);
        }
        if replies.is_empty() {
            return Err(GroupFailure::Member(0));
        }
        // Only now is it certain that no member runs again because of another.
        let traces = self.group_traces.take().into_iter().flatten();
        traces.for_each(Trace::send);
        self.commit()
            .map_err(|_| GroupFailure::Commit(replies.len()))?;
        Ok(replies)
    }

    /// `None` if it might have ended otherwise alone.
    fn run_member(
        &mut self,
        context: &Context,
        responder: &Responder,
        call: &Call,
        started: Instant,
    ) -> Option<(Reply<'static>, Duration)> {
        let outcome = self.execute(context, responder, call, started);
        let own = self.hooks.observer().statement;
        let has_changed_rows = own.own_rows > 0 || own.has_had_help;
        let may_have_buffered = own.has_had_help
            || outcome
                .as_ref()
                .is_ok_and(|(written, _)| written.affected > 0 && own.own_rows == 0);
        let connection = &self.runner.connection;
        let is_as_alone = match &outcome {
            // Alone, it would have failed at its commit.
            Ok(_) => !connection.has_deferred_violations(),
            // What is left of a failed statement's changes can depend on the transaction.
            Err(error) => {
                !has_changed_rows && error.is_statements_fault() && connection.in_transaction()
            }
        };
        if !is_as_alone || may_have_buffered && self.flush_virtual_tables().is_err() {
            return None;
        }
        let (reply, running) = match outcome {
            Ok((written, running)) => (Reply::written(written), running),
            Err(error) => (Reply::failed(&error), clock::since(started)),
        };
        Some((reply.after(running), running))
    }
}

/// Why a group was rolled back.
enum GroupFailure {
    /// Joined inserts failed, and which of them is to blame is unknown.
    Joined,
    /// The job at this position has to run alone.
    Member(usize),
    /// The commit of this many jobs failed.
    Commit(usize),
}
