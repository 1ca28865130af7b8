//! Watching what a connection changes.

use std::cell::{RefCell, RefMut};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::rc::Rc;

use super::connection::Handle;
use super::maintenance::has_changed_moved_file;
use super::{Connection, PreUpdate, sys};

/// What changes a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// The statement itself; with the rowid, if it inserts a row that has one.
    Statement(Option<i64>),
    /// A trigger, a cascade, or a virtual table that keeps its data in tables.
    Other,
}

/// Only `row` may panic.
pub trait Observer {
    /// A row is about to change.
    fn row(&mut self, change: &PreUpdate<'_>, author: Author);
    /// `row` panicked, so its record is incomplete.
    fn lost_track(&mut self);
    /// A write transaction is about to commit; it may still fail.
    fn committing(&mut self);
    fn rolled_back(&mut self);
    /// A WAL holds this many frames after a commit.
    fn wal_grew(&mut self, is_main: bool, frames: u32);
}

/// An observer that is registered on a connection for as long as this lives.
/// It takes the place of SQLite's automatic checkpoints. A commit to a file that
/// has moved fails with `SQLITE_CONSTRAINT_COMMITHOOK`: SQLite checks that only without a WAL.
pub struct Hooks<T: Observer> {
    state: Box<State<T>>,
}

// SAFETY: they are stored beside their connection, and move only with it.
unsafe impl<T: Observer + Send> Send for Hooks<T> {}

struct State<T> {
    observer: RefCell<T>,
    connection: Rc<Handle>,
}

impl<T: Observer> Hooks<T> {
    pub fn install(connection: &Connection, observer: T) -> Self {
        let hooks = Self {
            state: Box::new(State {
                observer: RefCell::new(observer),
                connection: connection.0.clone(),
            }),
        };
        hooks.register();
        hooks
    }

    /// Needed again after `PRAGMA wal_autocheckpoint`, which replaces one of them.
    pub fn register(&self) {
        let data = ptr::from_ref(&*self.state).cast_mut().cast();
        // SAFETY: the connection is open, `data` is the boxed state that
        // the callbacks expect, and `drop` unregisters them before it is freed.
        unsafe {
            let db = self.state.connection.raw();
            sys::sqlite3_preupdate_hook(db, Some(on_row::<T>), data);
            sys::sqlite3_commit_hook(db, Some(on_commit::<T>), data);
            sys::sqlite3_rollback_hook(db, Some(on_rollback::<T>), data);
            sys::sqlite3_wal_hook(db, Some(on_wal::<T>), data);
        }
    }

    /// Must not be held while the connection writes.
    pub fn observer(&self) -> RefMut<'_, T> {
        self.state.observer.borrow_mut()
    }
}

impl<T: Observer> Drop for Hooks<T> {
    fn drop(&mut self) {
        // SAFETY: the connection is open.
        unsafe {
            let db = self.state.connection.raw();
            sys::sqlite3_preupdate_hook(db, None, ptr::null_mut());
            sys::sqlite3_commit_hook(db, None, ptr::null_mut());
            sys::sqlite3_rollback_hook(db, None, ptr::null_mut());
            sys::sqlite3_wal_hook(db, None, ptr::null_mut());
        }
    }
}

/// # Safety
/// `data` is the pointer that [`Hooks::install`] registered.
unsafe fn with_observer<T>(data: *mut c_void, call: impl FnOnce(&mut T)) {
    // SAFETY: by the contract.
    if let Ok(mut observer) = unsafe { &*data.cast::<State<T>>() }
        .observer
        .try_borrow_mut()
    {
        call(&mut observer);
    }
}

unsafe extern "C" fn on_row<T: Observer>(
    data: *mut c_void,
    db: *mut sys::sqlite3,
    op: c_int,
    schema: *const c_char,
    table: *const c_char,
    old_rowid: i64,
    new_rowid: i64,
) {
    // SAFETY: SQLite passes the registered pointer and its own hook arguments.
    unsafe {
        let is_new_rowid = op == sys::SQLITE_INSERT && sys::llsql_preupdate_has_rowid(db) != 0;
        let author = match sys::llsql_preupdate_is_direct(db) {
            0 => Author::Other,
            _ => Author::Statement(is_new_rowid.then_some(new_rowid)),
        };
        let change = PreUpdate::new(db, op, schema, table, old_rowid, new_rowid);
        with_observer(data, |observer: &mut T| {
            let record = || observer.row(&change, author);
            if catch_unwind(AssertUnwindSafe(record)).is_err() {
                observer.lost_track();
            }
        });
    }
}

unsafe extern "C" fn on_commit<T: Observer>(data: *mut c_void) -> c_int {
    // SAFETY: SQLite passes the registered pointer, on the thread that uses the connection.
    unsafe {
        if has_changed_moved_file((*data.cast::<State<T>>()).connection.raw()) {
            return 1;
        }
        with_observer(data, T::committing);
    }
    0
}

unsafe extern "C" fn on_rollback<T: Observer>(data: *mut c_void) {
    // SAFETY: SQLite passes the registered pointer.
    unsafe { with_observer(data, T::rolled_back) };
}

unsafe extern "C" fn on_wal<T: Observer>(
    data: *mut c_void,
    _: *mut sys::sqlite3,
    schema: *const c_char,
    frames: c_int,
) -> c_int {
    // SAFETY: SQLite passes the registered pointer and a NUL-terminated name.
    unsafe {
        let is_main = CStr::from_ptr(schema) == c"main";
        with_observer(data, |observer: &mut T| {
            observer.wal_grew(is_main, frames as u32)
        });
    }
    sys::SQLITE_OK
}
