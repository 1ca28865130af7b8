//! Gives a staged database a path that no file has.
//!
//! It is copied beside the path, synced and renamed. Processes that do so take turns through
//! a lock, and whoever then finds a file at the path leaves it alone.

use super::location::{self, SEED_LOCK_SUFFIX, SEED_SUFFIX};
use super::{Draft, Settings, backup, transfer};
use crate::exec::Runner;
use crate::platform::fs;
use crate::sqlite::{Connection, Error, Limits, Result, sys};

/// `path` is resolved, and the caller has claimed it.
pub fn place(staged: &Settings, path: &str, limits: &Limits) -> Result<()> {
    let outcome = Lock::take(path, limits).and_then(|lock| {
        let outcome = write(staged, path, &lock, limits);
        lock.release();
        outcome
    });
    // Whoever was first may have removed our draft or our lock.
    outcome.or_else(|error| fs::size(path).map(drop).ok_or(error))
}

fn write(staged: &Settings, path: &str, lock: &Lock, limits: &Limits) -> Result<()> {
    if fs::size(path).is_some() {
        return Ok(());
    }
    let source = transfer::connect_without_setup(staged, limits)?;
    let draft = Draft::replacing(format!("{path}{SEED_SUFFIX}"), None)?;
    let proceed = |_| !source.watchdog.should_stop();
    backup::write_draft(&source.connection, staged.key.as_ref(), &draft, proceed)?;
    draft.sync()?;
    // Neither a delete nor an open without a seed takes the lock.
    if lock.is_lost() || fs::size(path).is_some() {
        let message = format!("Cannot seed {path}: another process took over.");
        return Err(Error::sqlite(sys::SQLITE_BUSY, message));
    }
    // SQLite would take those of a deleted database for the new one's.
    location::remove_with_suffixes(path, &location::COMPANION_SUFFIXES)?;
    draft.install(path)
}

/// A transaction on an empty database, so it ends with its process.
struct Lock {
    runner: Runner,
    path: String,
}

impl Lock {
    /// Waits for as long as the holder's copy grows.
    fn take(target: &str, limits: &Limits) -> Result<Self> {
        let (path, mut progress) = (format!("{target}{SEED_LOCK_SUFFIX}"), None);
        let flags = sys::SQLITE_OPEN_READWRITE | sys::SQLITE_OPEN_CREATE;
        loop {
            let connection = Connection::open(&path, flags, None)
                .map_err(|error| error.within(&format!("Cannot create {target}")))?;
            let (runner, path) = (Runner::new(connection, limits.clone())?, path.clone());
            let lock = Self { runner, path };
            let sql = "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE";
            match lock.runner.connection.execute(sql) {
                _ if lock.is_lost() => {}
                Ok(()) => return Ok(lock),
                Err(error) => {
                    let size = fs::size(&format!("{target}{SEED_SUFFIX}"));
                    let has_stalled = std::mem::replace(&mut progress, size) == size;
                    if has_stalled || error.code() != sys::SQLITE_BUSY {
                        let context = format!("Cannot wait for another process to seed {target}");
                        return Err(error.within(&context));
                    }
                }
            }
        }
    }

    /// Whether its file has been removed, so that another may hold a new one.
    fn is_lost(&self) -> bool {
        !self.runner.connection.moved_files().is_empty()
    }

    /// Removes the file while it is held. Windows removes it only once nobody has it open.
    fn release(self) {
        let is_own = !self.is_lost();
        let _held = (!cfg!(windows)).then_some(self.runner);
        if is_own {
            let _ = location::remove_files(&self.path);
        }
    }
}
