//! Keeps the calls of each session in order.
//!
//! Reads that follow each other go to the readers together. Any other call waits for
//! them, and then queues among the writes. When its *turn* comes, the writer gets the
//! calls behind it too, and leaves those that it need not run. A turn lasts for as long
//! as the session has a transaction open.

use std::sync::Arc;

use super::readers::Readers;
use crate::client::{Job, Session, SessionRead};
use crate::exec::{Jobs, Read, Work};
use crate::reader::LoneRead;
use crate::wire::request::Format;

/// Holds only the sessions whose next call would have to wait.
#[derive(Default)]
pub struct Sessions {
    /// The session whose turn it is.
    current: Option<Queue>,
    waiting: Vec<Queue>,
}

struct Queue {
    session: Arc<Session>,
    calls: Jobs,
    /// Whether the call before these is among the writes.
    is_queued: bool,
}

impl Sessions {
    pub fn push(&mut self, job: Job<Work>, writes: &mut Jobs, readers: &mut Readers) {
        let call = job.work.as_session_call();
        let session = &call.expect("it is a session's").session;
        let mut known = self.current.iter_mut().chain(&mut self.waiting);
        if let Some(queue) = known.find(|it| Arc::ptr_eq(&it.session, session)) {
            return queue.calls.push_back(job);
        }
        if job.work.is_session_read() {
            return readers.push(lone_read(job));
        }
        let mut queue = Queue {
            session: session.clone(),
            calls: Jobs::new(),
            is_queued: !session.has_reads(),
        };
        if queue.is_queued {
            writes.push_back(job);
        } else {
            queue.calls.push_back(job);
        }
        self.waiting.push(queue);
    }

    /// If `jobs` is the queued call of a session, adds those behind it.
    pub fn begin_turn(&mut self, jobs: &mut Jobs) {
        let Some(first) = jobs.front().and_then(|job| job.work.as_session_call()) else {
            return;
        };
        let mut queue = self.take_queue(&first.session);
        queue.is_queued = false;
        concatenate(jobs, &mut queue.calls);
        self.current = Some(queue);
    }

    /// Drops a session whose queued call fails without its turn. Returns the calls behind that one,
    /// which have to fail too: it may have been their BEGIN.
    pub fn give_up(&mut self, session: &Arc<Session>) -> Jobs {
        session.note_missed_turn();
        self.take_queue(session).calls
    }

    fn take_queue(&mut self, session: &Arc<Session>) -> Queue {
        let at = (self.waiting.iter()).position(|it| Arc::ptr_eq(&it.session, session));
        self.waiting.remove(at.expect("a queued session is known"))
    }

    /// Whether a session has calls for the transaction that it has open.
    pub fn holder_has_calls(&self) -> bool {
        self.current.as_ref().is_some_and(|it| !it.calls.is_empty())
    }

    /// Moves those calls to `jobs`.
    pub fn lend_calls(&mut self, jobs: &mut Jobs) {
        if let Some(current) = &mut self.current {
            concatenate(jobs, &mut current.calls);
        }
    }

    /// Takes back what the writer has left. The turn ends unless a transaction holds it.
    pub fn take_back(&mut self, left: &mut Jobs, is_held: bool) {
        if let Some(current) = self.current.as_mut().filter(|_| !left.is_empty()) {
            concatenate(left, &mut current.calls);
            std::mem::swap(left, &mut current.calls);
        }
        let ended = self.current.take_if(|_| !is_held);
        self.waiting.extend(ended);
    }

    /// Passes on the calls that need not wait any longer. Call when a turn or a read has ended.
    pub fn advance(&mut self, writes: &mut Jobs, readers: &mut Readers) {
        self.waiting.retain_mut(|queue| {
            if queue.is_queued {
                return true;
            }
            while let Some(job) = queue.calls.pop_front_if(|job| job.work.is_session_read()) {
                readers.push(lone_read(job));
            }
            if let Some(job) = queue.calls.pop_front_if(|_| !queue.session.has_reads()) {
                writes.push_back(job);
                queue.is_queued = true;
            }
            queue.is_queued || !queue.calls.is_empty()
        });
    }
}

/// Moves `back` to the end of `front`, at the cost of the shorter: a long queue may
/// go to the writer and back for each of its calls.
fn concatenate(front: &mut Jobs, back: &mut Jobs) {
    if front.len() >= back.len() {
        return front.append(back);
    }
    std::mem::swap(front, back);
    while let Some(job) = back.pop_back() {
        front.push_front(job);
    }
}

fn lone_read(job: Job<Work>) -> LoneRead {
    let (mut responder, read) = (job.responder, job.work.into_session_call());
    responder.session_read = Some(SessionRead::new(read.session));
    let work = Read::Select(read.call, Format::Rows);
    LoneRead::Job(Job { responder, work })
}
