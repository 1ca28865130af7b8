//! Files that are deleted, moved or replaced while they are open.
//!
//! Their WAL stays at the old path, where SQLite would take it for that of a new file.
//! So commits to them are refused, and the WAL is emptied into the file that it
//! belongs to: once, since after that it may be the new file's.

use std::ffi::{CStr, CString};
use std::time::Duration;

use crate::exec::Runner;
use crate::files::moved_error;
use crate::sqlite::{Checkpoint, Connection, Limits, Result, sys};

#[derive(Default)]
pub struct MovedFiles {
    /// The schema and path of each whose WAL has been emptied.
    emptied: Vec<(CString, String)>,
}

impl MovedFiles {
    /// Whether the last [`Self::empty_wals`] has left nothing to try again.
    pub fn has_emptied_all(&self, connection: &Connection) -> bool {
        self.emptied == connection.moved_files()
    }

    pub fn has_emptied_main(&self) -> bool {
        self.emptied.iter().any(|(schema, _)| schema == c"main")
    }

    /// Takes all files that have moved, and fails with the name of the first.
    pub fn empty_wals(&mut self, runner: &Runner, moved: &[(CString, String)]) -> Result<()> {
        self.emptied.retain(|known| moved.contains(known));
        let Some((_, path)) = moved.first() else {
            return Ok(());
        };
        runner.watchdog.arm(Limits::waiting_up_to(Duration::ZERO));
        let connection = &runner.connection;
        let empty = |schema: &CStr| connection.checkpoint(Some(schema), Checkpoint::Truncate);
        for file in moved {
            // That fails while a read goes on. Closing comes after every read.
            if !self.emptied.contains(file) && empty(&file.0).is_ok() {
                self.emptied.push(file.clone());
            }
        }
        Err(moved_error(path, sys::SQLITE_READONLY_DBMOVED))
    }
}
