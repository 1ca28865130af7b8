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
    /// The id is 0 if nobody traces the statement.
    id: u64,
    cause: u64,
    responder: &'a Responder,
    sql: &'a str,
    started: Instant,
}

impl<'a> Span<'a> {
    #[inline]
    pub fn start(responder: &'a Responder, sql: &'a str, started: Instant) -> Self {
        let id = if responder.client.wants_traces() {
            next_trace_id()
        } else {
            0
        };
        Self {
            id,
            cause: 0,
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

    /// Gives a write an id even if it is not traced, since another client may trace what it causes.
    #[inline]
    pub fn as_cause(&self) -> u64 {
        if self.id == 0 {
            next_trace_id()
        } else {
            self.id
        }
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
        let Self {
            id,
            cause,
            responder,
            sql,
            started,
        } = self;
        let running = clock::since(started);
        let trace = (id != 0).then(|| {
            let queued = responder.queued_for(started);
            Trace::new(
                &responder.client,
                TraceFields {
                    id,
                    cause,
                    queued,
                    running,
                    rows: rows.unwrap_or(0),
                    is_patch: false,
                    error: rows.err(),
                    sql,
                },
            )
        });
        (running, trace)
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
