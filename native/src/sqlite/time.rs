//! The time of day as SQL gets it, and whether SQL has asked for it.
//!
//! The text of a query cannot tell that: `'now'` may be bound, stored or computed.
//! But SQLite always asks its VFS, on the thread that runs the statement.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;

use super::{Connection, sys};
use crate::platform::clock;
use crate::platform::sync::Mutex;

/// The start of 1970, in SQLite's milliseconds since noon of Julian day 0.
const UNIX_EPOCH: i64 = 210_866_760_000_000;

thread_local!(static WAS_READ: Cell<bool> = const { Cell::new(false) });

/// Runs `work`, and says whether any SQL in it asked for the time.
#[inline]
pub fn noting_clock<T>(work: impl FnOnce() -> T) -> (T, bool) {
    WAS_READ.set(false);
    (work(), WAS_READ.get())
}

/// The time for an SQL function.
pub(super) fn unix_millis() -> i64 {
    WAS_READ.set(true);
    clock::unix_millis()
}

pub(super) unsafe extern "C" fn julian_millis(_: *mut sys::sqlite3_vfs, out: *mut i64) -> c_int {
    // SAFETY: SQLite passes a writable output.
    unsafe { *out = UNIX_EPOCH + unix_millis() };
    sys::SQLITE_OK
}

impl Connection {
    /// Has its VFS take the time from this file.
    pub(super) fn use_own_clock(&self) {
        static CHANGING: Mutex<()> = Mutex::new(());
        type Method = unsafe extern "C" fn(*mut sys::sqlite3_vfs, *mut i64) -> c_int;
        static OWN: Method = julian_millis;
        let (_only_one, vfs) = (CHANGING.lock(), self.vfs());
        // SAFETY: a connection's VFS is writable, and outlives it. Only the first connection
        // on a VFS changes it, and the others pass this lock before they run any SQL.
        unsafe {
            let current = (*vfs).xCurrentTimeInt64;
            if !current.is_some_and(|it| ptr::fn_addr_eq(it, OWN)) {
                (*vfs).xCurrentTimeInt64 = Some(OWN);
            }
        }
    }

    pub(super) fn vfs(&self) -> *mut sys::sqlite3_vfs {
        // SAFETY: this control writes a pointer to a VFS.
        unsafe { (self.0).file_control(c"main", sys::SQLITE_FCNTL_VFS_POINTER, ptr::null_mut()) }
    }
}
