//! The engine's queues and idle connections, and the threads that wait on them.
//!
//! No thread owns a connection. A worker takes a task together with the
//! connection it needs, so the one thread that is awake can serve a write, the
//! re-runs it causes and the next read, without waking another.

mod held;
mod queues;
mod readers;
mod reruns;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, Thread, ThreadId};
use std::time::{Duration, Instant};

pub use self::queues::{Chore, Queues, Task, WriterTask};
pub use self::readers::{IDLE_PERIOD, Lease, ReaderTask};
use super::intake::Inlet;
use super::spin::{self, Waiter, spin_until};
use super::writer::Seat;
use super::{Engine, worker};
use crate::platform::sync::{Condvar, Mutex, MutexGuard};
use crate::platform::threads;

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
    /// The parked worker that will wake for the queues' alarm, and when.
    timekeeper: Option<(ThreadId, Instant)>,
    /// Someone waits on `task_ended`.
    is_watched: bool,
    /// Of the client that submitted last: where a lingering worker looks out.
    inlet: Weak<Inlet>,
}

impl State {
    fn needs_timekeeper(&self) -> bool {
        let is_unkept = |alarm| self.timekeeper.is_none_or(|(_, wakes)| wakes > alarm);
        self.queues.alarm().is_some_and(is_unkept)
    }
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
            timekeeper: None,
            is_watched: false,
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
            return spin_until(Waiter::Worker, LINGER, has_rung);
        };
        inlet.hatch.open();
        spin_until(Waiter::Worker, LINGER, || {
            !inlet.hatch.is_open() || has_rung()
        });
        if inlet.hatch.close() {
            inlet.take_in();
        }
    }

    /// Sleeps until another thread rouses this one, or until the queues need it. It
    /// then counts as searching. `None` if it has been idle and another stays, so it can end.
    fn park<'a>(&'a self, mut state: MutexGuard<'a, State>) -> Option<MutexGuard<'a, State>> {
        let (me, now) = (thread::current(), Instant::now());
        let sweep = state.queues.readers.next_sweep(now);
        let alarm = state.queues.alarm().filter(|_| state.needs_timekeeper());
        if let Some(alarm) = alarm {
            state.timekeeper = Some((me.id(), alarm));
        }
        let retirement = (!state.parked.is_empty()).then(|| now + IDLE_PERIOD);
        let until = [alarm, sweep, retirement].into_iter().flatten().min();
        state.parked.push(me.clone());
        let place = |state: &State| state.parked.iter().rposition(|it| it.id() == me.id());
        let mut is_idle = false;
        while let Some(place) = place(&state) {
            let left = until.map(|until| until.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                state.parked.remove(place);
                state.searching += 1;
                state.queues.sweep(Instant::now());
                is_idle = alarm.is_none() && sweep.is_none();
                break;
            }
            drop(state);
            left.map_or_else(thread::park, thread::park_timeout);
            state = self.state.lock();
        }
        state.timekeeper.take_if(|(keeper, _)| *keeper == me.id());
        if is_idle && !state.parked.is_empty() && !state.queues.has_work_ahead() {
            state.searching -= 1;
            return None;
        }
        Some(state)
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
            state.is_watched = true;
            state = self.task_ended.wait_for(state, left);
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

    /// Keeps the rule that makes lost wake-ups impossible: while a task can run, or
    /// nobody will wake for the alarm, some worker is searching. Each one that takes
    /// a task calls this again.
    fn rouse(&self, mut state: MutexGuard<'_, State>) {
        if !state.queues.has_task() && !state.needs_timekeeper() {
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
        if threads::spawn(move || worker::work(&engine)).is_err() {
            // The workers that exist will get to the task. One may have parked meanwhile.
            let mut state = self.board.state.lock();
            match state.parked.pop() {
                Some(thread) => thread.unpark(),
                None => state.searching -= 1,
            }
        }
    }

    /// Hands back what the last task had, and waits for the next. A thread's
    /// first call has nothing to hand back. `None` if the thread is to end.
    pub(super) fn next_task(
        self: &Arc<Self>,
        hand_back: Option<impl FnOnce(&mut Queues)>,
    ) -> Option<Task> {
        let board = &self.board;
        let mut state = board.state.lock();
        match hand_back {
            Some(hand_back) => {
                hand_back(&mut state.queues);
                if std::mem::take(&mut state.is_watched) {
                    board.task_ended.notify_all();
                }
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
            if state.queues.alarm().is_some() {
                state.queues.wake(Instant::now());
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
                drop(state);
                board.linger(rung, inlet);
                state = board.state.lock();
                may_linger = board.bell.load(Ordering::Relaxed) != rung;
            } else {
                if state.searching == 0 && state.idle_since.is_none() {
                    let lingered = if may_linger { Duration::ZERO } else { LINGER };
                    state.idle_since = Instant::now().checked_sub(lingered);
                }
                state = board.park(state)?;
                may_linger = true;
            }
            state.searching -= 1;
        }
    }
}
