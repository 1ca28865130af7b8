//! Calls that act on a connection's files, rather than run SQL.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;

use super::strings::copy_text;
use super::{Connection, Error, Result, sys};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Checkpoint {
    /// Copies what it can, and waits for nobody.
    Passive = sys::SQLITE_CHECKPOINT_PASSIVE,
    /// Copies everything, and waits until no reader is in the WAL.
    Restart = sys::SQLITE_CHECKPOINT_RESTART,
    /// Waits for readers, then empties the WAL.
    Truncate = sys::SQLITE_CHECKPOINT_TRUNCATE,
}

pub fn library_version() -> &'static str {
    // SAFETY: SQLite returns a static, NUL-terminated string.
    unsafe { CStr::from_ptr(sys::sqlite3_libversion()) }
        .to_str()
        .unwrap_or_default()
}

impl Connection {
    /// Checkpoints one file, or all; true if every frame of the first was copied.
    pub fn checkpoint(&self, schema: Option<&CStr>, mode: Checkpoint) -> Result<bool> {
        let schema = schema.map_or(ptr::null(), CStr::as_ptr);
        let (mode, mut frames, mut copied) = (mode as c_int, 0, 0);
        // SAFETY: the connection is open, and both outputs are writable.
        self.check(unsafe {
            sys::sqlite3_wal_checkpoint_v2(self.raw(), schema, mode, &mut frames, &mut copied)
        })?;
        Ok(frames == copied)
    }

    /// Makes the running statements fail at their next step.
    pub fn interrupt(&self) {
        // SAFETY: the connection is open.
        unsafe { sys::sqlite3_interrupt(self.raw()) };
    }

    /// The schema and the path of each file whose path now leads to another file, or to none.
    /// A file that has lost its WAL is among them.
    pub fn moved_files(&self) -> Vec<(CString, String)> {
        let db = self.raw();
        // SAFETY: the connection is open, and the names are copied before any other call.
        unsafe {
            let moved = schemas(db).filter(|&(_, name)| has_moved(db, name));
            let path = |name| copy_text(sys::sqlite3_db_filename(db, name)).unwrap_or_default();
            moved
                .map(|(_, name)| (CStr::from_ptr(name).to_owned(), path(name)))
                .chain(self.lost_wals())
                .collect()
        }
    }

    pub fn page_size(&self) -> Result<i64> {
        self.query_integer("PRAGMA main.page_size")
    }

    /// Whether another connection has a lock on the main file, as each one in
    /// WAL mode has until it closes. Nothing is read, so no key is needed.
    pub fn is_file_in_use(self) -> bool {
        let mut file: *mut sys::sqlite3_file = ptr::null_mut();
        // SAFETY: this control writes a pointer to the connection's own file.
        // Locks rise in the order that SQLite requires, and closing drops them.
        unsafe {
            let (control, out) = (sys::SQLITE_FCNTL_FILE_POINTER, (&raw mut file).cast());
            sys::sqlite3_file_control(self.raw(), c"main".as_ptr(), control, out);
            let methods = file.as_ref().and_then(|file| file.pMethods.as_ref());
            methods
                .and_then(|methods| methods.xLock)
                .is_some_and(|lock| {
                    let levels = [
                        sys::SQLITE_LOCK_SHARED,
                        sys::SQLITE_LOCK_RESERVED,
                        sys::SQLITE_LOCK_EXCLUSIVE,
                    ];
                    let mut codes = levels.into_iter().map(|level| lock(file, level));
                    codes.find(|&code| code != sys::SQLITE_OK) == Some(sys::SQLITE_BUSY)
                })
        }
    }

    /// Copies the main file into `target`'s. `proceed` gets the fraction done.
    pub fn copy_into(&self, target: &Self, mut proceed: impl FnMut(f64) -> bool) -> Result<()> {
        const PAGES_PER_STEP: c_int = 256;
        let main = c"main".as_ptr();
        // SAFETY: both connections are open, and the backup is used only until
        // it is finished, once.
        unsafe {
            let backup = sys::sqlite3_backup_init(target.raw(), main, self.raw(), main);
            if backup.is_null() {
                return target.check(sys::sqlite3_errcode(target.raw()).max(sys::SQLITE_ERROR));
            }
            let code = loop {
                let code = sys::sqlite3_backup_step(backup, PAGES_PER_STEP);
                let left = f64::from(sys::sqlite3_backup_remaining(backup));
                let total = f64::from(sys::sqlite3_backup_pagecount(backup).max(1));
                if code != sys::SQLITE_OK || !proceed(1.0 - left / total) {
                    break code;
                }
            };
            let finished = sys::sqlite3_backup_finish(backup);
            match code {
                sys::SQLITE_OK => Err(Error::cancelled()),
                sys::SQLITE_DONE => target.check(finished),
                failure => target.check(failure),
            }
        }
    }

    /// Replaces the main file's contents by `source`'s, in one transaction that fires no hook.
    pub fn overwrite_with(&self, source: &Self, proceed: impl FnMut(f64) -> bool) -> Result<()> {
        // SAFETY: the connection is open, and this only sets a flag.
        let check_tags =
            |is_on: bool| unsafe { sys::llsql_check_page_tags(self.raw(), is_on.into()) };
        // SQLite reads each page before it replaces it, and a damaged one must not be in the way.
        check_tags(false);
        let outcome = source.copy_into(self, proceed);
        check_tags(true);
        self.release_memory();
        outcome
    }

    /// Forgets every kind of virtual table.
    pub fn drop_modules(&self) {
        // SAFETY: the connection is open, and a null list keeps none.
        unsafe { sys::sqlite3_drop_modules(self.raw(), ptr::null_mut()) };
    }

    /// Frees the cached pages that no statement or transaction needs.
    pub fn release_memory(&self) {
        // SAFETY: the connection is open.
        unsafe { sys::sqlite3_db_release_memory(self.raw()) };
    }
}

/// # Safety
/// `db` is an open connection that no other thread uses while the iterator lives.
pub(super) unsafe fn schemas(
    db: *mut sys::sqlite3,
) -> impl Iterator<Item = (c_int, *const c_char)> {
    // SAFETY: by the contract; an index past the last gives null.
    let names = (0..).map(move |at| (at, unsafe { sys::sqlite3_db_name(db, at) }));
    // The TEMP schema's file has no path.
    names
        .take_while(|(_, name)| !name.is_null())
        .filter(|(at, _)| *at != 1)
}

/// # Safety
/// As above, and `schema` is NUL-terminated.
pub(super) unsafe fn has_moved(db: *mut sys::sqlite3, schema: *const c_char) -> bool {
    let mut has_moved: c_int = 0;
    let (control, out) = (sys::SQLITE_FCNTL_HAS_MOVED, (&raw mut has_moved).cast());
    // SAFETY: by the contract; this control writes an int, or nothing.
    unsafe {
        // Nor has a file that was attached as `''`.
        let has_path = sys::sqlite3_db_filename(db, schema)
            .as_ref()
            .is_some_and(|first| *first != 0);
        has_path
            && sys::sqlite3_file_control(db, schema, control, out) == sys::SQLITE_OK
            && has_moved != 0
    }
}
