//! What the core needs from the operating system: the clock, threads, locks and files.

mod back_off;
pub mod clock;
pub mod fs;
pub mod heap;
pub mod spin;
pub mod spin_slot;
pub mod sync;
pub mod threads;
