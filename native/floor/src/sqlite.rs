//! As little as can stand between a loop and SQLite's public C API. It shares
//! nothing with the core's wrappers, whose cost it is there to show.

use std::ffi::{CStr, CString, c_int};
use std::hint::black_box;
use std::ptr::{null, null_mut};

use livelite_sqlite_sys as ffi;

use crate::Result;

pub enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

/// A cell of the current row, whose bytes SQLite owns.
enum Cell<'row> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'row [u8]),
    Blob(&'row [u8]),
}

pub struct Connection(*mut ffi::sqlite3);

impl Connection {
    pub fn open(path: &str) -> Result<Self> {
        let path = CString::new(path)?;
        let mut connection = Self(null_mut());
        let flags = ffi::SQLITE_OPEN_READWRITE | ffi::SQLITE_OPEN_NOMUTEX;
        // SAFETY: the path is terminated, and the handle is written to a live field.
        let code = unsafe {
            ffi::sqlite3_initialize();
            ffi::sqlite3_open_v2(path.as_ptr(), &mut connection.0, flags, null())
        };
        connection.check(code)?;
        Ok(connection)
    }

    pub fn execute(&self, sql: &str) -> Result<()> {
        let sql = CString::new(sql)?;
        // SAFETY: the connection is open and the text is terminated.
        self.check(unsafe { ffi::sqlite3_exec(self.0, sql.as_ptr(), None, null_mut(), null_mut()) })
    }

    pub fn prepare(&self, sql: &str) -> Result<Statement<'_>> {
        let sql = CString::new(sql)?;
        let mut raw = null_mut();
        // SAFETY: the connection is open and the text is terminated.
        let code =
            unsafe { ffi::sqlite3_prepare_v2(self.0, sql.as_ptr(), -1, &mut raw, null_mut()) };
        self.check(code)?;
        Ok(Statement {
            connection: self,
            raw,
        })
    }

    fn check(&self, code: c_int) -> Result<()> {
        if matches!(code, ffi::SQLITE_OK | ffi::SQLITE_ROW | ffi::SQLITE_DONE) {
            return Ok(());
        }
        // SAFETY: SQLite returns a terminated message for any handle, even a null one.
        let message = unsafe { CStr::from_ptr(ffi::sqlite3_errmsg(self.0)) };
        Err(message.to_string_lossy().into())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: statements borrow the connection, so none is left.
        unsafe { ffi::sqlite3_close_v2(self.0) };
    }
}

pub struct Statement<'a> {
    connection: &'a Connection,
    raw: *mut ffi::sqlite3_stmt,
}

impl Statement<'_> {
    /// Binds as many of `parameters` as the statement takes, and reads every
    /// cell. Returns the number of rows read or, for a write, changed.
    pub fn run(&mut self, parameters: &[Value]) -> Result<u64> {
        // SAFETY: the statement is live.
        let wanted = unsafe { ffi::sqlite3_bind_parameter_count(self.raw) };
        if parameters.len() < wanted as usize {
            return Err("too few parameters".into());
        }
        for (index, value) in (1..=wanted).zip(parameters) {
            // SAFETY: the bytes outlive the steps below, and the next run binds anew.
            self.connection.check(unsafe { self.bind(index, value) })?;
        }
        let columns = self.column_count();
        let mut rows = 0;
        while self.step()? {
            for column in 0..columns {
                black_box(self.cell(column));
            }
            rows += 1;
        }
        // SAFETY: the statement and its connection are live.
        let changes = unsafe {
            ffi::sqlite3_reset(self.raw);
            ffi::sqlite3_changes(self.connection.0)
        };
        Ok(if columns == 0 { changes as u64 } else { rows })
    }

    pub fn collect(mut self) -> Result<Vec<Vec<Value>>> {
        let mut rows = Vec::new();
        while self.step()? {
            let row = (0..self.column_count()).map(|column| match self.cell(column) {
                Cell::Null => Value::Null,
                Cell::Integer(number) => Value::Integer(number),
                Cell::Real(number) => Value::Real(number),
                Cell::Text(bytes) => Value::Text(bytes.to_vec()),
                Cell::Blob(bytes) => Value::Blob(bytes.to_vec()),
            });
            rows.push(row.collect());
        }
        Ok(rows)
    }

    /// # Safety
    /// SQLite does not copy `value`, so it must outlive each step that uses it.
    unsafe fn bind(&mut self, index: c_int, value: &Value) -> c_int {
        let (raw, keep) = (self.raw, ffi::SQLITE_STATIC());
        // SAFETY: the statement is live, and each pointer comes with its own length.
        unsafe {
            match value {
                Value::Null => ffi::sqlite3_bind_null(raw, index),
                Value::Integer(number) => ffi::sqlite3_bind_int64(raw, index, *number),
                Value::Real(number) => ffi::sqlite3_bind_double(raw, index, *number),
                Value::Text(text) => {
                    ffi::sqlite3_bind_text(raw, index, text.as_ptr().cast(), text.len() as _, keep)
                }
                Value::Blob(blob) => {
                    ffi::sqlite3_bind_blob(raw, index, blob.as_ptr().cast(), blob.len() as _, keep)
                }
            }
        }
    }

    fn column_count(&self) -> c_int {
        // SAFETY: the statement is live.
        unsafe { ffi::sqlite3_column_count(self.raw) }
    }

    fn step(&mut self) -> Result<bool> {
        // SAFETY: the statement is live.
        let code = unsafe { ffi::sqlite3_step(self.raw) };
        self.connection.check(code)?;
        Ok(code == ffi::SQLITE_ROW)
    }

    fn cell(&self, column: c_int) -> Cell<'_> {
        // SAFETY: the statement is on a row. Its bytes are not converted, so
        // they stay put until the next step, which the borrow rules out.
        unsafe {
            let value = ffi::sqlite3_column_value(self.raw, column);
            let bytes = |start: *const u8| match ffi::sqlite3_value_bytes(value) {
                0 => &[][..],
                length => std::slice::from_raw_parts(start, length as usize),
            };
            match ffi::sqlite3_value_type(value) {
                ffi::SQLITE_INTEGER => Cell::Integer(ffi::sqlite3_value_int64(value)),
                ffi::SQLITE_FLOAT => Cell::Real(ffi::sqlite3_value_double(value)),
                // Read as a blob, text is not copied to be given a terminator.
                ffi::SQLITE_TEXT => Cell::Text(bytes(ffi::sqlite3_value_blob(value).cast())),
                ffi::SQLITE_BLOB => Cell::Blob(bytes(ffi::sqlite3_value_blob(value).cast())),
                _ => Cell::Null,
            }
        }
    }
}

impl Drop for Statement<'_> {
    fn drop(&mut self) {
        // SAFETY: the statement is finalized only here.
        unsafe { ffi::sqlite3_finalize(self.raw) };
    }
}
