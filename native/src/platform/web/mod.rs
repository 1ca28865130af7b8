//! What the worker's script, `assets/livelite_engine.js`, supplies to the module.

mod c_library;
mod instant;

use std::io::{self, ErrorKind};

pub use self::instant::Instant;
use super::volume::Slots;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// Milliseconds since 1970.
    pub safe fn time_of_day() -> f64;
    /// The seconds that local time is ahead of UTC at that time of day.
    safe fn zone_offset(time: f64) -> i32;
    /// Lets the worker take messages. False where the browser cannot suspend the module.
    pub safe fn pause() -> bool;
    /// Says that a channel has replies.
    pub safe fn wake(channel: u32);
    fn fill_randomly(out: *mut u8, length: usize);
    fn report_panic(message: *const u8, length: usize);

    // Each of these but the first gives a count, `FULL`, or another negative number.
    safe fn slot_count() -> usize;
    safe fn slot_size(slot: usize) -> f64;
    fn slot_read(slot: usize, out: *mut u8, length: usize, offset: f64) -> f64;
    fn slot_write(slot: usize, bytes: *const u8, length: usize, offset: f64) -> f64;
    safe fn slot_truncate(slot: usize, size: f64) -> f64;
    safe fn slot_flush(slot: usize) -> f64;
}

const FULL: f64 = -1.0;

pub fn random_bytes(out: &mut [u8]) {
    // SAFETY: the host writes that many bytes.
    unsafe { fill_randomly(out.as_mut_ptr(), out.len()) };
}

/// A panic traps, which by itself says nothing of its cause.
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.to_string();
        // SAFETY: the host reads that many bytes.
        unsafe { report_panic(message.as_ptr(), message.len()) };
    }));
}

/// The worker's open files in the origin's private storage.
pub struct AccessHandles;

fn checked(count: f64) -> io::Result<u64> {
    match count {
        0.0.. => Ok(count as u64),
        FULL => Err(ErrorKind::StorageFull.into()),
        _ => Err(io::Error::other("the browser's storage failed")),
    }
}

impl Slots for AccessHandles {
    fn count(&self) -> usize {
        slot_count()
    }

    fn size(&self, slot: usize) -> io::Result<u64> {
        checked(slot_size(slot))
    }

    fn read(&self, slot: usize, out: &mut [u8], offset: u64) -> io::Result<usize> {
        // SAFETY: the host writes at most that many bytes.
        let count = unsafe { slot_read(slot, out.as_mut_ptr(), out.len(), offset as f64) };
        checked(count).map(|count| count as usize)
    }

    fn write(&self, slot: usize, bytes: &[u8], offset: u64) -> io::Result<()> {
        // SAFETY: the host reads that many bytes.
        let count = unsafe { slot_write(slot, bytes.as_ptr(), bytes.len(), offset as f64) };
        // Browsers also show a full quota by a count that is short, or absurd.
        let is_whole = checked(count)? == bytes.len() as u64;
        is_whole.then_some(()).ok_or(ErrorKind::StorageFull.into())
    }

    fn truncate(&self, slot: usize, size: u64) -> io::Result<()> {
        checked(slot_truncate(slot, size as f64)).map(drop)
    }

    fn flush(&self, slot: usize) -> io::Result<()> {
        checked(slot_flush(slot)).map(drop)
    }

    fn random_number(&self) -> u32 {
        let mut bytes = [0; 4];
        random_bytes(&mut bytes);
        u32::from_le_bytes(bytes)
    }
}
