//! Native code that an app adds to a connection. A browser can load none.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;

use super::strings::{c_string, copy_text};
use super::{Connection, Error, Result, sys};

impl Connection {
    /// Loads a library. SQL's `load_extension()` stays off.
    pub fn load_extension(&self, path: &str, entry_point: Option<&str>) -> Result<()> {
        let path = c_string(path, "A path")?;
        let entry_point = entry_point
            .map(|name| c_string(name, "A name"))
            .transpose()?;
        let entry_point = entry_point.as_deref().map_or(ptr::null(), CStr::as_ptr);
        let mut message = ptr::null_mut();
        // SAFETY: the connection is open, the strings outlive the call, and the
        // option takes an int and a nullable pointer.
        unsafe {
            let allow = |is_allowed: c_int| {
                let option = sys::SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION;
                sys::sqlite3_db_config(self.raw(), option, is_allowed, ptr::null_mut::<c_int>())
            };
            allow(1);
            let code =
                sys::sqlite3_load_extension(self.raw(), path.as_ptr(), entry_point, &mut message);
            allow(0);
            extension_outcome(code, message)
        }
    }

    /// Runs an extension that is already in the process. Like a library to
    /// load, the address is native code that the app vouches for.
    pub fn run_extension(&self, entry_point: usize) -> Result<()> {
        let mut message = ptr::null_mut();
        // SAFETY: the connection is open, and the app vouches for the address.
        unsafe {
            let code = sys::llsql_run_extension(self.raw(), entry_point, &mut message);
            extension_outcome(code, message)
        }
    }
}

/// # Safety
/// `text` is null, or a string from SQLite's allocator that nothing else owns.
unsafe fn extension_outcome(code: c_int, text: *mut c_char) -> Result<()> {
    // SAFETY: by the contract.
    let message = unsafe {
        let copy = copy_text(text);
        sys::sqlite3_free(text.cast());
        copy
    };
    // The low byte, because SQLITE_OK_LOAD_PERMANENTLY is a success too.
    if code & 0xff == sys::SQLITE_OK {
        return Ok(());
    }
    let message = message.unwrap_or_else(|| "its entry point failed".into());
    Err(Error::sqlite(code, message).within("Cannot load an extension"))
}
