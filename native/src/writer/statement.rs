//! One statement on the writer.

use std::time::Duration;

use super::Writer;
use crate::client::{Call, Responder, Span, Trace};
use crate::context::Context;
use crate::platform::clock::Instant;
use crate::sql::kind::{Kind, Pragma, TableName, defined_tables};
use crate::sql::old_schema::reparses_schema;
use crate::sql::tokens::tokens;
use crate::sqlite::catalog::quote;
use crate::sqlite::{Error, Result};
use crate::wire::reply::{Data, Written};
use crate::wire::request::Format;

impl Writer {
    /// Runs one `execute` from `started`, and times it. The reply must wait until the commit.
    pub(super) fn execute(
        &mut self,
        context: &Context,
        responder: &Responder,
        call: &Call,
        started: Instant,
    ) -> Result<(Written, Duration)> {
        let kind = call.sql.traits()?.kind;
        let span = Span::start(responder, call.sql.text(), started);
        self.hooks.observer().begin_statement(span.as_cause());
        let outcome = self.observe(context, call.sql.text(), kind, |writer| {
            writer.runner.run(&call.sql, &call.parameters, Format::Rows)
        });
        if let Err(error) = &outcome {
            self.note_failed_statement(call.sql.text(), kind, error);
        }
        let counters = self.runner.connection.counters();
        let affected = if kind.changes_rows() && outcome.is_ok() {
            counters.changes
        } else {
            0
        };
        let rows = outcome.as_ref().map(|&rows| rows.max(affected as u64));
        let (running, trace) = span.end(rows);
        match &mut self.group_traces {
            Some(traces) => traces.extend(trace),
            None => trace.into_iter().for_each(Trace::send),
        }
        outcome?;

        // SQLite keeps its last rowid when nothing is inserted, so the hook has to tell.
        // Only a virtual table takes rows without showing them to the hook.
        let own = self.hooks.observer().statement;
        let is_virtual_insert = kind == Kind::Insert && affected > 0 && own.own_rows == 0;
        let rowid = own
            .last_rowid
            .or(is_virtual_insert.then_some(counters.last_insert_rowid));
        let has_rows = !self.runner.output.bytes().is_empty();
        // Moved, not copied: the write has happened, so nothing may fail now.
        let rows = if has_rows {
            self.runner.output.take().into()
        } else {
            Data::NONE
        };
        self.runner.output.clear();
        let rowid = rowid.filter(|_| kind == Kind::Insert);
        Ok((
            Written {
                affected,
                rowid,
                rows,
            },
            running,
        ))
    }

    /// Runs a statement, and notes those of its effects that fire no hook.
    #[inline]
    pub(super) fn observe<T>(
        &mut self,
        context: &Context,
        sql: &str,
        kind: Kind,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if kind.changes_rows() {
            self.follows_pragma = false;
            return run(self);
        }
        let mentions = |words: &[&str]| tokens(sql).any(|token| token.names_any(words));
        let mut tables = if kind == Kind::Other {
            defined_tables(sql)
        } else {
            Vec::new()
        };
        if context.subscriptions.has_table_listeners() {
            tables
                .iter_mut()
                .for_each(|table| self.spell_as_declared(table));
        }
        if matches!(kind, Kind::Pragma(_)) {
            self.checkpoints.call_off_early();
        }
        if kind == Kind::Attachment {
            // DETACH is the way out for a file that has moved, and would leave its WAL.
            let _ = self.require_unmoved();
        }
        let before = self.runner.connection.versions();
        let mut shift = 0;
        let outcome = self.keeping_locale(context, sql, kind, |writer| {
            let outcome = writer.accepting_old_schema(reparses_schema(sql), |writer| {
                writer.minding_lost_columns(context, sql, |writer| writer.helping_drop(sql, run))
            });
            // Before the check of the locale, whose reads may meet another process's commit.
            shift = (writer.runner.connection.versions().foreign).wrapping_sub(before.foreign);
            outcome
        });
        let after = self.runner.connection.versions();
        if outcome.is_ok() && after.schema != before.schema {
            // SQLite keeps one on an attached table even when a new table hides that.
            self.runner.statements.clear();
            self.has_new_statistics |=
                self.runner.connection.has_statistics() || mentions(&["sqlite_stat1"]);
            for (schema, table) in &tables {
                self.hooks
                    .observer()
                    .changes
                    .touch(schema.as_deref().unwrap_or("main"), table);
            }
        }
        match kind {
            Kind::Analysis => self.has_new_statistics |= outcome.is_ok(),
            Kind::Attachment if outcome.is_ok() => {
                self.needs_replanning = true;
                // The file's own count comes or goes with it, and stands for no commit.
                self.versions.foreign = self.versions.foreign.wrapping_add(shift);
                self.note_attachments(context)?;
            }
            Kind::Pragma(Pragma::WritesFile) if mentions(&["journal_mode"]) => {
                self.stamp_attachments_anew(context)
            }
            Kind::Pragma(Pragma::WritesFile) => self.has_new_statistics |= mentions(&["optimize"]),
            Kind::Pragma(Pragma::ChangesSetting) => {
                self.note_setting(context, sql, outcome.is_ok())?
            }
            _ => {}
        }
        outcome
    }

    /// Has the capture drop what the failure of one statement has undone.
    pub(super) fn note_failed_statement(&self, sql: &str, kind: Kind, error: &Error) {
        if kind.changes_rows() {
            let is_delete = tokens(sql).next().is_some_and(|verb| verb.is("DELETE"));
            (self.hooks.observer()).fail_statement(&self.runner.connection, error, is_delete);
        }
    }

    /// Runs a statement that begins or ends a transaction or savepoint, and has the capture follow.
    pub(super) fn run_step(&self, sql: &str) -> Result<()> {
        let connection = &self.runner.connection;
        let outcome = connection.prepare(sql).and_then(|mut it| it.execute());
        let mut capture = self.hooks.observer();
        capture.follow_savepoints(connection);
        if outcome.is_ok() && tokens(sql).next().is_some_and(|verb| verb.is("ROLLBACK")) {
            capture.roll_back_to_savepoint(connection);
        }
        outcome
    }

    /// Finds the table that SQLite will take a name to mean, if it exists.
    fn spell_as_declared(&self, (schema, name): &mut TableName) {
        let connection = &self.runner.connection;
        let mut schemas = connection.schema_names();
        schemas.swap(0, 1);
        schemas.retain(|known| match schema {
            Some(schema) => known.eq_ignore_ascii_case(schema),
            None => known != "temp" || connection.has_temp_schema(),
        });
        for known in schemas {
            let sql = format!(
                "SELECT name FROM {}.sqlite_schema WHERE type = 'table' AND name = ? COLLATE NOCASE",
                quote(&known)
            );
            let found = connection.query(&sql, &[name.as_str().into()], |row| {
                row.get(0).lossy_text().into_owned()
            });
            if let Some(declared) = found.unwrap_or_default().pop() {
                (*schema, *name) = (Some(known), declared);
                return;
            }
        }
    }
}
