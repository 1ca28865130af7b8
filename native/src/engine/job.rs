//! Requests that wait for a worker.

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::client::Client;
use super::read::Spool;
use super::sql::Sql;
use super::ticket::Ticket;
use super::writer::Writer;
use crate::sqlite::{Error, Key, Limits, Result, sys};
use crate::wire::reply::Reply;
use crate::wire::request::{Control, Format};

/// Part of what a client submitted at once.
#[derive(Clone)]
pub struct Payload {
    pub submission: Arc<Vec<u8>>,
    pub range: Range<usize>,
}

impl Deref for Payload {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.submission[self.range.clone()]
    }
}

#[derive(Clone)]
pub struct Call {
    pub sql: Arc<Sql>,
    pub parameters: Payload,
}

pub enum Read {
    Select(Call, Format),
    OpenCursor {
        call: Call,
        rows_per_chunk: u32,
    },
    /// Opens a cursor over rows that the writer has read.
    Replay(Cell<Option<Box<Spool>>>),
    NextChunk {
        cursor: u32,
    },
    CloseCursor {
        cursor: u32,
    },
    BeginSnapshot,
    EndSnapshot,
}

pub enum Write {
    Execute(Call),
    Batch {
        call: Call,
        is_whole: bool,
    },
    Script(Payload),
    Control(Control),
    /// A read inside a transaction, or one that only the writer can answer.
    Read(Read),
    Refresh,
    Checkpoint,
    Rekey(Option<Key>),
    /// Replaces a read-only writer.
    Adopt(Box<Writer>),
}

pub struct Job<Work> {
    pub origin: Origin,
    pub work: Work,
}

/// A transaction, snapshot or cursor: its client, and the request that began it.
pub type SessionKey = (usize, u32);

/// Who waits for a job. It answers when dropped, so not even a panic leaves a
/// future hanging.
pub struct Origin {
    pub client: Arc<Client>,
    pub id: u32,
    /// 0 outside a session.
    pub session: u32,
    /// Known only for a client that traces.
    queued_at: Option<Instant>,
    ticket: Option<Arc<Ticket>>,
    holds_ticket: bool,
    is_answered: bool,
}

impl Origin {
    pub fn new(client: Arc<Client>, id: u32, session: u32) -> Self {
        let queued_at = client.wants_traces().then(Instant::now);
        Self {
            client,
            id,
            session,
            queued_at,
            ticket: None,
            holds_ticket: false,
            is_answered: false,
        }
    }

    pub fn make_cancellable(&mut self) -> &Arc<Ticket> {
        self.ticket.insert(Arc::default())
    }

    pub fn is_cancellable(&self) -> bool {
        self.ticket.is_some()
    }

    /// The session that this job is in, or else the one that it would begin.
    pub fn session_key(&self) -> SessionKey {
        (
            self.client.id(),
            if self.session == 0 {
                self.id
            } else {
                self.session
            },
        )
    }

    /// Call before running the job. False if nobody waits for it any more.
    pub fn start(&mut self) -> bool {
        if !self.claim() || self.client.gone.is_raised() {
            self.is_answered = true;
        }
        !self.is_answered
    }

    fn claim(&mut self) -> bool {
        self.holds_ticket = self.holds_ticket || self.ticket.as_ref().is_none_or(|t| t.claim());
        self.holds_ticket
    }

    /// Undoes [`Self::start`], for a job that goes back into a queue.
    pub fn postpone(mut self) -> Option<Self> {
        if self.ticket.as_ref().is_some_and(|ticket| !ticket.release()) {
            self.fail(&Error::cancelled());
            return None;
        }
        self.holds_ticket = false;
        Some(self)
    }

    pub fn limits(&self) -> Limits {
        Limits {
            signals: [
                Some(self.client.gone.clone()),
                self.ticket.as_ref().map(|t| t.stop.clone()),
            ],
            busy_timeout: self.client.options().busy_timeout,
            ..Limits::default()
        }
    }

    pub fn queued_for(&self, started: Instant) -> Duration {
        started.saturating_duration_since(self.queued_at.unwrap_or(started))
    }

    pub fn answer(mut self, reply: Reply<'_>) {
        self.send(reply);
    }

    pub fn fail(self, error: &Error) {
        self.answer(Reply::failed(error));
    }

    pub fn finish(self, outcome: Result<Reply<'_>>) {
        self.answer(outcome.unwrap_or_else(|error| Reply::failed(&error)));
    }

    /// Answers several jobs, with one wake-up for each run of one client's.
    pub fn answer_all(mut answers: Vec<(Self, Reply<'_>)>) {
        for run in answers.chunk_by_mut(|a, b| Arc::ptr_eq(&a.0.client, &b.0.client)) {
            let client = run[0].0.client.clone();
            client
                .mailbox
                .send_all(run.iter_mut().map(|(origin, reply)| {
                    origin.is_answered = true;
                    (origin.id, std::mem::replace(reply, Reply::done()))
                }));
        }
    }

    fn send(&mut self, reply: Reply<'_>) {
        if !std::mem::replace(&mut self.is_answered, true) && self.claim() {
            self.client.mailbox.send(self.id, reply);
        }
    }
}

impl Drop for Origin {
    fn drop(&mut self) {
        if !self.is_answered {
            self.send(Reply::failed(&internal_error()));
        }
    }
}

/// What a panic becomes.
pub fn internal_error() -> Error {
    Error::sqlite(
        sys::SQLITE_INTERNAL,
        "livelite met an internal error, and gave this call up.",
    )
}
