//! What a worker does while it has no task.
//!
//! Waking a thread takes far longer than a point read. So while jobs come briskly,
//! one worker *lingers*: it spins for the next. Otherwise it parks, and one that has
//! been idle for long ends, unless it is the last.

use std::sync::Weak;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use super::dispatcher::{Dispatcher, State, work};
use super::{Driver, Inline};
use crate::platform::clock::{self, Instant};
use crate::platform::spin::{self, Waiter, spin_until};
use crate::platform::sync::MutexGuard;
use crate::platform::threads;
use crate::scheduler::{Finished, Scheduler};
use crate::tuning::{IDLE_PERIOD, LINGER};

type Guard<'a> = MutexGuard<'a, State>;

impl Dispatcher {
    /// Waits once, after which the worker counts as searching. Returns `None` if it is to end.
    pub(super) fn wait<'a>(
        &'a self,
        mut state: Guard<'a>,
        may_linger: &mut bool,
    ) -> Option<Guard<'a>> {
        if let Driver::Inline(inline) = &self.driver {
            self.set_inline_alarm(inline, &mut state);
            return None;
        }
        if *may_linger && state.should_linger && state.searching == 0 && spin::is_enabled() {
            return Some(self.linger(state, may_linger));
        }
        if state.searching == 0 && state.idle_since.is_none() {
            let lingered = if *may_linger { Duration::ZERO } else { LINGER };
            state.idle_since = clock::now().checked_sub(lingered);
        }
        *may_linger = true;
        self.park(state)
    }

    /// Spins for the signal, or for a request through the slot, which it leaves empty.
    fn linger<'a>(&'a self, mut state: Guard<'a>, was_signalled: &mut bool) -> Guard<'a> {
        state.searching += 1;
        let seen = self.signal.load(Ordering::Relaxed);
        let is_signalled = || self.signal.load(Ordering::Relaxed) != seen;
        let inlet = state.inlet.as_ref().and_then(Weak::upgrade);
        drop(state);
        if let Some(inlet) = inlet {
            let slot = inlet.slot();
            slot.open();
            spin_until(Waiter::Worker, LINGER, || !slot.is_open() || is_signalled());
            if slot.close() {
                inlet.take_in();
            }
        } else {
            spin_until(Waiter::Worker, LINGER, is_signalled);
        }
        let state = self.state.lock();
        *was_signalled = is_signalled();
        state
    }

    /// Sleeps until another thread wakes this one, or the scheduler needs it.
    fn park<'a>(&'a self, mut state: Guard<'a>) -> Option<Guard<'a>> {
        let me = thread::current();
        let (sweep, alarm) = (state.scheduler.readers.next_sweep(), state.unkept_alarm());
        state.alarm = alarm.or(state.alarm);
        let retirement = (!state.parked.is_empty()).then(|| clock::now() + IDLE_PERIOD);
        let until = [alarm, sweep, retirement].into_iter().flatten().min();
        // The last in the list is woken first. The worker that keeps the alarm goes to the front,
        // since it would have to wake another to take the alarm over.
        let place = alarm.map_or(state.parked.len(), |_| 0);
        state.parked.insert(place, me.clone());
        let place = |state: &State| state.parked.iter().rposition(|it| it.id() == me.id());
        let mut is_idle = false;
        while let Some(place) = place(&state) {
            let left = until.map(|until| until.saturating_duration_since(clock::now()));
            if left == Some(Duration::ZERO) {
                state.parked.remove(place);
                state.searching += 1;
                state.scheduler.sweep();
                is_idle = alarm.is_none() && sweep.is_none();
                break;
            }
            drop(state);
            left.map_or_else(thread::park, thread::park_timeout);
            state = self.state.lock();
        }
        state.alarm.take_if(|kept| Some(*kept) == alarm);
        if is_idle && !state.parked.is_empty() && !state.scheduler.has_work_ahead() {
            state.searching -= 1;
            return None;
        }
        Some(state)
    }

    /// Ends an inline worker after one task, so that requests and other engines have a turn.
    pub(super) fn leave_inline(&self, finished: Finished) {
        self.change(|state| {
            state.scheduler.finish(finished);
            if let Driver::Inline(inline) = &self.driver {
                self.set_inline_alarm(inline, state);
            }
        });
    }

    /// Takes the place of parking: it has a worker start when the scheduler next needs one.
    fn set_inline_alarm(&self, inline: &Inline, state: &mut State) {
        let times = [
            state.scheduler.readers.next_sweep(),
            state.scheduler.alarm(),
        ];
        let is_unkept = |time: &Instant| state.alarm.is_none_or(|kept| kept > *time);
        let Some(time) = times.into_iter().flatten().min().filter(is_unkept) else {
            return;
        };
        state.alarm = Some(time);
        let tasks = self.tasks.clone();
        let ring = move || {
            if let Some(tasks) = tasks.upgrade() {
                tasks.dispatcher().change(|state| {
                    state.alarm.take_if(|kept| *kept == time);
                    state.searching += 1;
                    state.scheduler.sweep();
                });
                work(&*tasks);
            }
        };
        inline.defer(Some(time), Box::new(ring));
    }

    /// Tries `attempt` after each task of the other workers, for up to `patience`.
    pub(super) fn wait_for<T>(
        &self,
        patience: Duration,
        attempt: impl Fn(&mut Scheduler) -> Option<T>,
    ) -> Option<T> {
        let (start, mut state) = (clock::now(), self.state.lock());
        loop {
            if let Some(outcome) = attempt(&mut state.scheduler) {
                return Some(outcome);
            }
            state = if let Driver::Inline(inline) = &self.driver {
                drop(state);
                let can_change =
                    inline.step() || clock::since(start) < patience && threads::await_requests();
                can_change.then(|| self.state.lock())?
            } else {
                state.is_awaited = true;
                self.task_ended
                    .wait_for(state, patience.checked_sub(clock::since(start))?)
            };
        }
    }
}
