//! The engine's queues and idle connections, and the threads that wait on them.
//!
//! No thread owns a connection. A worker takes a task together with the
//! connection it needs, so the one thread that is awake can serve a write, the
//! re-runs it causes and the next read, without waking another.

mod queues;
mod readers;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

pub use self::queues::{Chore, Queues, Task, WriterTask};
pub use self::readers::ReaderTask;
use super::intake::Inlet;
use super::spin::{self, spin_until};
use super::writer::Seat;
use super::{Engine, worker};

/// How long a worker looks out for the next job before it parks.
const LINGER: Duration = Duration::from_micros(100);
/// Jobs that come within this of the last are worth lingering for. It exceeds
/// `LINGER`, since a reply from a parked worker is itself slower to act on.
const BRISK_GAP: Duration = Duration::from_micros(150);

pub struct Board {
    state: Mutex<State>,
    /// Rung for a lingering worker. Only a hint: it looks under the lock.
    bell: AtomicU32,
    /// Signalled after each task, while someone waits for the readers to drain.
    task_ended: Condvar,
}

pub struct State {
    pub queues: Queues,
    clients: usize,
    parked: Vec<Thread>,
    /// Workers that are about to look for a task: lingering, woken or starting.
    searching: usize,
    /// When the last task ended, if its worker has parked since.
    idle_since: Option<Instant>,
    is_brisk: bool,
    /// Of the client that submitted last: where a lingering worker looks out.
    inlet: Weak<Inlet>,
}

impl Board {
    /// For one client, and the thread that opened the database.
    pub fn new(seat: Seat, readers: usize) -> Self {
        let queues = Queues::new(seat, readers);
        let state = State {
            queues,
            clients: 1,
            parked: Vec::new(),
            searching: 1,
            idle_since: None,
            is_brisk: true,
            inlet: Weak::new(),
        };
        Self {
            state: Mutex::new(state),
            bell: AtomicU32::new(0),
            task_ended: Condvar::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.state.lock().clients > 0
    }

    /// Counts one more client, unless the last has left.
    pub fn join(&self) -> bool {
        let mut state = self.state.lock();
        state.clients += usize::from(state.clients > 0);
        state.clients > 0
    }

    /// Changes the queues without waking anyone: for a worker that looks next.
    pub fn with<T>(&self, change: impl FnOnce(&mut Queues) -> T) -> T {
        change(&mut self.state.lock().queues)
    }

    /// Waits briefly for the bell, or for a request through the hatch. Only one
    /// worker lingers at a time, and it leaves the hatch empty.
    fn linger(&self, rung: u32, inlet: Option<Arc<Inlet>>) {
        let has_rung = || self.bell.load(Ordering::Relaxed) != rung;
        let Some(inlet) = inlet else {
            return spin_until(LINGER, has_rung);
        };
        inlet.hatch.open();
        spin_until(LINGER, || !inlet.hatch.is_open() || has_rung());
        if inlet.hatch.close() {
            inlet.take_in();
        }
    }

    /// Waits until `is_done`, which is tried after each task.
    pub fn wait_for(
        &self,
        patience: Duration,
        mut is_done: impl FnMut(&mut Queues) -> bool,
    ) -> bool {
        let (start, mut state) = (Instant::now(), self.state.lock());
        while !is_done(&mut state.queues) {
            let Some(left) = patience.checked_sub(start.elapsed()) else {
                return false;
            };
            self.task_ended.wait_for(&mut state, left);
        }
        true
    }
}

impl Engine {
    /// Changes the queues, and sees to it that a worker takes what can run.
    pub fn submit<T>(&self, change: impl FnOnce(&mut Queues) -> T) -> T {
        let mut state = self.board.state.lock();
        let outcome = change(&mut state.queues);
        self.rouse(state);
        outcome
    }

    /// As [`Self::submit`], for the client behind `inlet`.
    pub(super) fn submit_from(&self, inlet: &Weak<Inlet>, change: impl FnOnce(&mut Queues)) {
        let mut state = self.board.state.lock();
        if !state.inlet.ptr_eq(inlet) {
            state.inlet = inlet.clone();
        }
        change(&mut state.queues);
        self.rouse(state);
    }

    /// Counts one client less; `change` is told whether it was the last.
    pub(super) fn sign_off<T>(&self, change: impl FnOnce(&mut Queues, bool) -> T) -> T {
        let mut state = self.board.state.lock();
        state.clients -= 1;
        let is_last = state.clients == 0;
        let outcome = change(&mut state.queues, is_last);
        self.rouse(state);
        outcome
    }

    /// Keeps the rule that makes lost wake-ups impossible: while a task can
    /// run, some worker is searching. Each one that takes a task calls this again.
    fn rouse(&self, mut state: MutexGuard<'_, State>) {
        if !state.queues.has_task() {
            return;
        }
        if state.searching > 0 {
            drop(state);
            self.board.bell.fetch_add(1, Ordering::Relaxed);
            return;
        }
        state.searching += 1;
        let parked = state.parked.pop();
        drop(state);
        if let Some(thread) = parked {
            return thread.unpark();
        }
        let engine = self.this.upgrade().expect("a borrowed engine is alive");
        if worker::spawn(move || worker::work(&engine)).is_err() {
            // The workers that exist will get to the task. One may have parked meanwhile.
            let mut state = self.board.state.lock();
            match state.parked.pop() {
                Some(thread) => thread.unpark(),
                None => state.searching -= 1,
            }
        }
    }

    /// Hands back what the last task had, and waits for the next. A thread's
    /// first call has nothing to hand back. `None` once the engine has ended.
    pub(super) fn next_task(
        self: &Arc<Self>,
        hand_back: Option<impl FnOnce(&mut Queues)>,
    ) -> Option<Task> {
        let board = &self.board;
        let mut state = board.state.lock();
        match hand_back {
            Some(hand_back) => {
                hand_back(&mut state.queues);
                board.task_ended.notify_all();
            }
            None => state.searching -= 1,
        }
        let mut may_linger = true;
        loop {
            if state.queues.has_ended() {
                state.searching += state.parked.len();
                state.parked.drain(..).for_each(|thread| thread.unpark());
                return None;
            }
            if let Some(task) = state.queues.take_task() {
                if let Some(since) = state.idle_since.take() {
                    state.is_brisk = since.elapsed() < BRISK_GAP;
                }
                self.rouse(state);
                return Some(task);
            }

            if may_linger && state.is_brisk && state.searching == 0 && spin::is_enabled() {
                state.searching += 1;
                let rung = board.bell.load(Ordering::Relaxed);
                let inlet = state.inlet.upgrade();
                MutexGuard::unlocked(&mut state, || board.linger(rung, inlet));
                may_linger = board.bell.load(Ordering::Relaxed) != rung;
            } else {
                if state.searching == 0 && state.idle_since.is_none() {
                    let lingered = if may_linger { Duration::ZERO } else { LINGER };
                    state.idle_since = Instant::now().checked_sub(lingered);
                }
                let me = thread::current();
                state.parked.push(me.clone());
                while state.parked.iter().any(|thread| thread.id() == me.id()) {
                    MutexGuard::unlocked(&mut state, thread::park);
                }
                may_linger = true;
            }
            state.searching -= 1;
        }
    }
}
