//! A connection's files and their WALs: bringing them to rest, and noticing that a file
//! has moved or was written over.

use std::ffi::{CStr, CString, c_int};
use std::sync::Arc;

use super::memory::is_memory_name;
use super::raw_connection::RawConnection;
use super::{Checkpoint, Connection, Error, Result, Stamps, sys};
use crate::platform::notifier::CommitFile;
use crate::platform::{IS_WEB, clock};
use crate::tuning::{OVERWRITE_CHECK_GAP, WAL_SIZE_LIMIT};

/// One of a connection's files, for as long as nothing is attached or detached.
#[derive(Clone, Copy)]
struct File<'a> {
    connection: &'a RawConnection,
    index: c_int,
    schema: &'a CStr,
    path: &'a CStr,
}

impl File<'_> {
    /// Asks one of the questions that take a connection and the index of a schema.
    fn is(self, question: unsafe extern "C" fn(*mut sys::sqlite3, c_int) -> c_int) -> bool {
        // SAFETY: the connection is open, and has this schema.
        unsafe { question(self.connection.raw(), self.index) != 0 }
    }

    /// Whether its path now leads to another file, or to none.
    fn has_moved(self) -> bool {
        // SAFETY: this control writes an int, or nothing.
        unsafe { (self.connection).file_control(self.schema, sys::SQLITE_FCNTL_HAS_MOVED, 0) != 0 }
    }

    /// True if the file has changed though nobody has committed.
    fn is_overwritten(self) -> bool {
        let Some(stamps) = self.connection.stamps.get() else {
            return false;
        };
        let (mut commit, mut hash) = (0, 0);
        // SAFETY: the connection is open and has this schema, and both outputs are writable.
        let is_whole =
            unsafe { sys::llsql_stamp(self.connection.raw(), self.index, &mut commit, &mut hash) };
        stamps.update(self.path, |stamp| {
            if is_whole != 0
                && let Some(before) = stamp.seen.replace((commit, hash))
            {
                stamp.is_overwritten |= before.0 == commit && before.1 != hash;
            }
            stamp.is_overwritten
        })
    }

    /// Unsynced commits come so fast that a look for each would be felt, so those of one moment
    /// share it. The file is safe either way, since a checkpoint makes its own.
    fn refuses_commit(self) -> bool {
        let (checked_at, now) = (&self.connection.checked_at, clock::now());
        if self.index == 0 && self.is(sys::llsql_syncs_late) {
            if (checked_at.get()).is_some_and(|at| now - at < OVERWRITE_CHECK_GAP) {
                return self.is_overwritten();
            }
            checked_at.set(Some(now));
        }
        self.is_overwritten_under_snapshot()
    }

    /// As [`Self::is_overwritten`], but also before the file has come to rest. A snapshot must be open.
    fn is_overwritten_under_snapshot(self) -> bool {
        let Some(stamps) = self.connection.stamps.get() else {
            return false;
        };
        // SAFETY: the connection is open, and has this schema.
        let hash_now = || unsafe { sys::llsql_hash_start(self.connection.raw(), self.index) };
        let hash = hash_now();
        // The full look can read much of the WAL, so it is made once for each header.
        if stamps.update(self.path, |stamp| stamp.owner != Some(hash)) {
            let is_foreign = self.is(sys::llsql_has_foreign_wal);
            // A header that a checkpoint was writing meanwhile proves nothing.
            if hash_now() == hash {
                stamps.update(self.path, |stamp| {
                    stamp.owner = Some(hash);
                    stamp.is_overwritten |= is_foreign;
                });
            }
        }
        self.is_overwritten()
    }
}

impl RawConnection {
    /// The files that outlive the connection: not TEMP, and not in memory.
    fn files(&self) -> impl Iterator<Item = File<'_>> {
        let describe = |index| {
            // SAFETY: the connection is open, and keeps both names while the schema is attached.
            // An index past the last gives null.
            unsafe {
                let schema = sys::sqlite3_db_name(self.raw(), index);
                let schema = (!schema.is_null()).then(|| CStr::from_ptr(schema))?;
                let path = sys::sqlite3_db_filename(self.raw(), schema.as_ptr());
                let path = (!path.is_null()).then(|| CStr::from_ptr(path));
                Some(File {
                    connection: self,
                    index,
                    schema,
                    path: path.unwrap_or_default(),
                })
            }
        };
        const TEMP: c_int = 1;
        let files = (0..).filter(|&index| index != TEMP).map_while(describe);
        // A file that was attached as `''` has no path.
        files.filter(|file| !file.path.is_empty() && !is_memory_name(file.path))
    }

    /// The files that something other than SQLite can reach, which in a browser is none.
    fn open_to_others(&self) -> impl Iterator<Item = File<'_>> {
        self.files().filter(|_| !IS_WEB)
    }

    /// The commit hook calls this. It returns false if a file that has changed must not take the commit.
    pub(super) fn prepare_commit(&self) -> bool {
        let mut changed = (self.files()).filter(|file| file.is(sys::llsql_has_changed_pages));
        changed.all(|file| {
            !file.has_moved()
                && (IS_WEB || !file.refuses_commit() && file.is(sys::llsql_prepare_commit))
        })
    }
}

impl Connection {
    /// From now on, it notices that one of its files was written over.
    pub fn share_stamps(&self, stamps: Arc<Stamps>) {
        self.0.stamps.get_or_init(|| stamps);
    }

    /// An error if something other than SQLite has written over one of the files.
    pub fn require_not_overwritten(&self) -> Result<()> {
        let found = self.0.open_to_others().find(|file| file.is_overwritten());
        found.map_or(Ok(()), overwritten)
    }

    /// The same for the main file, but also before it has come to rest. A snapshot must be open.
    pub fn require_sound_snapshot(&self) -> Result<()> {
        let mut main = self.0.open_to_others().filter(|file| file.index == 0);
        (main.find(|file| file.is_overwritten_under_snapshot())).map_or(Ok(()), overwritten)
    }

    /// As [`Self::require_sound_snapshot`], where no transaction is open.
    pub fn require_own_file(&self) -> Result<()> {
        self.execute("BEGIN")?;
        // This opens the snapshot. A file that is too damaged for that can still be restored.
        let _ = self.execute("PRAGMA main.schema_version");
        let outcome = self.require_sound_snapshot();
        if self.in_transaction() {
            self.execute("ROLLBACK")?;
        }
        outcome
    }

    /// The schema and the path of each file that has moved, or whose WAL or its index has.
    pub fn moved_files(&self) -> Vec<(CString, String)> {
        // SAFETY: the connection is open, and has this schema.
        let is_lost = |file: &File| unsafe { sys::llsql_has_lost_wal(self.raw(), file.index, 1) };
        let moved = self.0.files().filter(|file| file.has_moved());
        let lost = self.0.open_to_others().filter(|file| is_lost(file) != 0);
        (moved.map(|file| (file.schema.to_owned(), file.path.to_string_lossy().into())))
            .chain(lost.map(|file| (file.schema.to_owned(), wal_path(file) + " or its -shm")))
            .collect()
    }

    /// Where a commit to any of its databases would be written. Those in memory have no such file.
    pub fn commit_files(&self) -> Vec<CommitFile> {
        let files = self.0.files().map(|file| {
            let is_wal = file.is(sys::llsql_has_wal);
            let path = file.path.to_string_lossy().into_owned() + if is_wal { "-wal" } else { "" };
            CommitFile { path, is_wal }
        });
        files.collect()
    }

    /// Whether some file lacks commits that its WAL has, as far as this connection has seen.
    pub fn can_rest(&self) -> bool {
        (self.0.open_to_others()).any(|file| file.is(sys::llsql_can_rest))
    }

    /// The paths of the WALs whose commits are synced only by a checkpoint.
    pub fn unsynced_wals(&self) -> Vec<String> {
        let files = self.0.files().filter(|file| file.is(sys::llsql_syncs_late));
        files.map(wal_path).collect()
    }

    /// Moves every commit into its file, syncs that, and leaves its WAL with no valid frame.
    /// It tries all files, and gives the first failure. No transaction may be open.
    pub fn rest(&self) -> Result<()> {
        let files = (self.0.open_to_others()).filter(|file| file.is(sys::llsql_can_rest));
        let outcomes: Vec<_> = files.map(|file| self.rest_file(file)).collect();
        outcomes.into_iter().collect()
    }

    fn rest_file(&self, file: File<'_>) -> Result<()> {
        // A checkpoint that stops short leaves a mix of old and new pages, so a copy would be corrupt.
        if file.is(sys::llsql_has_reader_behind) {
            return Err(Error::of_code(sys::SQLITE_BUSY));
        }
        if let Err(error) = self.checkpoint(Some(file.schema), Checkpoint::Restart)
            && error.extended_code != sys::SQLITE_READONLY_DBMOVED
        {
            return Err(error);
        }
        // This takes the stamp that later looks are compared with.
        file.is_overwritten();
        // SAFETY: the connection is open, and has this schema.
        match unsafe { sys::llsql_empty_wal(self.raw(), file.index, WAL_SIZE_LIMIT) } {
            sys::SQLITE_OK => {}
            sys::SQLITE_READONLY_DBMOVED => (self.0.stamps.get().iter())
                .for_each(|it| it.update(file.path, |stamp| stamp.is_overwritten = true)),
            code => return Err(Error::of_code(code)),
        }
        match file.is_overwritten() {
            true => overwritten(file),
            false => Ok(()),
        }
    }
}

fn wal_path(file: File<'_>) -> String {
    format!("{}-wal", file.path.to_string_lossy())
}

fn overwritten(file: File<'_>) -> Result<()> {
    let cause = "was written over while it was open. Close or detach it, and open it anew.";
    let message = format!("{} {cause}", file.path.to_string_lossy());
    Err(Error::sqlite(sys::SQLITE_READONLY_DBMOVED, message))
}
