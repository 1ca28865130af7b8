//! The file operations that SQLite does not do for us.
//!
//! None of them may open a database that is in use: closing any descriptor of a file
//! drops the locks that belong to the process, as those of another SQLite in it do.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub use std::fs::{canonicalize, read, read_link};

pub use file_id::{FileId, get_file_id};

pub fn size(path: &str) -> Option<u64> {
    fs::metadata(path).ok().map(|metadata| metadata.len())
}

pub fn is_folder(path: &Path) -> bool {
    path.is_dir()
}

pub fn is_missing(path: &Path) -> bool {
    matches!(path.try_exists(), Ok(false))
}

/// What can be listed of the folder that holds `path`.
pub fn siblings(path: &str) -> impl Iterator<Item = PathBuf> {
    let folder = Path::new(path).parent().and_then(|it| it.read_dir().ok());
    folder.into_iter().flatten().flatten().map(|it| it.path())
}

/// A file that is missing is no error.
pub fn remove(path: &str) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::InvalidFilename => Ok(()),
        _ => Err(error),
    })
}

/// A number from which to make a name that no other process will choose.
pub fn random_number() -> u32 {
    RandomState::new().hash_one(std::process::id()) as u32
}

/// Makes an empty file that is as private as `model`.
pub fn create(path: &str, model: Option<&str>) -> io::Result<()> {
    let file = File::create_new(path)?;
    if let Some(Ok(metadata)) = model.map(fs::metadata)
        && !metadata.permissions().readonly()
    {
        // Some file systems have no permissions to set.
        let _ = file.set_permissions(metadata.permissions());
    }
    Ok(())
}

pub fn sync(path: &str) -> io::Result<()> {
    File::options().write(true).open(path)?.sync_all()
}

/// Renames a file so that power loss keeps the order of this and earlier changes to its folder.
pub fn rename_durably(from: &str, to: &str) -> io::Result<()> {
    // Not every system can sync a folder, and the file gets its name either way.
    let folder = Path::new(to).parent().and_then(|it| File::open(it).ok());
    let sync_folder = || drop(folder.as_ref().map(File::sync_all));
    sync_folder();
    fs::rename(from, to).map(|()| sync_folder())
}

/// What has run out, if that is what the system's error number says.
pub fn shortage(errno: i32) -> Option<&'static str> {
    #[cfg(unix)]
    if [libc::EMFILE, libc::ENFILE].contains(&errno) {
        return Some("too many files are open");
    }
    let kind = io::Error::from_raw_os_error(errno).kind();
    matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded).then_some("the disk is full")
}

/// The test that SQLite applies to a temporary folder. Windows always has one.
pub fn can_write_in(folder: &std::ffi::CStr) -> bool {
    #[cfg(unix)]
    // SAFETY: the name is NUL-terminated.
    return unsafe { libc::access(folder.as_ptr(), libc::W_OK | libc::X_OK) == 0 };
    #[cfg(not(unix))]
    return !folder.is_empty();
}
