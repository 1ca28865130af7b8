//! Members of a commit group that run one INSERT, joined into one statement.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::Writer;
use super::group::sociable_call;
use crate::engine::job::{Call, Job, Write};
use crate::engine::multi_row::Form;
use crate::engine::sql::kind::Kind;
use crate::wire::bytes::Decoder;
use crate::wire::parameters::{self, Arguments};
use crate::wire::reply::Reply;

/// As many as Dart sends in one part of a burst.
const ROWS: usize = 16;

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
        jobs: &VecDeque<Job<Write>>,
        replies: &mut Vec<Reply<'static>>,
        started: Instant,
    ) -> Joining {
        let next = jobs.range(replies.len()..);
        let mut calls = next.take(ROWS).map_while(joinable_call);
        let Some(first) = calls.clone().next() else {
            return Joining::Declined(1);
        };
        let is_alike = |call: &&Call| Arc::ptr_eq(&call.sql, &first.sql);
        let alike = calls.clone().take_while(is_alike).count();
        if alike < ROWS {
            return Joining::Declined(alike);
        }
        let form = match Form::of(&mut self.runner, &first.sql, ROWS) {
            Ok(Some(form)) => form,
            Ok(None) => return Joining::Declined(ROWS),
            Err(_) => return Joining::Failed,
        };
        {
            let mut recorder = self.hooks.observer();
            recorder.set_cause(0);
            recorder.new_rowids = Some(Vec::with_capacity(ROWS));
        }
        let outcome = form.insert(
            &mut self.runner,
            &mut Arguments::new(),
            |names, arguments| {
                calls.next().is_some_and(|call| {
                    parameters::read(&mut Decoder::new(&call.parameters), names, arguments).is_ok()
                })
            },
        );
        // None, for a table WITHOUT ROWID.
        let rowids = self.hooks.observer().new_rowids.take().unwrap_or_default();
        match outcome {
            Ok(false) => Joining::Declined(ROWS),
            Ok(true) if form.has_run_plainly(&mut self.runner) => {
                let running = started.elapsed() / ROWS as u32;
                replies.extend((0..ROWS).map(|row| Reply {
                    first: 1,
                    second: rowids.get(row).copied(),
                    running,
                    ..Reply::done()
                }));
                Joining::Done
            }
            _ => Joining::Failed,
        }
    }
}

/// A traced call runs by itself, so that its trace and those it causes are its own.
fn joinable_call(job: &Job<Write>) -> Option<&Call> {
    let call = sociable_call(job)?;
    let is_insert = call
        .sql
        .traits()
        .is_ok_and(|traits| traits.kind == Kind::Insert);
    (is_insert && !job.origin.client.wants_traces()).then_some(call)
}
