//! A VFS that passes everything to the system's, and fails when told to.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;
use std::sync::{Arc, Mutex, Once};

use livelite::sqlite::sys::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Writes store their first half, then find the disk full.
    Full,
    /// Writes, syncs and truncations fail.
    Output,
    Input,
}

#[derive(Debug)]
pub struct Plan {
    pub fault: Fault,
    /// How many of the operations that could fail go well first.
    pub spared: usize,
    /// How many fail after that.
    pub failures: usize,
}

/// The files of one folder.
pub struct Disk {
    folder: String,
    plan: Mutex<Plan>,
}

/// Never emptied, because open files point into it.
static DISKS: Mutex<Vec<Arc<Disk>>> = Mutex::new(Vec::new());

impl Disk {
    pub fn mount(folder: &Path, plan: Plan) -> Arc<Self> {
        let disk = Arc::new(Self {
            folder: folder.file_name().unwrap().to_str().unwrap().into(),
            plan: plan.into(),
        });
        DISKS.lock().unwrap().push(disk.clone());
        disk
    }

    /// Stops failing, and says whether it had begun to.
    pub fn mend(&self, planned_failures: usize) -> bool {
        std::mem::take(&mut self.plan.lock().unwrap().failures) < planned_failures
    }

    fn fails(&self, fault: Fault) -> bool {
        let mut plan = self.plan.lock().unwrap();
        if plan.fault != fault || plan.failures == 0 {
            return false;
        }
        let is_due = plan.spared == 0;
        *(if is_due {
            &mut plan.failures
        } else {
            &mut plan.spared
        }) -= 1;
        is_due
    }
}

#[repr(C)]
struct Vfs {
    base: sqlite3_vfs,
    system: *mut sqlite3_vfs,
}

/// Follows the system's file in memory, and stands in for its methods.
#[repr(C)]
struct Shim {
    methods: sqlite3_io_methods,
    system: sqlite3_io_methods,
    disk: *const Disk,
}

/// Makes it the default, under the cipher layer.
pub fn install() {
    static INSTALLED: Once = Once::new();
    // SAFETY: the system's VFS and the leaked one last as long as the process.
    INSTALLED.call_once(|| unsafe {
        let system = sqlite3_vfs_find(if cfg!(windows) { c"win32" } else { c"unix" }.as_ptr());
        let base = sqlite3_vfs {
            szOsFile: (shim_offset(system) + size_of::<Shim>()) as c_int,
            pNext: ptr::null_mut(),
            zName: c"faulty".as_ptr(),
            xOpen: Some(open),
            ..*system
        };
        let vfs = Box::into_raw(Box::new(Vfs { base, system }));
        assert_eq!(sqlite3_vfs_register(vfs.cast(), 0), SQLITE_OK);
        assert_eq!(sqlite3mc_vfs_create(base.zName, 1), SQLITE_OK);
    });
}

unsafe fn shim_offset(system: *mut sqlite3_vfs) -> usize {
    // SAFETY: callers pass a registered VFS.
    (unsafe { (*system).szOsFile } as usize).next_multiple_of(8)
}

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    out_flags: *mut c_int,
) -> c_int {
    // SAFETY: SQLite passes our VFS, a name or null, and `szOsFile` bytes for the file.
    unsafe {
        let system = (*vfs.cast::<Vfs>()).system;
        let code = (*system).xOpen.unwrap()(system, name, file, flags, out_flags);
        if code != SQLITE_OK || name.is_null() {
            return code;
        }
        let name = CStr::from_ptr(name).to_string_lossy();
        let disks = DISKS.lock().unwrap();
        if let Some(disk) = disks.iter().rfind(|disk| name.contains(&disk.folder)) {
            let shim = file.byte_add(shim_offset(system)).cast::<Shim>();
            let system = *(*file).pMethods;
            let methods = sqlite3_io_methods {
                xRead: Some(read),
                xWrite: Some(write),
                xSync: Some(sync),
                xTruncate: Some(truncate),
                ..system
            };
            shim.write(Shim {
                methods,
                system,
                disk: Arc::as_ptr(disk),
            });
            (*file).pMethods = shim.cast();
        }
        code
    }
}

unsafe fn parts<'a>(file: *mut sqlite3_file) -> (&'a sqlite3_io_methods, &'a Disk) {
    // SAFETY: only a file that `open` gave a shim has our methods.
    unsafe {
        let shim = &*(*file).pMethods.cast::<Shim>();
        (&shim.system, &*shim.disk)
    }
}

unsafe extern "C" fn read(file: *mut sqlite3_file, to: *mut c_void, size: c_int, at: i64) -> c_int {
    // SAFETY: SQLite's arguments, passed on.
    unsafe {
        match parts(file) {
            (_, disk) if disk.fails(Fault::Input) => SQLITE_IOERR_READ,
            (system, _) => system.xRead.unwrap()(file, to, size, at),
        }
    }
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    from: *const c_void,
    size: c_int,
    at: i64,
) -> c_int {
    // SAFETY: SQLite's arguments, passed on with the same size or less.
    unsafe {
        let (system, disk) = parts(file);
        let store = |size| system.xWrite.unwrap()(file, from, size, at);
        if disk.fails(Fault::Output) {
            SQLITE_IOERR_WRITE
        } else if disk.fails(Fault::Full) {
            store((size + 1) / 2);
            SQLITE_FULL
        } else {
            store(size)
        }
    }
}

/// No power is lost here, so a sync that succeeds need not take its time.
unsafe extern "C" fn sync(file: *mut sqlite3_file, _flags: c_int) -> c_int {
    // SAFETY: SQLite passes an open file.
    match unsafe { parts(file) } {
        (_, disk) if disk.fails(Fault::Output) => SQLITE_IOERR_FSYNC,
        _ => SQLITE_OK,
    }
}

unsafe extern "C" fn truncate(file: *mut sqlite3_file, size: i64) -> c_int {
    // SAFETY: SQLite's arguments, passed on.
    unsafe {
        match parts(file) {
            (_, disk) if disk.fails(Fault::Output) => SQLITE_IOERR_TRUNCATE,
            (system, _) => system.xTruncate.unwrap()(file, size),
        }
    }
}
