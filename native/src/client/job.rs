//! Requests that wait for a worker.

use std::ops::{Deref, Range};
use std::sync::Arc;

use super::Responder;
use crate::sql::Sql;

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

/// A statement with its encoded parameters.
#[derive(Clone)]
pub struct Call {
    pub sql: Arc<Sql>,
    pub parameters: Payload,
}

pub struct Job<W> {
    pub responder: Responder,
    pub work: W,
}

impl<W> Job<W> {
    /// Takes the job apart to run it. `None` if nobody waits for it any more.
    #[inline]
    pub fn start(mut self) -> Option<(Responder, W)> {
        self.responder
            .start()
            .then_some((self.responder, self.work))
    }
}
