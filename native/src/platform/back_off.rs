//! Notices that busy waits have stopped paying, and calls them off for a while.
//!
//! When other work takes the spare core, a waiting thread only keeps the awaited
//! one from running. A wait that merely times out is no sign of that: threads
//! that are slow to wake miss each other too, and need to keep trying. So a *strike*
//! is a worker's wait that ended only as it yielded its core, or a caller's that timed
//! out on the worker's core. A streak of strikes starts a *pause*.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use crate::tuning::{PAUSE_MICROS, STREAK_GAP_MICROS, STRIKES};

/// Only a hint, so updates may race. While waits pay, nothing writes to it.
/// Times are in microseconds.
#[repr(align(128))]
pub struct BackOff {
    strikes: AtomicU32,
    last_strike: AtomicU64,
    /// When spinning may start again, or 0 if it has not been stopped.
    pause_end: AtomicU64,
    /// Where a worker last took a task.
    worker_core: AtomicU32,
    /// A worker has been woken, and none has taken a task since.
    is_waking: AtomicBool,
}

impl BackOff {
    pub const fn new() -> Self {
        Self {
            strikes: AtomicU32::new(0),
            last_strike: AtomicU64::new(0),
            pause_end: AtomicU64::new(0),
            worker_core: AtomicU32::new(u32::MAX),
            is_waking: AtomicBool::new(false),
        }
    }

    #[inline]
    pub fn is_paused(&self, now: impl FnOnce() -> u64) -> bool {
        match self.pause_end.load(Relaxed) {
            0 => false,
            end if now() < end => true,
            _ => {
                self.pause_end.store(0, Relaxed);
                false
            }
        }
    }

    #[inline]
    pub fn note_success(&self) {
        if self.strikes.load(Relaxed) != 0 {
            self.strikes.store(0, Relaxed);
        }
    }

    pub fn note_waking(&self) {
        self.is_waking.store(true, Relaxed);
    }

    #[inline]
    pub fn note_worker(&self, core: Option<u32>) {
        if self.is_waking.load(Relaxed) {
            self.is_waking.store(false, Relaxed);
        }
        if let Some(core) = core.filter(|&core| !self.has_worker(core)) {
            self.worker_core.store(core, Relaxed);
        }
    }

    /// Whether a worker is on its way. Soon after a strike, it may be waiting for this very core.
    pub fn awaits_worker(&self, now: impl FnOnce() -> u64) -> bool {
        let is_clear = || now().saturating_sub(self.last_strike.load(Relaxed)) > 2 * PAUSE_MICROS;
        self.is_waking.load(Relaxed) && (self.strikes.load(Relaxed) == 0 || is_clear())
    }

    pub fn has_worker(&self, core: u32) -> bool {
        self.worker_core.load(Relaxed) == core
    }

    pub fn note_shared_core(&self, now: u64) {
        let gap = now.saturating_sub(self.last_strike.swap(now, Relaxed));
        if gap > STREAK_GAP_MICROS {
            self.strikes.store(1, Relaxed);
        } else if self.strikes.fetch_add(1, Relaxed) + 1 >= STRIKES {
            self.pause_end.store(now + PAUSE_MICROS, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Notes `count` strikes that are `gap` apart, from `start`. Returns the last one's time.
    fn strike(back_off: &BackOff, start: u64, count: u32, gap: u64) -> u64 {
        let times = (0..u64::from(count)).map(|index| start + index * gap);
        times.fold(start, |_, time| {
            back_off.note_shared_core(time);
            time
        })
    }

    #[test]
    fn a_streak_of_strikes_starts_a_pause_that_ends() {
        let back_off = BackOff::new();
        let last = strike(&back_off, 0, STRIKES, 100);
        assert!(back_off.is_paused(|| last + PAUSE_MICROS - 1));
        assert!(!back_off.is_paused(|| last + PAUSE_MICROS));
        let last = strike(&back_off, last + PAUSE_MICROS, STRIKES - 1, 100);
        assert!(!back_off.is_paused(|| last));
    }

    #[test]
    fn a_woken_worker_is_awaited_until_it_starts_unless_there_was_a_recent_strike() {
        let back_off = BackOff::new();
        back_off.note_waking();
        assert!(back_off.awaits_worker(|| 0));
        back_off.note_worker(None);
        assert!(!back_off.awaits_worker(|| 0));
        strike(&back_off, 0, 1, 0);
        back_off.note_waking();
        assert!(!back_off.awaits_worker(|| 0));
        assert!(back_off.awaits_worker(|| 3 * PAUSE_MICROS));
        back_off.note_success();
        assert!(back_off.awaits_worker(|| 0));
    }

    #[test]
    fn sparse_or_interrupted_strikes_start_none() {
        let back_off = BackOff::new();
        let mut last = strike(&back_off, 0, 3 * STRIKES, STREAK_GAP_MICROS + 1);
        for _ in 0..3 {
            back_off.note_success();
            last = strike(&back_off, last, STRIKES - 1, 100);
        }
        assert!(!back_off.is_paused(|| last));
    }
}
