//! A pager as its listeners, its moves and its runs share it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::state::PagerState;
use crate::client::Responder;
use crate::platform::sync::Mutex;
use crate::wire::paging::{Bookmark, Move, Paging};
use crate::wire::reply::Reply;

pub struct Pager {
    /// Its client, and that client's number for it.
    id: (usize, u32),
    /// Dart sends the next move only once the last is answered.
    pub pending: Mutex<Option<PendingMove>>,
    /// Only the query's one run at a time takes this lock.
    pub state: Mutex<PagerState>,
}

/// A move that waits for a run. It may be sent twice, and its number keeps it from being made twice.
pub struct PendingMove {
    pub number: u32,
    pub step: Move,
    pub responder: Responder,
}

impl Pager {
    pub fn new(client: usize, paging: Paging) -> Self {
        Self {
            id: (client, paging.pager),
            pending: Mutex::new(None),
            state: Mutex::new(PagerState::new(paging)),
        }
    }

    /// Ends a run. Returns the encoded bookmark, and who waits to hear of it.
    ///
    /// A move that meets an error counts as made, since the listeners get that error as its
    /// result. If it is a jump, the window goes there when it recovers.
    pub fn finish_run(&self, has_failed: bool) -> (Arc<[u8]>, Option<Responder>) {
        let (bookmark, mut pending) = (&mut self.state.lock().bookmark, self.pending.lock());
        if let Some(failed) = pending
            .as_ref()
            .filter(|it| has_failed && it.number > bookmark.moves)
        {
            if let Some(jump) = Bookmark::before_jump(&failed.step) {
                *bookmark = jump;
            }
            bookmark.moves = failed.number;
        }
        let made = pending.take_if(|it| it.number <= bookmark.moves);
        (bookmark.encode().into(), made.map(|it| it.responder))
    }
}

/// When the last listener leaves, an answer without a bookmark has Dart send the move again.
impl Drop for Pager {
    fn drop(&mut self) {
        if let Some(pending) = self.pending.lock().take() {
            pending.responder.answer(Reply::done());
        }
    }
}

impl PartialEq for Pager {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Pager {}

impl Hash for Pager {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}
