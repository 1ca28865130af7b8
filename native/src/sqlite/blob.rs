//! SQLite's blob handles, which read and write a value in parts.

use std::ffi::c_int;
use std::ptr::{self, NonNull};
use std::rc::Rc;

use super::raw_connection::RawConnection;
use super::strings::c_string;
use super::{Connection, Error, Result, sys};

/// Stands in a row while its triggers run, until the real blob takes its place.
pub const PLACEHOLDER: &[u8] = b"\x9d\x11\xe5\x00livelite placeholder\x00\xc4\x7a\x38";

/// An open blob or text. It keeps its snapshot, and cannot change the value's length.
pub struct Blob {
    raw: NonNull<sys::sqlite3_blob>,
    connection: Rc<RawConnection>,
}

// SAFETY: a blob is stored beside its connection, and moves only with it.
unsafe impl Send for Blob {}

impl Connection {
    /// `place` names a schema, a table and a column. Returns `None` where SQLite gives no handle:
    /// the row holds no blob or text there, or the table has a generated column. For writing, it
    /// also refuses a column of a key or an index, and a table with an index on an expression.
    pub fn open_blob(&self, place: [&str; 3], rowid: i64, may_write: bool) -> Result<Option<Blob>> {
        let [schema, table, column] = place.map(|name| c_string(name, "A name"));
        let (names, mut raw) = ([schema?, table?, column?], ptr::null_mut());
        let [schema, table, column] = names.each_ref().map(|name| name.as_ptr());
        let (db, flags) = (self.raw(), may_write.into());
        // SAFETY: the connection is open, the names are NUL-terminated, and the output is writable.
        let open =
            || unsafe { sys::sqlite3_blob_open(db, schema, table, column, rowid, flags, &mut raw) };
        match self.0.noting_stop(open).0 {
            sys::SQLITE_ERROR => return Ok(None),
            code => self.check(code)?,
        }
        let connection = self.0.clone();
        Ok(NonNull::new(raw).map(|raw| Blob { raw, connection }))
    }

    /// Runs `update` for `length` zeros, which take no memory, and a rowid. It completes an
    /// UPDATE that has run already, so it fires only TEMP triggers and leaves the counters alone.
    pub fn update_to_zeros(&self, update: &str, length: u64, rowid: i64) -> Result<()> {
        // SAFETY: the connection is open, and this only sets a flag.
        let swap_triggers = |are_on| unsafe { sys::llsql_swap_triggers(self.raw(), are_on) };
        let (counters, had_triggers) = (self.counters(), swap_triggers(0));
        let outcome = self.prepare(update).and_then(|mut statement| {
            // SAFETY: the statement is live, and is not running.
            unsafe {
                self.check(sys::sqlite3_bind_zeroblob64(statement.raw(), 1, length))?;
                self.check(sys::sqlite3_bind_int64(statement.raw(), 2, rowid))?;
                // Without a journal of its own, a full database would end the app's whole transaction.
                if self.savepoint_count() > 0 {
                    sys::llsql_swap_statement_journal(statement.raw(), 1);
                }
            }
            statement.execute()
        });
        swap_triggers(had_triggers);
        self.set_counters(counters);
        outcome
    }
}

impl Blob {
    pub fn length(&self) -> usize {
        // SAFETY: the handle is open.
        unsafe { sys::sqlite3_blob_bytes(self.raw.as_ptr()) as usize }
    }

    pub fn read(&self, out: &mut [u8], offset: usize) -> Result<()> {
        let (start, length) = (out.as_mut_ptr().cast(), out.len() as c_int);
        // SAFETY: the handle is open, SQLite checks the range, and `out` is writable for `length` bytes.
        match unsafe { sys::sqlite3_blob_read(self.raw.as_ptr(), start, length, offset as c_int) } {
            sys::SQLITE_ABORT => Err(Error::state(
                "The row changed while its blob was being read.",
            )),
            code => self.connection.check(code),
        }
    }

    pub fn write(&mut self, bytes: &[u8], offset: usize) -> Result<()> {
        let (start, length) = (bytes.as_ptr().cast(), bytes.len() as c_int);
        let raw = self.raw.as_ptr();
        // SAFETY: the handle is open, SQLite checks the range, and `bytes` is readable for `length` bytes.
        let code = unsafe { sys::sqlite3_blob_write(raw, start, length, offset as c_int) };
        self.connection.check(code)
    }
}

impl Drop for Blob {
    fn drop(&mut self) {
        // SAFETY: the handle is closed once. Its code only repeats that of a read or a write.
        unsafe { sys::sqlite3_blob_close(self.raw.as_ptr()) };
    }
}
