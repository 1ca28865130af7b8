//! One statement, run for many sets of parameters.

use std::sync::Arc;
use std::time::Instant;

use super::Writer;
use crate::engine::Engine;
use crate::engine::job::{Call, Origin};
use crate::engine::sql::Sql;
use crate::engine::sql::kind::Kind;
use crate::engine::sql::rewrite::PlainInsert;
use crate::engine::statements::{Prepared, bindable, has_lists};
use crate::engine::trace::Span;
use crate::sqlite::{Connection, Counters, Result};
use crate::wire::bytes::Decoder;
use crate::wire::parameters::{self, Arguments};
use crate::wire::reply::Reply;

/// Rows in one multi-row INSERT. More gain little.
const ROWS_AT_ONCE: usize = 32;
/// Wider statements gain nothing, and would pass SQLite's limit on parameters.
const MAX_WIDTH: usize = 64;
/// Less than this does not repay preparing a second statement.
const MIN_BYTES_FOR_MULTI_ROW: usize = 4 << 10;

impl Writer {
    /// A whole batch gets a transaction or savepoint; a slice is in one already.
    pub(super) fn run_batch(
        &mut self,
        engine: &Engine,
        origin: &Origin,
        call: &Call,
        is_whole: bool,
    ) -> Result<Reply<'static>> {
        let started = Instant::now();
        let span = Span::start(origin, started);
        self.hooks.observer().set_cause(span.id);
        let outcome = match (is_whole, origin.session) {
            (false, _) => self.run_sets(engine, call),
            (true, 0) => self.run_in_own_transaction(engine, call),
            (true, _) => self.run_in_savepoint(engine, call),
        };
        let running = started.elapsed();
        span.report(
            &origin.client,
            call.sql.text(),
            running,
            *outcome.as_ref().unwrap_or(&0) as u64,
        );
        Ok(Reply {
            first: outcome?,
            running,
            ..Reply::done()
        })
    }

    fn run_in_own_transaction(&mut self, engine: &Engine, call: &Call) -> Result<i64> {
        self.begin()?;
        let affected = self
            .run_sets(engine, call)
            .inspect_err(|_| self.roll_back())?;
        self.commit().map(|()| affected)
    }

    fn run_in_savepoint(&mut self, engine: &Engine, call: &Call) -> Result<i64> {
        let mark = self.savepoint()?;
        match self.run_sets(engine, call) {
            Ok(affected) => self.release().map(|()| affected),
            Err(error) if self.runner.connection.in_transaction() => {
                self.undo_savepoint(mark).and(Err(error))
            }
            Err(error) => Err(error),
        }
    }

    fn run_sets(&mut self, engine: &Engine, call: &Call) -> Result<i64> {
        let kind = call.sql.traits()?.kind;
        if matches!(kind, Kind::Pragma(_)) {
            // Preparing one applies it, so it needs a set, and that has to be empty.
            if call.parameters.is_empty() {
                return Ok(0);
            }
            parameters::read(
                &mut Decoder::new(&call.parameters),
                &[],
                &mut Arguments::new(),
            )?;
        }
        self.observe(engine, call.sql.text(), kind, |writer| {
            writer.bind_and_run(call, kind)
        })
    }

    fn bind_and_run(&mut self, call: &Call, kind: Kind) -> Result<i64> {
        let mut sets = Sets {
            rest: Decoder::new(&call.parameters),
            arguments: Arguments::new(),
        };
        let outcome = self
            .insert_many_at_once(call, &mut sets)
            .and_then(|inserted| {
                let prepared = self
                    .runner
                    .statements
                    .get(&self.runner.connection, &call.sql)?;
                let affected = run_one_by_one(&self.runner.connection, prepared, call, &mut sets)?;
                Ok(if kind.changes_rows() {
                    inserted + affected
                } else {
                    0
                })
            });
        outcome.map_err(|error| self.runner.explain(error, &call.sql, &sets.arguments))
    }

    /// Inserts sets in groups, as far as that gives what a loop would. It stops
    /// before the first group that is short or has a fault, and leaves that to the loop.
    fn insert_many_at_once(&mut self, call: &Call, sets: &mut Sets<'_>) -> Result<i64> {
        if call.parameters.len() < MIN_BYTES_FOR_MULTI_ROW {
            return Ok(0);
        }
        let runner = &mut self.runner;
        let names = runner
            .statements
            .get(&runner.connection, &call.sql)?
            .parameter_names
            .clone();
        let Some(sql) = self
            .multi_row
            .form_of(&runner.connection, &call.sql, names.len())?
        else {
            return Ok(0);
        };
        let mut run = runner
            .statements
            .get(&runner.connection, &sql)?
            .statement
            .run();
        let mut inserted = 0;
        'groups: loop {
            let mut rest = sets.rest;
            for row in 0..ROWS_AT_ONCE {
                let is_read = !rest.is_empty()
                    && parameters::read(&mut rest, &names, &mut sets.arguments).is_ok();
                if !is_read || has_lists(&sets.arguments) {
                    break 'groups;
                }
                for (column, argument) in sets.arguments.iter().enumerate() {
                    run.bind(row * names.len() + column, bindable(*argument))?;
                }
            }
            // Rows go in in order, so an error is the one that the loop would meet first.
            run.finish()?;
            inserted += ROWS_AT_ONCE as i64;
            sets.rest = rest;
            runner.connection.set_counters(Counters {
                changes: 1,
                ..runner.connection.counters()
            });
        }
        Ok(inserted)
    }
}

/// The sets that are left, and the latest that was read.
struct Sets<'a> {
    rest: Decoder<'a>,
    arguments: Arguments<'a>,
}

fn run_one_by_one(
    connection: &Connection,
    prepared: &mut Prepared,
    call: &Call,
    sets: &mut Sets<'_>,
) -> Result<i64> {
    let mut affected = 0;
    while !sets.rest.is_empty() {
        parameters::read(
            &mut sets.rest,
            &prepared.parameter_names,
            &mut sets.arguments,
        )?;
        let mut run = prepared
            .taking(connection, call.sql.text(), &sets.arguments)?
            .statement
            .run();
        for (index, argument) in sets.arguments.iter().enumerate() {
            run.bind(index, bindable(*argument))?;
        }
        run.finish()?;
        affected += connection.counters().changes;
    }
    Ok(affected)
}

/// The multi-row form of the latest batch's statement, if it has one.
#[derive(Default)]
pub struct MultiRow {
    /// The statement, and the schema's version when it was judged.
    judged: Option<(Arc<Sql>, u64)>,
    form: Option<Arc<Sql>>,
}

impl MultiRow {
    fn form_of(
        &mut self,
        connection: &Connection,
        sql: &Arc<Sql>,
        width: usize,
    ) -> Result<Option<Arc<Sql>>> {
        // Another process may have added a trigger.
        connection.look_at_files()?;
        let current = Some((sql.clone(), connection.versions().schema));
        if self.judged != current {
            let insert = PlainInsert::parse(sql.text(), width).filter(|_| width <= MAX_WIDTH);
            self.form = match insert {
                Some(insert) if is_plain_table(connection, &insert.table)? => {
                    Some(Arc::new(Sql::new(&insert.with_rows(ROWS_AT_ONCE))))
                }
                _ => None,
            };
            self.judged = current;
        }
        Ok(self.form.clone())
    }
}

/// Whether nothing about the table can tell where one statement ends and the
/// next begins: triggers, foreign keys, conflict clauses, and defaults or checks
/// that read the time or a counter all can.
fn is_plain_table(connection: &Connection, table: &str) -> Result<bool> {
    const TELLING: [&str; 12] = [
        "VIRTUAL",
        "REFERENCES",
        "CONFLICT",
        "CURRENT_TIME",
        "CURRENT_DATE",
        "CURRENT_TIMESTAMP",
        "'now'",
        "changes",
        "total_changes",
        "last_insert_rowid",
        "\"now\"",
        "unixepoch",
    ];
    let is_about_table = "tbl_name = ?1 COLLATE NOCASE AND type <> 'index'";
    let mut sql =
        format!("SELECT sql, type = 'table' FROM main.sqlite_schema WHERE {is_about_table}");
    if connection.has_temp_schema() {
        sql += &format!(" UNION ALL SELECT sql, 0 FROM temp.sqlite_schema WHERE {is_about_table}");
    }
    let objects = connection.query(&sql, &[table.into()], |row| {
        let definition = row.get(0).lossy_text();
        row.get(1).integer() == Some(1)
            && !crate::engine::sql::tokens::tokens(&definition).any(|token| token.is_any(&TELLING))
    })?;
    Ok(objects == [true])
}
