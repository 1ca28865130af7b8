//! Runs whole engines on one thread, for tests and for platforms without threads.
//!
//! What would start a thread is queued here instead, and a worker that finds no
//! task returns instead of sleeping.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::platform::clock::{Clock, Instant};
use crate::platform::sync::Mutex;

type Deferred = Box<dyn FnOnce() + Send>;

pub struct Inline {
    pub(super) clock: Clock,
    /// In order of arrival, each with the time that it waits for, if any.
    queue: Mutex<VecDeque<(Option<Instant>, Deferred)>>,
}

impl Inline {
    pub fn new(clock: Clock) -> Arc<Self> {
        Arc::new(Self {
            clock,
            queue: Mutex::default(),
        })
    }

    /// Does all that can be done now. Returns when to call again, if there is more for later.
    pub fn run(&self) -> Option<Instant> {
        while self.step() {}
        self.queue.lock().iter().filter_map(|(time, _)| *time).min()
    }

    pub(super) fn defer(&self, until: Option<Instant>, work: Deferred) {
        self.queue.lock().push_back((until, work));
    }

    /// False if nothing was due.
    pub(super) fn step(&self) -> bool {
        let (mut queue, now) = (self.queue.lock(), (self.clock)());
        let due = queue
            .iter()
            .position(|(time, _)| time.is_none_or(|time| time <= now));
        let next = due.and_then(|at| queue.remove(at));
        drop(queue);
        next.map(|(_, work)| work()).is_some()
    }
}
