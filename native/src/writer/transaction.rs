//! A client's transaction, which holds the writer between its jobs.
//!
//! It is open from BEGIN until its client commits, rolls back or is gone. If SQLite
//! rolls it back sooner it has *failed*: it still holds the writer, and refuses all
//! but its end, so that its remaining statements do not commit one by one. It also fails
//! with a slice of a batch, but then rolling back the batch's savepoint mends it.

use std::sync::Arc;

use super::Writer;
use crate::client::{Client, Responder, ScopeId, Span};
use crate::context::Context;
use crate::platform::clock;
use crate::sqlite::{Connection, Counters, Error, ErrorKind, Limits, Result, Statement};
use crate::wire::reply::Reply;
use crate::wire::request::Control;

pub struct Transaction {
    pub client: Arc<Client>,
    key: ScopeId,
    /// Why it has failed, if it has.
    failure: Option<Error>,
    /// How many savepoints its client has open.
    depth: usize,
    must_restore_foreign_keys: bool,
}

pub struct Controls {
    begin: Statement,
    commit: Statement,
    rollback: Statement,
    savepoint: Statement,
    release: Statement,
    rollback_savepoint: Statement,
}

impl Controls {
    pub fn new(connection: &Connection) -> Result<Self> {
        Ok(Self {
            begin: connection.prepare("BEGIN IMMEDIATE")?,
            commit: connection.prepare("COMMIT")?,
            rollback: connection.prepare("ROLLBACK")?,
            savepoint: connection.prepare("SAVEPOINT \"livelite nested\"")?,
            release: connection.prepare("RELEASE \"livelite nested\"")?,
            rollback_savepoint: connection.prepare("ROLLBACK TO \"livelite nested\"")?,
        })
    }
}

impl Writer {
    pub(super) fn admit_to_transaction(
        &self,
        responder: &Responder,
        even_if_failed: bool,
    ) -> Result<()> {
        let transaction = self
            .transaction
            .as_ref()
            .filter(|open| open.key == responder.scope_id());
        let transaction = transaction.ok_or_else(|| Error::state("The transaction has ended."))?;
        let failure = transaction.failure.as_ref().filter(|_| !even_if_failed);
        failure.cloned().map_or(Ok(()), Err)
    }

    pub(super) fn control(
        &mut self,
        responder: &Responder,
        control: Control,
    ) -> Result<Reply<'static>> {
        let started = clock::now();
        let (sql, outcome) = match control {
            Control::Begin => ("BEGIN IMMEDIATE", self.begin_scope(responder, false)),
            Control::BeginMigration => ("BEGIN IMMEDIATE", self.begin_scope(responder, true)),
            Control::Commit => ("COMMIT", self.end_scope(true)),
            Control::Rollback => ("ROLLBACK", self.end_scope(false)),
            Control::Savepoint => ("SAVEPOINT", self.nest()),
            Control::Release => ("RELEASE", self.unnest(true)),
            Control::RollbackSavepoint => ("ROLLBACK TO", self.unnest(false)),
        };
        let running = Span::start(responder, sql, started).finish(outcome.as_ref().map(|()| 0));
        outcome.map(|()| Reply::done().after(running))
    }

    fn begin_scope(&mut self, responder: &Responder, is_migration: bool) -> Result<()> {
        // The setting cannot change inside a transaction.
        let must_restore_foreign_keys = is_migration && self.runner.connection.has_foreign_keys();
        self.transaction = Some(Transaction {
            client: responder.client.clone(),
            key: responder.scope_id(),
            failure: None,
            depth: 0,
            must_restore_foreign_keys,
        });
        let keys_off = is_migration.then(|| self.set_foreign_keys(false));
        let begun = keys_off.transpose().and_then(|_| self.begin());
        begun.or_else(|error| self.end_scope(false).and(Err(error)))
    }

    /// Has a session hold the writer for as long as SQLite has a transaction open. That
    /// never counts as failed: the session goes on without it, as a connection would.
    pub(super) fn follow_autocommit(&mut self, client: &Arc<Client>) {
        if !self.runner.connection.in_transaction() {
            self.transaction = None;
            return;
        }
        // A deferred transaction takes its locks later, which undoes this.
        self.runner.connection.spill_statement_journals();
        self.transaction.get_or_insert_with(|| Transaction {
            client: client.clone(),
            // No request has this id.
            key: (client.id(), 0),
            failure: None,
            depth: 0,
            must_restore_foreign_keys: false,
        });
    }

    fn end_scope(&mut self, should_commit: bool) -> Result<()> {
        self.cursors.clear();
        let Some(transaction) = self.transaction.take() else {
            return Ok(());
        };
        let outcome = match transaction.failure {
            Some(failure) if should_commit => Err(failure),
            None if should_commit => self.commit(),
            _ => Ok(()),
        };
        self.roll_back();
        if transaction.must_restore_foreign_keys {
            return outcome.and(self.set_foreign_keys(true));
        }
        outcome
    }

    fn nest(&mut self) -> Result<()> {
        // The client does not wait for this reply, so what it sends next must not run.
        self.savepoint()
            .inspect_err(|error| self.fail_transaction(error))?;
        self.transaction.iter_mut().for_each(|open| open.depth += 1);
        Ok(())
    }

    pub(super) fn savepoint(&mut self) -> Result<()> {
        self.controls.savepoint.execute()?;
        self.hooks
            .observer()
            .follow_savepoints(&self.runner.connection);
        Ok(())
    }

    fn unnest(&mut self, should_keep: bool) -> Result<()> {
        (self.transaction.iter_mut()).for_each(|open| open.depth = open.depth.saturating_sub(1));
        if should_keep {
            return self.release();
        }
        self.undo_savepoint()?;
        (self.transaction.iter_mut()).for_each(|open| open.failure = None);
        Ok(())
    }

    /// Leaves a savepoint. If that fails, the whole transaction does.
    pub(super) fn release(&mut self) -> Result<()> {
        self.runner.watchdog.shield().raise();
        self.controls
            .release
            .execute()
            .inspect_err(|error| self.fail_transaction(error))?;
        self.hooks
            .observer()
            .follow_savepoints(&self.runner.connection);
        Ok(())
    }

    pub(super) fn undo_savepoint(&mut self) -> Result<()> {
        self.runner.watchdog.shield().raise();
        self.controls
            .rollback_savepoint
            .execute()
            .inspect_err(|error| self.fail_transaction(error))?;
        self.hooks
            .observer()
            .roll_back_to_savepoint(&self.runner.connection);
        self.release()
    }

    pub(super) fn begin(&mut self) -> Result<()> {
        self.controls
            .begin
            .execute()
            .inspect_err(|_| self.roll_back())?;
        self.runner.connection.spill_statement_journals();
        Ok(())
    }

    /// Commits, or else rolls back: a deferred foreign key would leave it open.
    pub(super) fn commit(&mut self) -> Result<()> {
        self.runner.watchdog.shield().raise();
        self.keeping_changes(|controls| controls.commit.execute())
            .inspect_err(|_| self.roll_back())
    }

    /// Has full-text tables write out what they buffer, as a commit would.
    /// Otherwise they do so during a later statement, which can tell.
    pub(super) fn flush_virtual_tables(&mut self) -> Result<()> {
        self.keeping_changes(|controls| {
            controls
                .savepoint
                .execute()
                .and_then(|()| controls.release.execute())
        })
    }

    /// What virtual tables write during `step` must not show in `changes()`.
    fn keeping_changes(&mut self, step: impl FnOnce(&mut Controls) -> Result<()>) -> Result<()> {
        let connection = &self.runner.connection;
        let changes = connection.counters().changes;
        step(&mut self.controls)?;
        connection.set_counters(Counters {
            changes,
            ..connection.counters()
        });
        Ok(())
    }

    /// Does nothing if SQLite has rolled back by itself.
    pub(super) fn roll_back(&mut self) {
        self.runner.watchdog.shield().raise();
        if self.runner.connection.in_transaction() {
            let outcome = self.controls.rollback.execute();
            // The panic closes the connection, which is the last way to roll back.
            assert!(
                !self.runner.connection.in_transaction(),
                "cannot roll back: {outcome:?}"
            );
        }
    }

    /// Fails the rest of the open transaction with `error`.
    pub(super) fn fail_transaction(&mut self, error: &Error) {
        self.cursors.clear();
        self.roll_back();
        self.refuse_until_undone(error);
    }

    /// Undoes a batch at once, since a cursor from before it may read on, and must not
    /// see half a set. The slices that follow fail, until the client rolls back too.
    pub(super) fn fail_slice(&mut self, error: &Error) {
        let is_nested = (self.transaction.iter()).any(|open| open.depth > 0);
        self.runner.watchdog.shield().raise();
        if is_nested && self.controls.rollback_savepoint.execute().is_ok() {
            self.refuse_until_undone(error);
        } else {
            self.fail_transaction(error);
        }
    }

    /// Has all that follows fail with `error`, until a rollback.
    fn refuse_until_undone(&mut self, error: &Error) {
        if let Some(transaction) = &mut self.transaction {
            let failure = transaction.failure.get_or_insert_with(|| error.clone());
            // A later batch would take it for one of its own.
            failure.parameter_set = None;
        }
    }

    /// Sees what a write's error means for its transaction.
    pub(super) fn note_failure(&mut self, responder: &Responder, error: Error) -> Error {
        let error = self.runner.unless_stopped(error);
        // An interrupt that comes just as a statement ends leaves its changes in place.
        let is_over =
            error.kind == ErrorKind::Cancelled || !self.runner.connection.in_transaction();
        if responder.scope != 0 && is_over {
            self.fail_transaction(&error);
        }
        error
    }

    /// Ends the transaction of a client that is gone.
    pub(super) fn abandon(&mut self, context: &Context) {
        let outcome = self.with_write(context, Limits::default(), |it| it.end_scope(false));
        assert!(
            outcome.is_ok(),
            "cannot turn foreign keys back on: {outcome:?}"
        );
    }

    pub(super) fn set_foreign_keys(&self, is_on: bool) -> Result<()> {
        self.runner
            .connection
            .execute(&format!("PRAGMA foreign_keys = {is_on}"))
    }
}
