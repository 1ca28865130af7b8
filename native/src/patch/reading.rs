//! Runs a query's rewritten statements, all on one snapshot.

use std::sync::Arc;

use crate::exec::Runner;
use crate::sql::Sql;
use crate::sqlite::{CommitNumber, Error, Result, Row, Value};
use crate::wire::parameters::{self, Argument, Arguments};

pub struct Reading<'a> {
    pub runner: &'a mut Runner,
    /// The app's.
    pub arguments: &'a [Argument<'a>],
    pub schema_version: i64,
    /// The last commit that it shows, unless the file has no WAL.
    pub commit: Option<CommitNumber>,
}

/// A statement that stands on its first row holds the snapshot. Unlike BEGIN, it
/// leaves no trace on a borrowed writer, and ends by itself in a panic.
pub fn in_snapshot<T>(
    runner: &mut Runner,
    arguments: &[Argument<'_>],
    read: impl FnOnce(&mut Reading<'_>) -> Result<T>,
) -> Result<T> {
    let mut anchor = match runner.anchor.take() {
        Some(anchor) => anchor,
        None => runner.connection.prepare("PRAGMA main.schema_version")?,
    };
    let mut run = anchor.run();
    let version = run.next_row()?.and_then(|row| row.get(0).integer());
    let outcome = read(&mut Reading {
        commit: runner.connection.commit_number(),
        schema_version: version.ok_or_else(Error::out_of_memory)?,
        runner,
        arguments,
    });
    drop(run);
    runner.anchor = Some(anchor);
    outcome
}

impl<'a> Reading<'a> {
    /// `extra` are the values of the parameters that follow the app's.
    pub fn each_row<'b>(
        &mut self,
        sql: &Arc<Sql>,
        extra: impl IntoIterator<Item = Value<'b>>,
        mut take: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()>
    where
        'a: 'b,
    {
        let runner = &mut *self.runner;
        let prepared = runner.statements.get(&runner.connection, sql)?;
        let all = self
            .arguments
            .iter()
            .copied()
            .chain(extra.into_iter().map(Argument::Value));
        let arguments: Arguments<'b> = all.take(prepared.parameter_names.names.len()).collect();
        let mut run = prepared
            .taking(&runner.connection, sql.text(), &arguments)?
            .statement
            .run();
        run.bind(0, parameters::values(&arguments))?;
        while let Some(row) = run.next_row()? {
            take(&row)?;
        }
        Ok(())
    }
}
