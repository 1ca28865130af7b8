//! Deliberate faults inside SQLite's own code. `tool/sanitize` runs each alone
//! and expects a report, which shows that the C is instrumented.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use livelite::sqlite::{Connection, sys};

#[test]
#[ignore = "misuses memory, for tool/sanitize to catch"]
fn address() {
    let connection = Connection::open_scratch().unwrap();
    let db = connection.raw();
    drop(connection);
    // SAFETY: none; the connection has been freed.
    unsafe { sys::sqlite3_last_insert_rowid(db) };
}

#[test]
#[ignore = "races, for tool/sanitize to catch"]
fn thread() {
    let connection = Connection::open_scratch().unwrap();
    let db = connection.raw().expose_provenance();
    // SAFETY: none; a connection has no mutex, and two threads write to it.
    let set = || unsafe {
        sys::sqlite3_set_last_insert_rowid(std::ptr::with_exposed_provenance_mut(db), 1);
    };
    // Relaxed, so the writes take turns without being ordered.
    let is_set = AtomicBool::new(false);
    thread::scope(|scope| {
        let first = scope.spawn(|| {
            set();
            is_set.store(true, Ordering::Relaxed);
        });
        while !is_set.load(Ordering::Relaxed) {
            thread::yield_now();
        }
        set();
        first.join().unwrap();
    });
}
