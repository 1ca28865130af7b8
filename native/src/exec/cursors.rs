//! Statements that stay open between chunks.

use super::{BlobCursor, BlobRead, Prepared, Runner, Served, Spool};
use crate::client::{Call, Responder, Span};
use crate::platform::clock;
use crate::sqlite::{Error, Result};
use crate::wire::parameters::{self, Arguments};

#[derive(Default)]
pub struct Cursors {
    open: Vec<Cursor>,
    blobs: Vec<(u32, BlobCursor)>,
    /// A cursor whose statement has already run, on the writer.
    replay: Option<(u32, Box<Spool>)>,
}

struct Cursor {
    id: u32,
    call: Call,
    /// The cursor has a statement of its own, so that the same SQL can run beside it.
    prepared: Prepared,
    rows_per_chunk: u64,
}

impl Cursors {
    pub fn is_empty(&self) -> bool {
        !self.are_reading() && self.replay.is_none()
    }

    /// Whether one of them is still reading the database.
    pub fn are_reading(&self) -> bool {
        !self.open.is_empty() || !self.blobs.is_empty()
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn close(&mut self, id: u32) {
        self.open.retain(|cursor| cursor.id != id);
        self.blobs.retain(|(known, _)| *known != id);
        self.replay.take_if(|(replayed, _)| *replayed == id);
    }

    pub fn adopt(&mut self, id: u32, spool: Option<Box<Spool>>) {
        self.replay = spool.map(|spool| (id, spool));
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

    pub fn open(
        &mut self,
        runner: &Runner,
        id: u32,
        call: &Call,
        rows_per_chunk: u32,
    ) -> Result<()> {
        runner.require_read(&call.sql)?;
        let stand_in = runner.take_over_pragma(call.sql.text())?;
        let sql = stand_in.as_ref().unwrap_or(&call.sql).text();
        let mut prepared = Prepared::new(&runner.connection, sql)?;
        let arguments = read_arguments(call, &prepared)?;
        let form = prepared.taking(&runner.connection, call.sql.text(), &arguments)?;
        form.statement.bind_copies(parameters::values(&arguments))?;
        self.open.push(Cursor {
            id,
            call: call.clone(),
            prepared: prepared.into_taken(),
            rows_per_chunk: rows_per_chunk.into(),
        });
        Ok(())
    }

    pub fn open_blob(&mut self, runner: &Runner, id: u32, read: &BlobRead) -> Result<()> {
        let cursor = BlobCursor::open(&runner.connection, read);
        self.blobs
            .push((id, cursor.map_err(|error| runner.unless_stopped(error))?));
        Ok(())
    }

    /// Encodes the next chunk. The cursor closes at its end, and on an error.
    pub fn advance(
        &mut self,
        runner: &mut Runner,
        responder: &Responder,
        id: u32,
    ) -> Result<Served> {
        if let Some((_, mut spool)) = self.replay.take_if(|(replayed, _)| *replayed == id) {
            let has_more = spool.pop(&mut runner.output)?;
            self.adopt(id, has_more.then_some(spool));
            return Ok(Served {
                has_more,
                ..Served::default()
            });
        }
        if let Some(at) = self.blobs.iter().position(|(known, _)| *known == id) {
            let (_, mut blob) = self.blobs.swap_remove(at);
            let has_more = blob.advance(&mut runner.output)?;
            self.blobs.extend(has_more.then_some((id, blob)));
            return Ok(Served {
                has_more,
                ..Served::default()
            });
        }
        let cursor = self.open.iter_mut().find(|cursor| cursor.id == id);
        let Cursor {
            call,
            prepared,
            rows_per_chunk,
            ..
        } = cursor.ok_or_else(|| Error::state("The cursor ended with its transaction."))?;
        let span = Span::start(responder, call.sql.text(), clock::now()).caused_by(runner.cause);
        let outcome = runner.output.rows(
            &mut prepared.statement,
            &mut prepared.layout,
            *rows_per_chunk,
        );
        let outcome = outcome.map_err(|error| {
            let arguments = read_arguments(call, prepared).unwrap_or_default();
            runner.explain(error, &call.sql, &arguments)
        });
        let running = span.finish(outcome.as_ref().copied());
        let outcome = outcome.map(|count| Served {
            running,
            has_more: count == *rows_per_chunk,
        });
        if !outcome.as_ref().is_ok_and(|served| served.has_more) {
            self.close(id);
        }
        outcome
    }
}

fn read_arguments<'a>(call: &'a Call, prepared: &Prepared) -> Result<Arguments<'a>> {
    let mut arguments = Arguments::new();
    let signature = &prepared.parameter_names;
    signature.read(&call.parameters, &mut arguments)?;
    Ok(arguments)
}
