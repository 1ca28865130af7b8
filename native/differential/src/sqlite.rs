//! A connection through either build of SQLite.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_int, c_void};
use std::path::Path;
use std::{ptr, slice};

use livelite_sqlite_sys as sys;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Build {
    Patched,
    Stock,
}

/// Calls a function of SQLite in the given build. `stock.c` has to export it.
macro_rules! call {
    (@any $argument:expr) => { _ };
    ($build:expr, $name:ident($($argument:expr),*)) => {{
        unsafe extern "C" {
            #[link_name = concat!("stock_", stringify!($name))]
            static STOCK: *const c_void;
        }
        let mut function: unsafe extern "C" fn($(call!(@any $argument)),*) -> _ = sys::$name;
        if $build == Build::Stock {
            function = std::mem::transmute_copy(&STOCK);
        }
        function($($argument),*)
    }};
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Integer(i64),
    /// Its bits, so that equal means identical.
    Real(u64),
    Text(String),
    Blob(Vec<u8>),
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<String> for Value {
    fn from(value: String) -> Self {
        Self::Text(value)
    }
}

/// What some steps of a statement gave.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub rows: Vec<Vec<Value>>,
    /// `SQLITE_ROW` if it is still under way, `SQLITE_DONE`, or an error.
    pub code: c_int,
}

impl Answer {
    pub fn is_done(&self) -> bool {
        self.code == sys::SQLITE_DONE
    }
}

/// Keeps a statement for each text, as livelite does, so later runs bind it anew.
pub struct Connection {
    build: Build,
    db: *mut sys::sqlite3,
    statements: HashMap<String, *mut sys::sqlite3_stmt>,
}

impl Connection {
    pub fn open(build: Build, path: &Path) -> Self {
        let path = CString::new(path.to_str().unwrap()).unwrap();
        let mut db = ptr::null_mut();
        // SAFETY: both pointers are valid for the call.
        let code = unsafe { call!(build, sqlite3_open(path.as_ptr(), &raw mut db)) };
        assert_eq!(code, sys::SQLITE_OK);
        // SAFETY: the connection is open.
        unsafe { call!(build, sqlite3_extended_result_codes(db, 1)) };
        let statements = HashMap::new();
        Self {
            build,
            db,
            statements,
        }
    }

    /// Runs `sql` from its start, for at most `limit` rows.
    pub fn start(&mut self, sql: &str, values: &[Value], limit: usize) -> Answer {
        match self.statement(sql) {
            Ok(statement) => {
                self.reset(sql);
                // SAFETY: the statement is this connection's.
                unsafe { call!(self.build, sqlite3_clear_bindings(statement)) };
                (1..)
                    .zip(values)
                    .for_each(|(at, value)| self.bind(statement, at, value));
                self.resume(sql, limit)
            }
            Err(code) => Answer {
                rows: Vec::new(),
                code,
            },
        }
    }

    /// Takes at most `limit` more rows from a statement that is under way.
    pub fn resume(&mut self, sql: &str, limit: usize) -> Answer {
        let (build, statement) = (self.build, self.statements[sql]);
        let (mut rows, mut code) = (Vec::new(), sys::SQLITE_ROW);
        while code == sys::SQLITE_ROW && rows.len() < limit {
            // SAFETY: the statement is this connection's.
            code = unsafe { call!(build, sqlite3_step(statement)) };
            if code == sys::SQLITE_ROW {
                // SAFETY: as above.
                let count = unsafe { call!(build, sqlite3_column_count(statement)) };
                rows.push((0..count).map(|at| self.column(statement, at)).collect());
            } else {
                self.reset(sql);
            }
        }
        Answer { rows, code }
    }

    pub fn reset(&mut self, sql: &str) {
        // SAFETY: the statement is this connection's.
        unsafe { call!(self.build, sqlite3_reset(self.statements[sql])) };
    }

    pub fn last_error(&self) -> String {
        // SAFETY: the connection is open, and the text is copied before its next call.
        let message = unsafe { CStr::from_ptr(call!(self.build, sqlite3_errmsg(self.db))) };
        message.to_string_lossy().into()
    }

    /// One of `sqlite3_stmt_status`'s counts, since it was last asked for.
    pub fn take_count(&self, sql: &str, counter: c_int) -> c_int {
        let statement = self.statements[sql];
        // SAFETY: the statement is this connection's.
        unsafe { call!(self.build, sqlite3_stmt_status(statement, counter, 1)) }
    }

    /// How many pages it has read from its files, since that was last asked.
    pub fn take_cache_misses(&self) -> c_int {
        self.take_status(sys::SQLITE_DBSTATUS_CACHE_MISS)
    }

    pub fn cache_bytes(&self) -> c_int {
        self.take_status(sys::SQLITE_DBSTATUS_CACHE_USED)
    }

    /// Spills every changed page that is not in use.
    pub fn flush_cache(&mut self) {
        // SAFETY: the connection is open.
        let code = unsafe { call!(self.build, sqlite3_db_cacheflush(self.db)) };
        assert_eq!(code, sys::SQLITE_OK);
    }

    fn take_status(&self, counter: c_int) -> c_int {
        let (mut count, mut most) = (0, 0);
        // SAFETY: the connection is open, and the pointers are valid for the call.
        unsafe {
            call!(
                self.build,
                sqlite3_db_status(self.db, counter, &raw mut count, &raw mut most, 1)
            )
        };
        count
    }

    /// Interrupts every statement from now on, once it has taken so many steps.
    pub fn interrupt_after(&mut self, steps: c_int) {
        unsafe extern "C" fn stop(_: *mut c_void) -> c_int {
            1
        }
        let (db, data) = (self.db, ptr::null_mut());
        // SAFETY: the connection is open, and `stop` needs no data.
        unsafe {
            call!(
                self.build,
                sqlite3_progress_handler(db, steps, Some(stop), data)
            )
        };
    }

    fn statement(&mut self, sql: &str) -> Result<*mut sys::sqlite3_stmt, c_int> {
        if let Some(&statement) = self.statements.get(sql) {
            return Ok(statement);
        }
        let (mut statement, text) = (ptr::null_mut(), CString::new(sql).unwrap());
        // SAFETY: the connection is open, and the pointers are valid for the call.
        let code = unsafe {
            let out = &raw mut statement;
            call!(
                self.build,
                sqlite3_prepare_v2(self.db, text.as_ptr(), -1, out, ptr::null_mut())
            )
        };
        if code != sys::SQLITE_OK {
            return Err(code);
        }
        self.statements.insert(sql.to_owned(), statement);
        Ok(statement)
    }

    fn bind(&self, statement: *mut sys::sqlite3_stmt, at: c_int, value: &Value) {
        let (build, copy) = (self.build, sys::SQLITE_TRANSIENT());
        // SAFETY: the statement is this connection's, and SQLite copies the bytes.
        let code = unsafe {
            match value {
                Value::Null => call!(build, sqlite3_bind_null(statement, at)),
                Value::Integer(it) => call!(build, sqlite3_bind_int64(statement, at, *it)),
                Value::Real(bits) => {
                    call!(
                        build,
                        sqlite3_bind_double(statement, at, f64::from_bits(*bits))
                    )
                }
                Value::Text(it) => {
                    let (text, length) = (it.as_ptr().cast(), it.len() as c_int);
                    call!(build, sqlite3_bind_text(statement, at, text, length, copy))
                }
                Value::Blob(it) => {
                    let (bytes, length) = (it.as_ptr().cast(), it.len() as c_int);
                    call!(build, sqlite3_bind_blob(statement, at, bytes, length, copy))
                }
            }
        };
        assert_eq!(code, sys::SQLITE_OK, "binding value {at}");
    }

    fn column(&self, statement: *mut sys::sqlite3_stmt, at: c_int) -> Value {
        let build = self.build;
        // SAFETY: the statement is at a row, and its bytes are copied before the next step.
        unsafe {
            let bytes = || {
                let start = call!(build, sqlite3_column_blob(statement, at));
                match call!(build, sqlite3_column_bytes(statement, at)) {
                    0 => Vec::new(),
                    length => slice::from_raw_parts(start.cast(), length as usize).to_vec(),
                }
            };
            match call!(build, sqlite3_column_type(statement, at)) {
                sys::SQLITE_NULL => Value::Null,
                sys::SQLITE_INTEGER => {
                    Value::Integer(call!(build, sqlite3_column_int64(statement, at)))
                }
                sys::SQLITE_FLOAT => {
                    Value::Real(call!(build, sqlite3_column_double(statement, at)).to_bits())
                }
                sys::SQLITE_TEXT => Value::Text(String::from_utf8_lossy(&bytes()).into()),
                _ => Value::Blob(bytes()),
            }
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: nothing uses the statements or the connection after this.
        let code = unsafe {
            for &statement in self.statements.values() {
                call!(self.build, sqlite3_finalize(statement));
            }
            call!(self.build, sqlite3_close(self.db))
        };
        // Else SQLite has lost track of a statement or blob handle of its own.
        assert!(code == sys::SQLITE_OK || std::thread::panicking());
    }
}
