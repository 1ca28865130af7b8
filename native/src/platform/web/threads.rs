//! The worker's one thread.

use std::cell::Cell;
use std::time::Duration;

use super::clock::{self, Instant};
use super::web;
use crate::tuning::WORKER_TURN;

thread_local! {
    /// When the current task first came by, since the worker last took messages.
    static TURN_START: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub fn spawn(_: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

pub fn current_core() -> Option<u32> {
    None
}

pub fn sleep(_: Duration) {
    await_requests();
}

/// Lets requests come in, and says whether they could. No task starts meanwhile.
pub fn await_requests() -> bool {
    start_turn();
    web::pause()
}

pub fn start_turn() {
    TURN_START.set(None);
}

/// Call often during long work, which a request to cancel could not reach otherwise.
pub fn share_turn() {
    match TURN_START.get() {
        None => TURN_START.set(Some(clock::now())),
        Some(start) if clock::since(start) >= WORKER_TURN => drop(await_requests()),
        Some(_) => {}
    }
}
