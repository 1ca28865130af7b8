//! The system's VFS in a browser. One worker has all files, so their locks and WAL
//! indexes are in its memory, as those of an in-memory database are.

use std::ffi::{CStr, c_char, c_int};
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Weak};
use std::{ptr, slice};

use super::file::File;
use super::methods::FileHandle;
use super::storage::Storage;
use crate::platform::fs::{self, FileId, OpenFile};
use crate::platform::sync::Mutex;
use crate::platform::web;
use crate::sqlite::sys::{self, SQLITE_OK, sqlite3_vfs};
use crate::sqlite::time::julian_millis;

/// Weak, so that the first connection to a file rebuilds its WAL index.
static OPEN: Mutex<Vec<(FileId, Weak<File>)>> = Mutex::new(Vec::new());
static ERRNO: AtomicI32 = AtomicI32::new(0);

#[unsafe(no_mangle)]
extern "C" fn sqlite3_os_init() -> c_int {
    let vfs = sqlite3_vfs {
        iVersion: 2,
        szOsFile: size_of::<FileHandle>() as c_int,
        mxPathname: 1024,
        zName: c"browser".as_ptr(),
        xOpen: Some(open),
        xDelete: Some(delete),
        xAccess: Some(access),
        xFullPathname: Some(full_path),
        xRandomness: Some(randomness),
        xSleep: Some(sleep),
        xGetLastError: Some(last_error),
        xCurrentTimeInt64: Some(julian_millis),
        // SAFETY: the rest are numbers, and pointers that may be null.
        ..unsafe { std::mem::zeroed() }
    };
    // SAFETY: the leaked VFS lasts as long as the module.
    unsafe { sys::sqlite3_vfs_register(Box::into_raw(Box::new(vfs)), 1) }
}

#[unsafe(no_mangle)]
extern "C" fn sqlite3_os_end() -> c_int {
    SQLITE_OK
}

/// # Safety
/// `name` is NUL-terminated.
unsafe fn text(name: *const c_char) -> String {
    // SAFETY: by the contract.
    unsafe { CStr::from_ptr(name) }.to_string_lossy().into()
}

fn file_named(name: &str, flags: c_int) -> io::Result<Arc<File>> {
    let may_create = flags & sys::SQLITE_OPEN_CREATE != 0;
    let is_database = flags & sys::SQLITE_OPEN_MAIN_DB != 0;
    let id = match fs::get_file_id(name) {
        Err(_) if may_create && is_database => fs::volume().create_database(name),
        Err(_) if may_create => fs::volume().create(name),
        found => found,
    }?;
    let mut open = OPEN.lock();
    open.retain(|(_, file)| file.strong_count() > 0);
    let known = open.iter().find(|(known, _)| *known == id);
    Ok(known.and_then(|(_, it)| it.upgrade()).unwrap_or_else(|| {
        let file = Arc::new(File::new(Storage::Browser(OpenFile::new(id))));
        open.push((id, Arc::downgrade(&file)));
        file
    }))
}

unsafe extern "C" fn open(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    handle: *mut sys::sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    // SAFETY: SQLite passes a name or null, `szOsFile` bytes for the handle, and an output or null.
    unsafe {
        let file = match name.is_null() {
            true => Ok(Arc::default()),
            false => file_named(&text(name), flags),
        };
        let errno = match file.as_ref().map_err(io::Error::kind) {
            Err(ErrorKind::QuotaExceeded) => fs::NO_SLOT,
            Err(ErrorKind::StorageFull) => fs::NO_ROOM,
            _ => 0,
        };
        ERRNO.store(errno, Ordering::Relaxed);
        let Ok(file) = file else {
            (*handle).pMethods = ptr::null();
            return sys::SQLITE_CANTOPEN;
        };
        let mut opened = FileHandle::new(file);
        opened.is_read_only = flags & sys::SQLITE_OPEN_READONLY != 0;
        handle.cast::<FileHandle>().write(opened);
        if !granted.is_null() {
            *granted = flags;
        }
    }
    SQLITE_OK
}

unsafe extern "C" fn delete(_: *mut sqlite3_vfs, name: *const c_char, _: c_int) -> c_int {
    // SAFETY: SQLite passes a name.
    fs::remove(&unsafe { text(name) }).map_or(sys::SQLITE_IOERR_DELETE, |()| SQLITE_OK)
}

unsafe extern "C" fn access(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    _: c_int,
    out: *mut c_int,
) -> c_int {
    // SAFETY: SQLite passes a name and a writable output.
    unsafe { *out = fs::get_file_id(&text(name)).is_ok().into() };
    SQLITE_OK
}

unsafe extern "C" fn full_path(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    room: c_int,
    out: *mut c_char,
) -> c_int {
    // SAFETY: SQLite passes a name.
    let path = fs::canonicalize(unsafe { text(name) }).unwrap_or_default();
    let path = [path.as_os_str().as_encoded_bytes(), b"\0"].concat();
    if path.len() > room as usize {
        return sys::SQLITE_CANTOPEN;
    }
    // SAFETY: SQLite passes `room` writable bytes.
    unsafe { ptr::copy_nonoverlapping(path.as_ptr(), out.cast(), path.len()) };
    SQLITE_OK
}

unsafe extern "C" fn randomness(_: *mut sqlite3_vfs, length: c_int, out: *mut c_char) -> c_int {
    // SAFETY: SQLite passes that many writable bytes.
    web::random_bytes(unsafe { slice::from_raw_parts_mut(out.cast(), length as usize) });
    length
}

/// Nothing could change meanwhile.
extern "C" fn sleep(_: *mut sqlite3_vfs, micros: c_int) -> c_int {
    micros
}

extern "C" fn last_error(_: *mut sqlite3_vfs, _: c_int, _: *mut c_char) -> c_int {
    ERRNO.load(Ordering::Relaxed)
}
