//! What the core needs from the operating system, or from a browser: the clock, threads, locks and files.

mod back_off;
pub mod clock;
#[cfg_attr(target_family = "wasm", path = "web/fs.rs")]
pub mod fs;
pub mod heap;
pub mod notifier;
pub mod spin;
pub mod spin_slot;
pub mod sync;
#[cfg_attr(target_family = "wasm", path = "web/threads.rs")]
pub mod threads;
#[cfg(any(test, target_family = "wasm"))]
pub mod volume;
#[cfg(target_family = "wasm")]
pub mod web;
pub mod work_timer;

/// Whether this is a browser's worker: one thread, and no other process.
pub const IS_WEB: bool = cfg!(target_family = "wasm");

/// Returns `None` after a panic, which must neither end a worker nor cross the frames of C or Dart.
#[inline]
pub fn survives<T>(work: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).ok()
}
