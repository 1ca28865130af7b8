//! In-memory databases that behave like files.
//!
//! SQLite's own `:memory:` has one connection and no WAL, so a transaction
//! would block every read and stream. This VFS keeps a database, its WAL and
//! its locks in memory, and passes any other name on to the system. So it
//! does with temporary files, unless they have no folder to go to.
//!
//! A *spilled* database has its bytes in temporary files instead. Those are encrypted
//! and have no name, so it takes no memory, shows nothing, and a kill leaves nothing.

#[cfg(target_family = "wasm")]
mod browser;
mod file;
mod methods;
mod storage;

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use self::file::File;
use self::methods::FileHandle;
use self::storage::{OnRead, Storage};
use super::spill::has_temporary_folder;
use super::{Connection, Error, Result, sys};
use crate::platform::sync::Mutex;

const PREFIX: &str = "/:livelite-memory:";
const SPILLED_PREFIX: &str = "/:livelite-memory:spilled:";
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
        match *REGISTERED {
            sys::SQLITE_OK => Ok(Self::VFS),
            code => Err(Error::sqlite(code, "cannot set up in-memory databases")),
        }
    }

    pub fn create() -> Result<Self> {
        Self::named(PREFIX)
    }

    pub fn create_spilled() -> Result<Self> {
        Self::named(SPILLED_PREFIX)
    }

    fn named(prefix: &str) -> Result<Self> {
        static CREATED: AtomicU64 = AtomicU64::new(0);
        Self::vfs()?;
        Ok(Self {
            name: format!("{prefix}{}:", CREATED.fetch_add(1, Ordering::Relaxed)),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_spilled(&self) -> bool {
        self.name.starts_with(SPILLED_PREFIX)
    }

    /// The size of the main file.
    pub fn size(&self) -> u64 {
        let size = file_named(self.name.as_bytes()).bytes.size();
        size.expect("it is known without I/O")
    }

    /// Reads the main file as it is stored. Zeros follow its end.
    pub fn read(&self, out: &mut [u8], offset: u64) -> Result<()> {
        let file = file_named(self.name.as_bytes());
        file.bytes.read(out, offset).map(drop)
    }

    /// Tells `on_read` of each read of the main file during `work`, if it is spilled.
    pub fn watching_reads<T>(&self, on_read: OnRead, work: impl FnOnce() -> T) -> T {
        let file = file_named(self.name.as_bytes());
        file.bytes.watch_reads(Some(on_read));
        let outcome = work();
        file.bytes.watch_reads(None);
        outcome
    }

    /// Adds to the main file, which no connection may have open.
    pub fn append(&self, bytes: &[u8]) -> Result<()> {
        let file = file_named(self.name.as_bytes());
        file.bytes.write(bytes, file.bytes.size()?)
    }
}

impl Drop for MemoryDatabase {
    fn drop(&mut self) {
        let is_own = |name: &Vec<u8>, _: &mut _| name.starts_with(self.name.as_bytes());
        // Freed after the lock, since a large one takes long.
        let _files: Vec<_> = FILES.lock().extract_if(is_own).collect();
    }
}

impl Connection {
    /// Whether it was opened with [`MemoryDatabase::VFS`].
    pub fn uses_memory_vfs(&self) -> bool {
        // SAFETY: the name is NUL-terminated.
        self.vfs() == unsafe { sys::sqlite3_vfs_find(MemoryDatabase::VFS.as_ptr()) }
    }
}

/// Makes the file if it is missing.
fn file_named(name: &[u8]) -> Arc<File> {
    let make = || match name.starts_with(SPILLED_PREFIX.as_bytes()) {
        true => Arc::new(File::new(Storage::spilled(MemoryDatabase::VFS))),
        false => Arc::default(),
    };
    FILES
        .lock()
        .entry(name.to_vec())
        .or_insert_with(make)
        .clone()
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
            szOsFile: (*system).szOsFile.max(size_of::<FileHandle>() as c_int),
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

pub(super) fn is_memory_name(name: &CStr) -> bool {
    name.to_bytes().starts_with(PREFIX.as_bytes())
}

/// # Safety
/// `name` is null or NUL-terminated, and outlives `'a`.
unsafe fn memory_name<'a>(name: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: by the contract.
    let name = unsafe { name.as_ref().map(|_| CStr::from_ptr(name)) };
    name.filter(|name| is_memory_name(name)).map(CStr::to_bytes)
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
            Some(key) => file_named(key),
            None if name.is_null() && !has_temporary_folder() => Arc::default(),
            None => return pass_on!(vfs.xOpen(name, handle, flags, granted)),
        };
        handle.cast::<FileHandle>().write(FileHandle::new(file));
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
        let _file = FILES.lock().remove(key);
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
