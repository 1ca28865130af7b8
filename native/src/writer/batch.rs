//! One statement, run for many sets of parameters.

use super::Writer;
use crate::client::{Call, Responder, Span};
use crate::context::Context;
use crate::exec::Form;
use crate::platform::clock;
use crate::sql::kind::Kind;
use crate::sqlite::{Error, Result, sys};
use crate::tuning::{BATCH_ROWS, MIN_BYTES_FOR_MULTI_ROW};
use crate::wire::bytes::Decoder;
use crate::wire::parameters::{self, Arguments, Signature};
use crate::wire::reply::{Data, Reply, Written};

impl Writer {
    /// A whole batch gets a transaction or savepoint; a slice is in one already. A failure
    /// undoes all of that, so no set has to be able to undo itself.
    pub(super) fn run_batch(
        &mut self,
        context: &Context,
        responder: &Responder,
        call: &Call,
        is_whole: bool,
    ) -> Result<Reply<'static>> {
        let span = Span::start(responder, call.sql.text(), clock::now());
        self.hooks.observer().begin_statement(span.as_cause());
        let outcome = if is_whole {
            self.atomically(|writer| writer.run_sets(context, call, false))
        } else {
            self.run_sets(context, call, false)
                .inspect_err(|error| self.fail_slice(error))
        };
        let running = span.finish(outcome.as_ref().map(|&affected| affected as u64));
        let (affected, rowid, rows) = (outcome?, None, Data::NONE);
        Ok(Reply::written(Written {
            affected,
            rowid,
            rows,
        })
        .after(running))
    }

    /// For a session in a transaction. The sets before one that fails stay, as after a loop.
    pub(super) fn run_session_batch(
        &mut self,
        context: &Context,
        responder: &Responder,
        call: &Call,
    ) -> Result<Reply<'static>> {
        match self.run_batch(context, responder, call, true) {
            Err(error)
                if error.parameter_set.is_some() && self.runner.connection.in_transaction() =>
            {
                self.run_sets(context, call, true).map(|_| Reply::done())
            }
            outcome => outcome,
        }
    }

    /// Runs `work` in a transaction, or in a savepoint if one is open.
    pub(super) fn atomically<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if !self.runner.connection.in_transaction() {
            self.begin()?;
            let result = work(self).inspect_err(|_| self.roll_back())?;
            return self.commit().map(|()| result);
        }
        self.savepoint()?;
        match work(self) {
            Ok(result) => self.release().map(|()| result),
            Err(error) if self.runner.connection.in_transaction() => {
                self.undo_savepoint().and(Err(error))
            }
            Err(error) => Err(error),
        }
    }

    /// If `is_loop`, each set is a statement of its own, which a failure undoes alone.
    fn run_sets(&mut self, context: &Context, call: &Call, is_loop: bool) -> Result<i64> {
        let kind = call.sql.traits()?.kind;
        if matches!(kind, Kind::Pragma(_)) {
            // Preparing one applies it, so it needs a set, and that has to be empty.
            if call.parameters.is_empty() {
                return Ok(0);
            }
            Signature::default().read(&call.parameters, &mut Arguments::new())?;
        }
        self.observe(context, call.sql.text(), kind, |writer| {
            writer.bind_and_run(call, kind, is_loop)
        })
    }

    fn bind_and_run(&mut self, call: &Call, kind: Kind, is_loop: bool) -> Result<i64> {
        let mut sets = Sets {
            rest: Decoder::new(&call.parameters),
            arguments: Arguments::new(),
            started: 0,
            is_loop,
        };
        let outcome = self.insert_many_at_once(call, &mut sets);
        let outcome = outcome.and_then(|many| Ok(many + self.run_one_by_one(call, &mut sets)?));
        let outcome = outcome.map(|affected| if kind.changes_rows() { affected } else { 0 });
        outcome.map_err(|error| {
            let is_blamed = sets.started > 0 && is_about_values(&error);
            let mut error = self.runner.explain(error, &call.sql, &sets.arguments);
            error.parameter_set = is_blamed.then_some(sets.started);
            error
        })
    }

    /// Inserts sets in groups, as far as that gives what a loop would. It stops
    /// before the first group that is short or has a fault, and leaves that to the loop.
    fn insert_many_at_once(&mut self, call: &Call, sets: &mut Sets<'_>) -> Result<i64> {
        if sets.is_loop || call.parameters.len() < MIN_BYTES_FOR_MULTI_ROW {
            return Ok(0);
        }
        let runner = &mut self.runner;
        // Another process may have added a trigger.
        runner.look_at_files()?;
        let Some(form) = Form::of(runner, &call.sql, BATCH_ROWS)? else {
            return Ok(0);
        };
        let mut inserted = 0;
        loop {
            let mut rest = sets.rest;
            let rows_before = self.hooks.observer().statement.own_rows;
            let outcome = form.insert(runner, &mut sets.arguments, |signature, arguments| {
                !rest.is_empty() && parameters::read(&mut rest, signature, arguments).is_ok()
            });
            if outcome.is_err() {
                // Rows go in in order, and the hook sees each once it has passed
                // its checks. So the set at fault is the first that it has not seen.
                let passed = self.hooks.observer().statement.own_rows - rows_before;
                for _ in 0..BATCH_ROWS.min(passed as usize + 1) {
                    sets.advance(&form.signature)?;
                }
            }
            if !outcome? {
                return Ok(inserted);
            }
            sets.started += BATCH_ROWS as u32;
            inserted += BATCH_ROWS as i64;
            sets.rest = rest;
        }
    }

    fn run_one_by_one(&mut self, call: &Call, sets: &mut Sets<'_>) -> Result<i64> {
        let (connection, mut affected) = (&self.runner.connection, 0);
        let prepared = self.runner.statements.get(connection, &call.sql)?;
        while !sets.rest.is_empty() {
            sets.advance(&prepared.parameter_names)?;
            let form = prepared.taking(connection, call.sql.text(), &sets.arguments)?;
            let mut run = form.statement.run();
            run.bind(0, parameters::values(&sets.arguments))?;
            if sets.is_loop {
                run.finish()?;
            } else {
                run.finish_without_undo()?;
            }
            affected += connection.counters().changes;
        }
        Ok(affected)
    }
}

/// The sets that are left, and the latest that was read.
struct Sets<'a> {
    rest: Decoder<'a>,
    arguments: Arguments<'a>,
    /// The number of that one, counted from 1.
    started: u32,
    is_loop: bool,
}

impl Sets<'_> {
    #[inline]
    fn advance(&mut self, signature: &Signature) -> Result<()> {
        self.started += 1;
        parameters::read(&mut self.rest, signature, &mut self.arguments)
    }
}

/// Whether a set can be at fault, and not the SQL, the file or the machine.
fn is_about_values(error: &Error) -> bool {
    error.sql.is_none() && (error.is_statements_fault() || error.code() == sys::SQLITE_TOOBIG)
}
