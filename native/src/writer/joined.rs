//! Which jobs can be members of a commit group, and how those that run one INSERT join into one statement.

use std::sync::Arc;

use super::transaction::WriteConnection;
use crate::client::{Call, Job, next_trace_id};
use crate::exec::{InsertForm, Jobs, Work, Write};
use crate::platform::clock::{self, Instant};
use crate::sql::kind::Kind;
use crate::tuning::JOINED_ROWS;
use crate::wire::parameters::Arguments;
use crate::wire::reply::{Data, Reply};

pub enum Joining {
    /// They have run, and have their replies.
    Done,
    /// So many have to run one by one before it is worth another look.
    Declined(usize),
    /// The group has to be rolled back.
    Failed,
}

/// Tries to run the next jobs that have no reply yet as one statement.
pub fn join(
    db: &mut WriteConnection,
    jobs: &Jobs,
    replies: &mut Vec<Reply<'static>>,
    started: Instant,
) -> Joining {
    let next = jobs.range(replies.len()..);
    let mut calls = next.take(JOINED_ROWS).map_while(joinable_call);
    let Some(first) = calls.clone().next() else {
        return Joining::Declined(1);
    };
    let is_alike = |call: &&Call| Arc::ptr_eq(&call.sql, &first.sql);
    let alike = calls.clone().take_while(is_alike).count();
    if alike < JOINED_ROWS {
        return Joining::Declined(alike);
    }
    let form = match InsertForm::of(&mut db.runner, &first.sql, JOINED_ROWS) {
        Ok(Some(form)) => form,
        Ok(None) => return Joining::Declined(JOINED_ROWS),
        Err(_) => return Joining::Failed,
    };
    {
        let mut capture = db.capture();
        capture.begin_statement(next_trace_id());
        capture.new_rowids = Some(Vec::with_capacity(JOINED_ROWS));
    }
    let arguments = &mut Arguments::new();
    let outcome = form.insert(&mut db.runner, arguments, |signature, arguments| {
        (calls.next()).is_some_and(|call| signature.read(&call.parameters, arguments).is_ok())
    });
    // A table WITHOUT ROWID gives none.
    let rowids = db.capture().new_rowids.take().unwrap_or_default();
    match outcome {
        Ok(false) => Joining::Declined(JOINED_ROWS),
        Ok(true) if form.has_run_plainly(&mut db.runner) => {
            let running = clock::since(started) / JOINED_ROWS as u32;
            replies.extend(
                (0..JOINED_ROWS).map(|row| {
                    Reply::written(1, rowids.get(row).copied(), Data::NONE).after(running)
                }),
            );
            Joining::Done
        }
        _ => Joining::Failed,
    }
}

/// Stopping a statement rolls back its whole transaction, so one that can be
/// cancelled runs alone.
pub fn groupable_call(Job { responder, work }: &Job<Work>) -> Option<&Call> {
    let Work::Write(Write::Execute(call)) = work else {
        return None;
    };
    let options = responder.client.options();
    let is_groupable = call.kind().is_some_and(Kind::changes_rows)
        && responder.scope == 0
        && !responder.is_cancellable()
        && options.may_group_commits
        && !options.is_read_only
        && !responder.client.gone.is_raised();
    is_groupable.then_some(call)
}

/// A traced call runs by itself, so that its trace and those it causes are its own.
fn joinable_call(job: &Job<Work>) -> Option<&Call> {
    let call = groupable_call(job)?;
    (call.kind() == Some(Kind::Insert) && !job.responder.client.wants_traces()).then_some(call)
}
