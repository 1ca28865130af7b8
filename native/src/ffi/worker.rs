//! The functions that only a browser's worker needs. It runs all engines on its one thread.
//!
//! While a step is paused, it may call those of a channel, as another thread would.

use std::io::ErrorKind;
use std::ptr;
use std::sync::{Arc, LazyLock};

use super::channel::Channel;
use crate::driver::{Driver, Inline};
use crate::engine::Intake;
use crate::platform::{clock, fs, threads, web};
use crate::protocol::constants::WEB_VERSION;

static INLINE: LazyLock<Arc<Inline>> = LazyLock::new(|| Inline::new(clock::now));

/// Call this first. Returns the version that the page must have.
#[unsafe(no_mangle)]
pub extern "C" fn livelite_start() -> u32 {
    web::report_panics();
    WEB_VERSION
}

/// How many slots must be open for [`livelite_mount`], once the first two are. 0 stands for all.
#[unsafe(no_mangle)]
pub extern "C" fn livelite_slots_in_use() -> usize {
    fs::volume().slots_in_use().unwrap_or(0)
}

/// Reads the index of files. Returns 0, or 1 if that is damaged, 2 if it is
/// of a newer format, and 3 if it cannot be read.
#[unsafe(no_mangle)]
pub extern "C" fn livelite_mount() -> u32 {
    match fs::volume().mount().map_err(|error| error.kind()) {
        Ok(()) => 0,
        Err(ErrorKind::InvalidData) => 1,
        Err(ErrorKind::Unsupported) => 2,
        Err(_) => 3,
    }
}

/// How many files can be created before the worker opens more slots.
#[unsafe(no_mangle)]
pub extern "C" fn livelite_room() -> usize {
    fs::volume().room()
}

/// Makes a channel that wakes the worker by `number`, or returns null.
#[unsafe(no_mangle)]
pub extern "C" fn livelite_channel_new(number: u32) -> *mut Channel {
    let wake = Box::new(move || web::wake(number));
    Channel::new(Intake::on(Driver::Inline(INLINE.clone()), wake))
        .map_or(ptr::null_mut(), |channel| Box::into_raw(Box::new(channel)))
}

/// Runs one task, if one is due. Returns the milliseconds until the next, or infinity.
#[unsafe(no_mangle)]
pub extern "C" fn livelite_step() -> f64 {
    threads::start_turn();
    INLINE.step();
    let wait = INLINE.next_time().map(|time| time - clock::now());
    wait.map_or(f64::INFINITY, |wait| wait.as_secs_f64() * 1000.0)
}
