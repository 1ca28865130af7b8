//! Statements that stay open between chunks.

use super::{BlobCursor, Prepared, Runner, Served, Spool};
use crate::client::{Call, Responder, Span};
use crate::platform::clock;
use crate::sqlite::{Error, Result};
use crate::wire::parameters;

/// The open cursors of a connection, each with the id of the request that opened it.
#[derive(Default)]
pub struct Cursors(Vec<(u32, Cursor)>);

pub enum Cursor {
    Rows(Box<RowCursor>),
    Blob(BlobCursor),
    /// Its statement has already run, on the writer.
    Replay(Box<Spool>),
}

pub struct RowCursor {
    call: Call,
    /// The cursor has a statement of its own, so that the same SQL can run beside it.
    prepared: Prepared,
    rows_per_chunk: u64,
}

impl Cursors {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of them is still reading the database.
    pub fn are_reading(&self) -> bool {
        (self.0.iter()).any(|(_, cursor)| !matches!(cursor, Cursor::Replay(_)))
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn add(&mut self, id: u32, cursor: Cursor) {
        self.0.push((id, cursor));
    }

    pub fn close(&mut self, id: u32) {
        self.0.retain(|(known, _)| *known != id);
    }

    /// Runs the cursor that `responder` has just opened to its end. Its first chunk is in the output.
    pub fn spool(&mut self, runner: &mut Runner, responder: &Responder) -> Result<Spool> {
        let mut spool = Spool::new()?;
        loop {
            spool.push(runner.output.bytes())?;
            runner.output.clear();
            if self.is_empty() {
                return Ok(spool);
            }
            self.advance(runner, responder, responder.id)?;
        }
    }

    /// Encodes the next chunk. The cursor closes at its end, and on an error.
    pub fn advance(
        &mut self,
        runner: &mut Runner,
        responder: &Responder,
        id: u32,
    ) -> Result<Served> {
        let found = self.0.iter_mut().find(|(known, _)| *known == id);
        let outcome = match found.map(|(_, cursor)| cursor) {
            Some(Cursor::Rows(rows)) => rows.advance(runner, responder),
            Some(Cursor::Blob(blob)) => blob.advance(&mut runner.output).map(Served::chunk),
            Some(Cursor::Replay(spool)) => spool.pop(&mut runner.output).map(Served::chunk),
            None => Err(Error::state("The cursor ended with its transaction.")),
        };
        if !outcome.as_ref().is_ok_and(|served| served.has_more) {
            self.close(id);
        }
        outcome
    }
}

impl RowCursor {
    pub fn open(runner: &Runner, call: &Call, rows_per_chunk: u32) -> Result<Box<Self>> {
        runner.require_read(&call.sql)?;
        let stand_in = runner.take_over_pragma(call.sql.text())?;
        let sql = stand_in.as_ref().unwrap_or(&call.sql).text();
        let mut prepared = Prepared::new(&runner.connection, sql)?;
        let arguments = prepared.arguments(&call.parameters)?;
        let form = prepared.taking(&runner.connection, call.sql.text(), &arguments)?;
        form.statement.bind_copies(parameters::values(&arguments))?;
        Ok(Box::new(Self {
            call: call.clone(),
            prepared: prepared.into_taken(),
            rows_per_chunk: rows_per_chunk.into(),
        }))
    }

    fn advance(&mut self, runner: &mut Runner, responder: &Responder) -> Result<Served> {
        let (call, prepared, limit) = (&self.call, &mut self.prepared, self.rows_per_chunk);
        let span = Span::start(responder, call.sql.text(), clock::now()).caused_by(runner.cause);
        let outcome = (runner.output).rows(&mut prepared.statement, &mut prepared.layout, limit);
        let outcome = outcome.map_err(|error| {
            let arguments = prepared.arguments(&call.parameters).unwrap_or_default();
            runner.explain(error, &call.sql, &arguments)
        });
        let running = span.finish(outcome.as_ref().copied());
        let has_more = outcome? == limit;
        Ok(Served { running, has_more })
    }
}
