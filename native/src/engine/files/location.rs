//! Paths, and the file operations that SQLite does not do for us.
//!
//! Nothing here opens a database that may be in use: on Unix, closing any
//! descriptor of a file drops all of the process's locks on it.

use std::ffi::CStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::sqlite::{Error, MemoryDatabase, Result, sys};

/// Where `rekey` builds the new file.
pub const REKEY_SUFFIX: &str = "-rekey";

#[derive(Clone, Debug)]
pub enum Location {
    /// An absolute path without links, valid as UTF-8.
    File(String),
    Memory(Arc<MemoryDatabase>),
}

impl Location {
    pub fn memory() -> Result<Self> {
        Ok(Self::Memory(Arc::new(MemoryDatabase::create()?)))
    }

    /// The name to give SQLite.
    pub fn name(&self) -> &str {
        match self {
            Self::File(path) => path,
            Self::Memory(database) => database.name(),
        }
    }

    pub fn vfs(&self) -> Option<&'static CStr> {
        matches!(self, Self::Memory(_)).then_some(MemoryDatabase::VFS)
    }

    pub fn wal_bytes(&self) -> u64 {
        match self {
            Self::File(path) => size(&format!("{path}-wal")).unwrap_or(0),
            Self::Memory(_) => 0,
        }
    }
}

pub fn size(path: &str) -> Option<u64> {
    fs::metadata(path).ok().map(|metadata| metadata.len())
}

/// The one spelling of `path`. The file need not exist, but its folder must.
pub fn resolve(path: &str) -> Result<String> {
    let cannot_open = |reason: String| Error::sqlite(sys::SQLITE_CANTOPEN, reason);
    let mut target = PathBuf::from(path);
    // A link may point to a file that is not there yet. Loops end with an error below.
    for _ in 0..40 {
        let Ok(link) = fs::read_link(&target) else {
            break;
        };
        target = target.parent().unwrap_or(Path::new("")).join(link);
    }
    let resolved = match (
        fs::canonicalize(&target),
        target.parent(),
        target.file_name(),
    ) {
        (Ok(file), ..) => file,
        (Err(error), Some(folder), Some(name)) if error.kind() == ErrorKind::NotFound => {
            let missing =
                |_| cannot_open(format!("The folder {} does not exist.", folder.display()));
            fs::canonicalize(folder).map_err(missing)?.join(name)
        }
        (Err(error), ..) => return Err(cannot_open(format!("Cannot open {path}: {error}."))),
    };
    if resolved.is_dir() {
        return Err(cannot_open(format!(
            "{path} is a folder, not a database file."
        )));
    }
    let name = resolved
        .to_str()
        .ok_or_else(|| cannot_open(format!("{path} leads to a name that is not Unicode.")))?;
    // Windows puts this before a drive letter, and URIs cannot carry it.
    let plain = name
        .strip_prefix(r"\\?\")
        .filter(|rest| rest.get(1..2) == Some(":"));
    Ok(plain.unwrap_or(name).to_owned())
}

pub fn io_error(action: &str, path: &str, error: &io::Error) -> Error {
    let is_full = error.kind() == ErrorKind::StorageFull;
    let code = if is_full {
        sys::SQLITE_FULL
    } else {
        sys::SQLITE_IOERR
    };
    Error::sqlite(code, format!("Cannot {action} {path}: {error}."))
}

/// Removes a database and all that belongs to it. The main file goes first:
/// without its WAL it would be a damaged database, while SQLite discards a WAL
/// that has no main file.
pub fn remove_database(path: &str) -> Result<()> {
    [
        "",
        "-wal",
        "-shm",
        "-journal",
        REKEY_SUFFIX,
        "-rekey-journal",
    ]
    .iter()
    .try_for_each(|suffix| {
        let path = format!("{path}{suffix}");
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(io_error("delete", &path, &error))
            }
            _ => Ok(()),
        }
    })
}

/// A database being built under a temporary name. It is removed unless installed.
pub struct Draft {
    pub path: String,
}

impl Draft {
    /// Starts an empty one that is as private as `original`.
    pub fn create(path: String, original: &Location) -> Result<Self> {
        remove_database(&path)?;
        let draft = Self { path };
        let file = fs::File::create_new(&draft.path);
        let file = file.map_err(|error| io_error("create", &draft.path, &error))?;
        if let Location::File(original) = original
            && let Ok(metadata) = fs::metadata(original)
            && !metadata.permissions().readonly()
        {
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(metadata.permissions());
        }
        Ok(draft)
    }

    /// Makes the draft's bytes durable. No connection may have it open.
    pub fn sync(&self) -> Result<()> {
        let file = fs::OpenOptions::new().write(true).open(&self.path);
        file.and_then(|file| file.sync_all())
            .map_err(|error| io_error("write", &self.path, &error))
    }

    /// Gives a synced draft the name `target`, in one step.
    pub fn install(&self, target: &str) -> Result<()> {
        fs::rename(&self.path, target).map_err(|error| io_error("replace", target, &error))?;
        // Not every system can sync a folder, and the file is in place either way.
        if let Some(Ok(folder)) = Path::new(target).parent().map(fs::File::open) {
            let _ = folder.sync_all();
        }
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // The caller's own outcome matters more than a leftover.
        let _ = remove_database(&self.path);
    }
}
