//! Changes the key by writing a new file and renaming it over the old one.
//! Wherever that is cut short, the path holds a whole database under one key.
//!
//! Both files stay in WAL mode. A change of mode uses a rollback journal, and
//! after a power cut that can ruin an encrypted file: a torn journal is taken
//! for damage, and an open without the key throws a sound one away.

use super::location::{self, REKEY_SUFFIX};
use super::{Draft, Location, Settings, transfer};
use crate::exec::Runner;
use crate::platform::fs;
use crate::sqlite::{Checkpoint, Key, Limits, Result, WipeFreedMemory, sys};

/// The process's sole right to a file.
pub trait Claim: Send {
    /// Runs `replace`, which puts another file at the path, unseen by those who would open it.
    fn replace_file(&self, replace: &dyn Fn() -> Result<()>) -> Result<()>;
}

/// Returns the settings of the new file. The caller has closed all connections.
pub fn rekey(
    settings: &Settings,
    claim: Option<&dyn Claim>,
    key: Option<Key>,
    limits: &Limits,
) -> Result<Settings> {
    let _wipe = WipeFreedMemory::start();
    let source = settings.connect_reader(limits)?;
    let rekeyed = Settings {
        file: None,
        ..settings.with_key(key)
    };
    match &settings.location {
        Location::File(path) => {
            let claim = claim.expect("an open file is claimed");
            replace_file(claim, source, path, rekeyed, limits)
        }
        Location::Memory(_) => {
            let rekeyed = Settings {
                location: Location::memory()?,
                ..rekeyed
            };
            export(&source, rekeyed, limits)
        }
    }
}

fn replace_file(
    claim: &dyn Claim,
    source: Runner,
    path: &str,
    rekeyed: Settings,
    limits: &Limits,
) -> Result<Settings> {
    lock_out_other_processes(&source, limits)?;
    let draft = Draft::replacing(format!("{path}{REKEY_SUFFIX}"), Some(&rekeyed.location))?;
    let in_draft = Settings {
        location: Location::File(draft.path.clone()),
        ..rekeyed.clone()
    };
    let exported = export(&source, in_draft, limits)?;
    draft.sync()?;
    // Windows cannot replace an open file. Elsewhere the lock is held to the end.
    let source = (!cfg!(windows)).then_some(source);
    if source.is_some() {
        // The new file must not inherit the locked file's empty WAL, or its index.
        location::remove_with_suffixes(path, &["-wal", "-shm"])?;
    }
    claim.replace_file(&|| draft.install(path))?;
    Ok(Settings {
        key: exported.key,
        file: fs::get_file_id(path).ok(),
        ..rekeyed
    })
}

/// Fails at once while anyone else has the file open. Leaves the WAL empty.
fn lock_out_other_processes(source: &Runner, limits: &Limits) -> Result<()> {
    // The write takes the lock, which outlasts the rollback.
    let sql = "PRAGMA main.journal_mode = WAL; PRAGMA main.locking_mode = EXCLUSIVE;
               BEGIN; PRAGMA main.user_version = 0; ROLLBACK";
    let locked = source.execute_without_waiting(sql, limits);
    locked.map_err(|error| match error.code() {
        sys::SQLITE_BUSY => error.within("Cannot rekey while another process has the file open"),
        _ => error,
    })?;
    let emptied = (source.connection).checkpoint(Some(c"main"), Checkpoint::Truncate);
    emptied.map(drop)
}

/// Writes the copy, and proves that it opens, with the app's set-up. Returns
/// its settings, with the key stretched.
fn export(source: &Runner, target: Settings, limits: &Limits) -> Result<Settings> {
    let target = transfer::convert(source, &target, None, limits)?;
    let copy = (target.connect_reader(limits)).map_err(|error| error.within("With the new key"))?;
    copy.connection.execute("PRAGMA main.journal_mode = WAL")?;
    Ok(target)
}
