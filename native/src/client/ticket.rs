//! The race between starting a request and cancelling it.
//!
//! A ticket is *free* while its request is queued, and *claimed* by the first to come.

#[cfg(loom)]
use loom::sync::atomic::{AtomicBool, Ordering};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicBool, Ordering};

use crate::sqlite::StopSignal;

/// Whoever claims a ticket answers its request, so it is answered exactly once.
#[derive(Default)]
pub struct Ticket {
    is_claimed: AtomicBool,
    /// Stops the request if a worker has claimed it.
    pub stop: StopSignal,
}

impl Ticket {
    /// Returns true for the first caller only.
    pub fn claim(&self) -> bool {
        !self.is_claimed.swap(true, Ordering::AcqRel)
    }

    /// Lets a request that goes back into a queue be cancelled there. Returns false if
    /// it was cancelled meanwhile, and the caller still has to answer it.
    pub fn release(&self) -> bool {
        // This is a swap, so that it sees the signal of a canceller whose claim has just failed.
        self.is_claimed.swap(false, Ordering::AcqRel);
        !(self.stop.is_raised() && self.claim())
    }

    /// Returns true if the request was waiting, and the caller has to answer it.
    pub fn cancel(&self) -> bool {
        self.stop.raise();
        self.claim()
    }
}
