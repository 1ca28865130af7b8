//! Times statements, and tells the clients that listen to `traces`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::{Client, Responder};
use crate::platform::clock::{self, Instant};
use crate::protocol::constants::FEED_ID;
use crate::sqlite::Error;
use crate::wire::reply::{Reply, TraceFields};

/// A statement that is running.
pub struct Span<'a> {
    /// The id is `None` if nobody traces the statement.
    id: Option<u64>,
    cause: u64,
    is_patch: bool,
    responder: &'a Responder,
    sql: &'a str,
    started: Instant,
}

impl<'a> Span<'a> {
    #[inline]
    pub fn start(responder: &'a Responder, sql: &'a str, started: Instant) -> Self {
        let id = responder.client.wants_traces().then(next_trace_id);
        Self {
            id,
            cause: 0,
            is_patch: false,
            responder,
            sql,
            started,
        }
    }

    /// Names the write that made the statement run.
    #[inline]
    pub fn caused_by(self, cause: u64) -> Self {
        Self { cause, ..self }
    }

    /// Says whether the statement's result came from a patch.
    pub fn patched(self, is_patch: bool) -> Self {
        Self { is_patch, ..self }
    }

    /// Gives a write an id even if it is not traced, since another client may trace what it causes.
    #[inline]
    pub fn as_cause(&self) -> u64 {
        self.id.unwrap_or_else(next_trace_id)
    }

    /// Sends the trace, if anyone wants it, and says how long the statement ran.
    #[inline]
    pub fn finish(self, rows: Result<u64, &Error>) -> Duration {
        let (running, trace) = self.end(rows);
        trace.into_iter().for_each(Trace::send);
        running
    }

    /// Like [`Self::finish`], but leaves the trace unsent, for a run that may yet be repeated.
    #[inline]
    pub fn end(self, rows: Result<u64, &Error>) -> (Duration, Option<Trace>) {
        let running = clock::since(self.started);
        let fields = |id| TraceFields {
            id,
            cause: self.cause,
            queued: self.responder.queued_for(self.started),
            running,
            rows: rows.unwrap_or(0),
            is_patch: self.is_patch,
            error: rows.err(),
            sql: self.sql,
        };
        let trace = |id| Trace::new(&self.responder.client, fields(id));
        (running, self.id.map(trace))
    }
}

/// A run that has ended, and the client that is to hear of it.
pub struct Trace(Arc<Client>, Reply<'static>);

impl Trace {
    pub fn new(client: &Arc<Client>, fields: TraceFields<'_>) -> Self {
        Self(client.clone(), Reply::trace(fields))
    }

    pub fn send(self) {
        self.0.mailbox.send(FEED_ID, self.1);
    }
}

/// An id is unique in the process, so that traces of several handles can be joined.
pub fn next_trace_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
