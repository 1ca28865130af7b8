//! Where sorts, TEMP tables and statement journals go when they outgrow memory.
//!
//! Android before 13 has no temporary folder. SQLite takes one for the whole
//! process, so it is then given the folder of some database that is open.

use std::ffi::CString;
use std::ptr;

use super::strings::c_string;
use super::{Connection, Error, Result, sys};
use crate::platform::fs::can_write_in;
use crate::platform::sync::Mutex;

/// The folders on offer; SQLite has the last. Empty where the system has one.
static OFFERS: Mutex<Vec<CString>> = Mutex::new(Vec::new());

/// Keeps a folder available to SQLite.
pub struct SpillFolder(Option<CString>);

impl SpillFolder {
    /// Offers `folder` unless the system has one. `None` if neither can be written.
    pub fn secure(folder: &str) -> Result<Option<Self>> {
        let mut offers = OFFERS.lock();
        if offers.is_empty() && has_temporary_folder() {
            return Ok(Some(Self(None)));
        }
        let folder = c_string(folder, "A path")?;
        if !can_write_in(&folder) {
            return Ok(None);
        }
        choose(Some(&folder))?;
        offers.push(folder.clone());
        Ok(Some(Self(Some(folder))))
    }
}

impl Drop for SpillFolder {
    fn drop(&mut self) {
        let mut offers = OFFERS.lock();
        if let Some(at) = offers.iter().rposition(|it| Some(it) == self.0.as_ref()) {
            offers.remove(at);
            // Without memory for the new name, SQLite keeps the old.
            let _ = choose(offers.last());
        }
    }
}

fn choose(folder: Option<&CString>) -> Result<()> {
    // SAFETY: the name is null or NUL-terminated, and is copied.
    match unsafe { sys::llsql_set_temp_directory(folder.map_or(ptr::null(), |it| it.as_ptr())) } {
        sys::SQLITE_OK => Ok(()),
        _ => Err(Error::out_of_memory()),
    }
}

/// Whether SQLite has a folder, other than the working directory, which is not ours to use.
pub(super) fn has_temporary_folder() -> bool {
    // SAFETY: SQLite has been initialised when it looks at folders, under its own lock.
    unsafe { sys::sqlite3_initialize() == sys::SQLITE_OK && sys::llsql_has_temp_directory() != 0 }
}

impl Connection {
    /// Call once a transaction has begun. SQLite walks a journal in memory from its
    /// start for each statement, so under a savepoint their time would be quadratic.
    pub fn spill_statement_journals(&self) {
        // SAFETY: the connection is open, and this only clears a flag of each pager.
        unsafe { sys::llsql_spill_statement_journals(self.raw()) };
    }
}
