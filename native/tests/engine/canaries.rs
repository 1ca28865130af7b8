//! Deliberate faults inside SQLite's own code. `tool/sanitize` runs each alone
//! and expects a report, which shows that the C is instrumented.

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
    thread::scope(|scope| {
        scope.spawn(set);
        set();
    });
}
