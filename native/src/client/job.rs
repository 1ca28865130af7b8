//! Requests that wait for a worker.

use std::ops::{Deref, Range};
use std::sync::Arc;

use super::responder::Responder;
use super::session::Session;
use crate::sql::Sql;
use crate::sql::kind::Kind;
use crate::wire::request::Place;

/// Part of what a client submitted at once.
#[derive(Clone)]
pub struct Payload {
    pub submission: Arc<Vec<u8>>,
    pub range: Range<usize>,
}

impl Payload {
    /// Keeps `part`, which lies within `submission`, without copying it.
    #[inline]
    pub fn new(submission: &Arc<Vec<u8>>, part: &[u8]) -> Self {
        let start = part.as_ptr().addr() - submission.as_ptr().addr();
        Self {
            submission: submission.clone(),
            range: start..start + part.len(),
        }
    }
}

impl Deref for Payload {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.submission[self.range.clone()]
    }
}

/// A statement with its encoded parameters.
#[derive(Clone)]
pub struct Call {
    pub sql: Arc<Sql>,
    pub parameters: Payload,
}

impl Call {
    /// Returns `None` unless the SQL is one statement that `execute` accepts.
    #[inline]
    pub fn kind(&self) -> Option<Kind> {
        self.sql.traits().ok().map(|traits| traits.kind)
    }
}

/// A call of a session, with its place among the calls that were made together.
pub struct SessionCall {
    pub session: Arc<Session>,
    pub call: Call,
    pub place: Place,
    /// Whether any connection can run it, unless its session is in a transaction.
    pub is_for_readers: bool,
}

impl SessionCall {
    pub fn new(session: Arc<Session>, call: Call, place: Place) -> Self {
        Self {
            is_for_readers: place == Place::Alone && call.sql.is_plain_read(),
            session,
            call,
            place,
        }
    }
}

pub struct Job<W> {
    pub responder: Responder,
    pub work: W,
}

impl<W> Job<W> {
    /// Takes the job apart to run it. Returns `None` if nobody waits for it any more.
    #[inline]
    pub fn start(mut self) -> Option<(Responder, W)> {
        let is_awaited = self.responder.start();
        is_awaited.then_some((self.responder, self.work))
    }
}
