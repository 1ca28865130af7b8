//! A session is the core's side of a `SqlSession`: calls that keep their order, whatever
//! they are, and the state that a connection of its own would have.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::platform::sync::Mutex;
use crate::sqlite::Counters;

#[derive(Default)]
pub struct Session {
    /// Its reads that have gone to the readers, and are not answered yet.
    reads: AtomicUsize,
    /// Nobody waits for this lock: a session has one turn at a time.
    pub state: Mutex<SessionState>,
}

#[derive(Default)]
pub struct SessionState {
    pub counters: Counters,
    /// The PRAGMAs that it has set for itself.
    pub flags: Vec<(&'static str, i64)>,
    /// Whether the app has asked for a WAL, and so does not expect the file to have each commit.
    pub has_chosen_wal: bool,
    /// Whether its latest series has met an error.
    pub has_failed: bool,
    /// Whether its latest call that ran has ended a transaction by failing.
    pub has_rolled_back: bool,
}

impl SessionState {
    /// Ends its series, since a call that never got the writer may have been the BEGIN of what follows.
    pub fn note_missed_turn(&mut self) {
        (self.has_failed, self.has_rolled_back) = (true, true);
    }
}

impl Session {
    /// Call this only while the session does not have the writer, or it would wait for the lock.
    pub fn note_missed_turn(&self) {
        self.state.lock().note_missed_turn();
    }

    pub fn has_reads(&self) -> bool {
        self.reads.load(Ordering::Acquire) > 0
    }
}

/// Counts as a read of its session for as long as it lives.
pub struct SessionRead(pub Arc<Session>);

impl SessionRead {
    pub fn new(session: Arc<Session>) -> Self {
        session.reads.fetch_add(1, Ordering::Relaxed);
        Self(session)
    }
}

impl Drop for SessionRead {
    fn drop(&mut self) {
        self.0.reads.fetch_sub(1, Ordering::Release);
    }
}
