//! What the core needs from the operating system.

pub mod heap;
pub mod sync;
pub mod threads;

/// What has run out, if that is what the system's error number says.
pub fn shortage(errno: i32) -> Option<&'static str> {
    use std::io::ErrorKind::{QuotaExceeded, StorageFull};
    #[cfg(unix)]
    if [libc::EMFILE, libc::ENFILE].contains(&errno) {
        return Some("too many files are open");
    }
    let kind = std::io::Error::from_raw_os_error(errno).kind();
    matches!(kind, StorageFull | QuotaExceeded).then_some("the disk is full")
}

/// The test that SQLite applies to a temporary folder. Windows always has one.
pub fn can_write_in(folder: &std::ffi::CStr) -> bool {
    #[cfg(unix)]
    // SAFETY: the name is NUL-terminated.
    return unsafe { libc::access(folder.as_ptr(), libc::W_OK | libc::X_OK) == 0 };
    #[cfg(not(unix))]
    return !folder.is_empty();
}
