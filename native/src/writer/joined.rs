//! Members of a commit group that run one INSERT, joined into one statement.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Writer;
use super::group::groupable_call;
use crate::client::{Call, Job, next_trace_id};
use crate::exec::{Form, Work};
use crate::platform::clock::{self, Instant};
use crate::sql::kind::Kind;
use crate::tuning::JOINED_ROWS;
use crate::wire::parameters::Arguments;
use crate::wire::reply::{Data, Reply, Written};

pub enum Joining {
    /// They have run, and have their replies.
    Done,
    /// So many have to run one by one before it is worth another look.
    Declined(usize),
    /// The group has to be rolled back.
    Failed,
}

impl Writer {
    /// Tries to run the next jobs that have no reply yet as one statement.
    pub(super) fn join(
        &mut self,
        jobs: &VecDeque<Job<Work>>,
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
        let form = match Form::of(&mut self.runner, &first.sql, JOINED_ROWS) {
            Ok(Some(form)) => form,
            Ok(None) => return Joining::Declined(JOINED_ROWS),
            Err(_) => return Joining::Failed,
        };
        {
            let mut recorder = self.hooks.observer();
            recorder.begin_statement(next_trace_id());
            recorder.new_rowids = Some(Vec::with_capacity(JOINED_ROWS));
        }
        let arguments = &mut Arguments::new();
        let outcome = form.insert(&mut self.runner, arguments, |signature, arguments| {
            (calls.next()).is_some_and(|call| signature.read(&call.parameters, arguments).is_ok())
        });
        // None, for a table WITHOUT ROWID.
        let rowids = self.hooks.observer().new_rowids.take().unwrap_or_default();
        match outcome {
            Ok(false) => Joining::Declined(JOINED_ROWS),
            Ok(true) if form.has_run_plainly(&mut self.runner) => {
                let running = clock::since(started) / JOINED_ROWS as u32;
                replies.extend((0..JOINED_ROWS).map(|row| {
                    let (affected, rowid, rows) = (1, rowids.get(row).copied(), Data::NONE);
                    Reply::written(Written {
                        affected,
                        rowid,
                        rows,
                    })
                    .after(running)
                }));
                Joining::Done
            }
            _ => Joining::Failed,
        }
    }
}

/// A traced call runs by itself, so that its trace and those it causes are its own.
fn joinable_call(job: &Job<Work>) -> Option<&Call> {
    let call = groupable_call(job)?;
    let is_insert = call
        .sql
        .traits()
        .is_ok_and(|traits| traits.kind == Kind::Insert);
    (is_insert && !job.responder.client.wants_traces()).then_some(call)
}
