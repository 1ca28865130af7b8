//! Timings of statements, for clients that listen to `traces`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::client::Client;
use super::job::Origin;
use crate::wire::bytes::Encode;
use crate::wire::reply::{Data, Kind, Reply};

/// One run of a statement.
#[derive(Clone, Copy)]
pub struct Span {
    /// 0 if nobody traces it.
    pub id: u64,
    /// The id of the write that made a live query run, or 0.
    pub cause: u64,
    pub queued: Duration,
}

impl Span {
    pub fn start(origin: &Origin, started: Instant) -> Self {
        let id = if origin.client.wants_traces() {
            next_id()
        } else {
            0
        };
        Self {
            id,
            cause: 0,
            queued: origin.queued_for(started),
        }
    }

    #[inline]
    pub fn report(&self, client: &Arc<Client>, sql: &str, running: Duration, rows: u64) {
        if let Some(trace) = self.end(client, sql, running, rows) {
            trace.send();
        }
    }

    #[inline]
    pub fn end(
        &self,
        client: &Arc<Client>,
        sql: &str,
        running: Duration,
        rows: u64,
    ) -> Option<Trace> {
        if self.id == 0 {
            return None;
        }
        let mut data = Vec::new();
        data.put_u64(self.queued.as_micros() as u64);
        data.put_u64(running.as_micros() as u64);
        data.put_u64(rows);
        data.put_bytes(sql.as_bytes());
        let reply = Reply {
            first: self.id as i64,
            second: (self.cause != 0).then_some(self.cause as i64),
            ..Reply::new(Kind::Trace, Data::from(data))
        };
        Some(Trace(client.clone(), reply))
    }
}

/// A span that has ended, and its client.
pub struct Trace(Arc<Client>, Reply<'static>);

impl Trace {
    pub fn send(self) {
        self.0.mailbox.send(0, self.1);
    }
}

/// Unique in the process, so that traces of several handles can be joined.
pub fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
