//! In-memory databases that behave like files.
//!
//! SQLite's own `:memory:` has one connection and no WAL, so a transaction
//! would block every read and stream. This VFS keeps a database, its WAL and
//! its locks in memory, and passes any other name on to the system. So it
//! does with temporary files, unless they have no folder to go to.

mod file;
mod methods;

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use self::file::File;
use self::methods::Handle;
use super::spill::has_temporary_folder;
use super::{Error, Result, sys};
use crate::platform::sync::Mutex;

const PREFIX: &str = "/:livelite-memory:";
const CIPHER_PREFIX: &[u8] = b"multipleciphers-";

static FILES: LazyLock<Mutex<HashMap<Vec<u8>, Arc<File>>>> = LazyLock::new(Mutex::default);

/// The name of one in-memory database. Dropping it deletes the database.
#[derive(Debug)]
pub struct MemoryDatabase {
    name: String,
}

impl MemoryDatabase {
    /// The VFS that connections to it must use.
    pub const VFS: &CStr = c"multipleciphers-livelite-memory";

    /// [`Self::VFS`], once it is registered.
    pub fn vfs() -> Result<&'static CStr> {
        static REGISTERED: LazyLock<c_int> = LazyLock::new(register);
        if *REGISTERED != sys::SQLITE_OK {
            return Err(Error::sqlite(
                *REGISTERED,
                "cannot set up in-memory databases",
            ));
        }
        Ok(Self::VFS)
    }

    pub fn create() -> Result<Self> {
        static CREATED: AtomicU64 = AtomicU64::new(0);
        Self::vfs()?;
        Ok(Self {
            name: format!("{PREFIX}{}:", CREATED.fetch_add(1, Ordering::Relaxed)),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Drop for MemoryDatabase {
    fn drop(&mut self) {
        FILES
            .lock()
            .retain(|name, _| !name.starts_with(self.name.as_bytes()));
    }
}

/// Our VFS: a copy of the system's, with the calls that take a name replaced.
#[repr(C)]
struct Vfs {
    base: sys::sqlite3_vfs,
    system: *mut sys::sqlite3_vfs,
}

/// Passes a call on our VFS to the system's.
macro_rules! pass_on {
    ($vfs:ident.$method:ident($($argument:ident),*)) => {{
        let system = (*$vfs.cast::<Vfs>()).system;
        (*system).$method.map_or(sys::SQLITE_MISUSE, |call| call(system, $($argument),*))
    }};
}

fn register() -> c_int {
    // SAFETY: registered VFSs live for the whole process, as the leaked one does.
    unsafe {
        let mut system = sys::sqlite3_vfs_find(ptr::null());
        if system.is_null() {
            return sys::SQLITE_ERROR;
        }
        // The cipher layer goes on top of ours, so take what is under it.
        if CStr::from_ptr((*system).zName)
            .to_bytes()
            .starts_with(CIPHER_PREFIX)
        {
            system = sys::sqlite3_vfs_find((*system).zName.add(CIPHER_PREFIX.len()));
        }
        let base = sys::sqlite3_vfs {
            szOsFile: (*system).szOsFile.max(size_of::<Handle>() as c_int),
            pNext: ptr::null_mut(),
            zName: c"livelite-memory".as_ptr(),
            xOpen: Some(open),
            xDelete: Some(delete),
            xAccess: Some(access),
            xFullPathname: Some(full_path),
            ..*system
        };
        let vfs = Box::into_raw(Box::new(Vfs { base, system }));
        match sys::sqlite3_vfs_register(vfs.cast(), 0) {
            sys::SQLITE_OK => sys::sqlite3mc_vfs_create(base.zName, 0),
            code => code,
        }
    }
}

/// # Safety
/// `name` is null or NUL-terminated, and outlives `'a`.
unsafe fn memory_name<'a>(name: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: by the contract.
    let name = unsafe { name.as_ref().map(|_| CStr::from_ptr(name).to_bytes()) };
    name.filter(|name| name.starts_with(PREFIX.as_bytes()))
}

unsafe extern "C" fn open(
    vfs: *mut sys::sqlite3_vfs,
    name: *const c_char,
    handle: *mut sys::sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    // SAFETY: SQLite passes our VFS, and `szOsFile` bytes for the handle.
    unsafe {
        let file = match memory_name(name) {
            Some(key) => FILES.lock().entry(key.to_vec()).or_default().clone(),
            None if name.is_null() && !has_temporary_folder() => Arc::default(),
            None => return pass_on!(vfs.xOpen(name, handle, flags, granted)),
        };
        handle.cast::<Handle>().write(Handle::new(file));
        if !granted.is_null() {
            *granted = flags;
        }
    }
    sys::SQLITE_OK
}

unsafe extern "C" fn delete(vfs: *mut sys::sqlite3_vfs, name: *const c_char, sync: c_int) -> c_int {
    // SAFETY: SQLite passes our VFS and a name.
    unsafe {
        let Some(key) = memory_name(name) else {
            return pass_on!(vfs.xDelete(name, sync));
        };
        FILES.lock().remove(key);
    }
    sys::SQLITE_OK
}

unsafe extern "C" fn access(
    vfs: *mut sys::sqlite3_vfs,
    name: *const c_char,
    flags: c_int,
    out: *mut c_int,
) -> c_int {
    // SAFETY: SQLite passes our VFS, a name and a writable output.
    unsafe {
        let Some(key) = memory_name(name) else {
            return pass_on!(vfs.xAccess(name, flags, out));
        };
        *out = FILES.lock().contains_key(key).into();
    }
    sys::SQLITE_OK
}

unsafe extern "C" fn full_path(
    vfs: *mut sys::sqlite3_vfs,
    name: *const c_char,
    room: c_int,
    out: *mut c_char,
) -> c_int {
    // SAFETY: SQLite passes our VFS, a name and `room` writable bytes.
    unsafe {
        match memory_name(name) {
            Some(key) if key.len() < room as usize => {
                ptr::copy_nonoverlapping(name, out, key.len() + 1);
                sys::SQLITE_OK
            }
            _ => pass_on!(vfs.xFullPathname(name, room, out)),
        }
    }
}
