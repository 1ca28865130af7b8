//! Changes the key by writing a new file and renaming it over the old one.
//! Wherever that is cut short, the path holds a whole database under one key.
//!
//! Both files stay in WAL mode. A change of mode uses a rollback journal, and
//! after a power cut that can ruin an encrypted file: a torn journal is taken
//! for damage, and an open without the key throws a sound one away.

use std::fs;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use file_id::get_file_id;

use super::connect::Settings;
use super::location::{Draft, Location, io_error};
use crate::engine::runner::Runner;
use crate::engine::writer::Writer;
use crate::engine::{Engine, Pause};
use crate::sqlite::{Checkpoint, Connection, Error, Key, Limits, Result, WipeFreedMemory, sys};

/// Closes the readers, which stay closed for as long as the pause is held.
pub fn prepare<'a>(engine: &'a Engine, limits: &Limits) -> Result<Pause<'a>> {
    if !engine.private.is_empty() {
        return Err(Error::state(
            "rekey reopens the database, which would lose its TEMP tables and attached files. \
             Drop and detach them first.",
        ));
    }
    engine.pause_readers(limits.busy_timeout).ok_or_else(|| {
        let reason = "rekey timed out waiting for reads, snapshots, cursors or a backup to end.";
        Error::sqlite(sys::SQLITE_BUSY, reason)
    })
}

/// Closes `writer` too. The caller reopens it, whatever the outcome.
pub fn rekey(
    engine: &Engine,
    writer: &mut Option<Writer>,
    key: Option<Key>,
    limits: &Limits,
) -> Result<()> {
    // Held throughout, so that nobody is admitted with the old key meanwhile.
    let mut settings = engine.settings.lock();
    let _wipe = WipeFreedMemory::start();
    *writer = None;
    let source = settings.connect_reader(limits)?;
    let rekeyed = Settings {
        given_key: key.clone(),
        key,
        file: None,
        ..Settings::clone(&settings)
    };
    *settings = Arc::new(match &settings.location {
        Location::File(path) => replace_file(engine, source, path, rekeyed, limits)?,
        Location::Memory(_) => {
            let rekeyed = Settings {
                location: Location::memory()?,
                ..rekeyed
            };
            export(&source, rekeyed, limits)?
        }
    });
    Ok(())
}

fn replace_file(
    engine: &Engine,
    source: Runner,
    path: &str,
    rekeyed: Settings,
    limits: &Limits,
) -> Result<Settings> {
    lock_out_other_processes(&source, limits)?;
    let draft = Draft::for_rekey(&rekeyed.location)?;
    let in_draft = Settings {
        location: Location::File(draft.path.clone()),
        ..rekeyed.clone()
    };
    let exported = export(&source, in_draft, limits)?;
    draft.sync()?;
    // Windows cannot replace an open file. Elsewhere the lock is held to the end.
    let source = (!cfg!(windows)).then_some(source);
    if source.is_some() {
        remove_wal(path)?;
    }
    let registration = engine.registration.lock();
    let registration = registration.as_ref().expect("an open file is registered");
    registration.replace_file(|| draft.install(path))?;
    Ok(Settings {
        key: exported.key,
        file: get_file_id(path).ok(),
        ..rekeyed
    })
}

/// Fails at once while anyone else has the file open. Leaves the WAL empty.
fn lock_out_other_processes(source: &Runner, limits: &Limits) -> Result<()> {
    // The write takes the lock, which outlasts the rollback.
    let sql = "PRAGMA main.journal_mode = WAL; PRAGMA main.locking_mode = EXCLUSIVE;
               BEGIN; PRAGMA main.user_version = 0; ROLLBACK";
    source.watchdog.arm(Limits {
        busy_timeout: Duration::ZERO,
        ..limits.clone()
    });
    let locked = source.connection.execute(sql);
    source.watchdog.arm(limits.clone());
    locked.map_err(|error| match error.code() {
        sys::SQLITE_BUSY => error.within("Cannot rekey while another process has the file open"),
        _ => error,
    })?;
    let emptied = source
        .connection
        .checkpoint(Some(c"main"), Checkpoint::Truncate);
    emptied.map(drop)
}

/// The new file must not inherit the locked file's empty WAL, or its index.
fn remove_wal(path: &str) -> Result<()> {
    ["-wal", "-shm"].into_iter().try_for_each(|suffix| {
        let path = format!("{path}{suffix}");
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(io_error("delete", &path, &error))
            }
            _ => Ok(()),
        }
    })
}

/// Writes the copy, and proves that it opens, with the app's set-up. Returns
/// its settings, with the key stretched.
fn export(source: &Runner, target: Settings, limits: &Limits) -> Result<Settings> {
    let write = |from: &Runner, to: &Settings| {
        let (name, vfs) = (to.location.name(), to.location.vfs());
        from.connection.export(name, vfs, to.key.as_ref())
    };
    if needs_plain_copy(&source.connection, target.key.as_ref())? {
        let plain = Settings {
            location: Location::memory()?,
            key: None,
            setup: Vec::new(),
            ..target.clone()
        };
        write(source, &plain)?;
        write(&plain.connect_reader(limits)?, &target)?;
    } else {
        write(source, &target)?;
    }
    let copy = target
        .connect_reader(limits)
        .map_err(|error| error.within("With the new key"))?;
    copy.connection.execute("PRAGMA main.journal_mode = WAL")?;
    let key = target
        .key
        .as_ref()
        .and_then(|key| copy.connection.stretched_key(key.cipher()));
    Ok(Settings { key, ..target })
}

/// SQLite changes the page size only of a database that is not encrypted.
fn needs_plain_copy(source: &Connection, key: Option<&Key>) -> Result<bool> {
    let Some(needed) = key.and_then(|key| key.cipher().page_size()) else {
        return Ok(false);
    };
    Ok(source.is_encrypted() && source.page_size()? != needed.into())
}
