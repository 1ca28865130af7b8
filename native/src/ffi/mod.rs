//! The C ABI that Dart calls. No panic crosses it, and none of it runs SQL.
//!
//! A channel belongs to one isolate, which makes one call at a time. Dart
//! writes requests into its outbox, and reads replies from its inbox.

mod channel;

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Arc;

use self::channel::{Channel, PostObject};
use crate::wire::buffer::Pooled;

/// What `livelite_exchange` returns when the channel cannot go on.
const BROKEN: isize = -1;

fn guarded<T>(on_panic: T, call: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(on_panic)
}

/// Makes a channel that wakes its isolate through `port`, or returns null.
///
/// # Safety
/// `post` is Dart's `NativeApi.postCObject`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn livelite_channel_new(post: PostObject, port: i64) -> *mut Channel {
    // SAFETY: by the contract.
    guarded(None, || unsafe { Channel::new(post, port) })
        .map_or(ptr::null_mut(), |channel| Box::into_raw(Box::new(channel)))
}

/// Frees a channel, and starts giving back what its client holds. It does not
/// wait for that, so it can be a finalizer.
///
/// # Safety
/// `channel` came from `livelite_channel_new`, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn livelite_channel_free(channel: *mut Channel) {
    // SAFETY: by the contract.
    guarded((), || drop(unsafe { Box::from_raw(channel) }));
}

/// The inbox: `INBOX_BYTES` that never move.
///
/// # Safety
/// `channel` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn livelite_inbox(channel: *mut Channel) -> *mut u8 {
    // SAFETY: by the contract.
    unsafe { &mut *channel }.inbox()
}

/// The outbox, with room for `capacity` bytes and its first `used` kept. Null
/// if there is no memory; the old outbox then stays valid.
///
/// # Safety
/// `channel` is live, and Dart has written the outbox's first `used` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn livelite_outbox(
    channel: *mut Channel,
    used: usize,
    capacity: usize,
) -> *mut u8 {
    // SAFETY: by the contract.
    guarded(ptr::null_mut(), || unsafe {
        (*channel).outbox(used, capacity)
    })
}

/// Submits the outbox's first `length` bytes, then collects replies into the
/// inbox and returns their length. `patience` is how many microseconds to wait
/// for one, or `SUBMIT_ONLY`. An outbox that has grown past
/// `OUTBOX_BYTES` is taken over, so Dart has to ask for another.
///
/// # Safety
/// `channel` is live, and Dart has written the outbox's first `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn livelite_exchange(
    channel: *mut Channel,
    length: usize,
    patience: isize,
) -> isize {
    // SAFETY: by the contract.
    let exchange = || unsafe { (*channel).exchange(length, patience) };
    guarded(None, || exchange().ok()).map_or(BROKEN, |collected| collected as isize)
}

/// Whether a worker can run while the caller does, so that it pays to submit early.
#[unsafe(no_mangle)]
pub extern "C" fn livelite_has_spare_core() -> bool {
    guarded(false, crate::platform::spin::is_possible)
}

/// Keeps a shared buffer beyond the next exchange, until `livelite_release`.
///
/// # Safety
/// `token` is from a frame of the latest exchange, or is retained.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn livelite_retain(token: *const c_void) {
    // SAFETY: by the contract, the token is the pointer of a live `Arc`.
    unsafe { Arc::increment_strong_count(token.cast::<Pooled>()) };
}

/// Undoes one `livelite_retain`, on any thread. It has the form of a
/// `Dart_HandleFinalizer`, whose first argument it ignores.
///
/// # Safety
/// `token` is retained.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn livelite_release(_: *mut c_void, token: *const c_void) {
    // SAFETY: by the contract, this owns one count of the `Arc`.
    guarded((), || unsafe {
        Arc::decrement_strong_count(token.cast::<Pooled>())
    });
}
