//! Takes the place of the C library's calls that sync, rename and unlink.
//!
//! A VFS sees neither SQLite's syncs of a folder, nor what the core does to a
//! draft through `std::fs`. Both are linked into this program, so they call these.

use std::ffi::{CStr, c_char, c_int};
use std::fs;
use std::path::Path;

use crate::recorder::Recorder;

const AT_FDCWD: c_int = -100;

unsafe extern "C" {
    fn renameat(
        from_folder: c_int,
        from: *const c_char,
        to_folder: c_int,
        to: *const c_char,
    ) -> c_int;
    fn unlinkat(folder: c_int, path: *const c_char, flags: c_int) -> c_int;
}

/// No real power is lost, so the real disk is left alone.
#[unsafe(no_mangle)]
extern "C" fn fsync(descriptor: c_int) -> c_int {
    let path = fs::read_link(format!("/proc/self/fd/{descriptor}")).unwrap();
    if let Some(recorder) = Recorder::of(&path) {
        recorder.synced(&path);
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn fdatasync(descriptor: c_int) -> c_int {
    fsync(descriptor)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rename(from: *const c_char, to: *const c_char) -> c_int {
    // SAFETY: the caller passes two C strings.
    unsafe {
        let code = renameat(AT_FDCWD, from, AT_FDCWD, to);
        if code == 0
            && let Some(recorder) = Recorder::of(as_path(to))
        {
            recorder.renamed(as_path(from), as_path(to));
        }
        code
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unlink(path: *const c_char) -> c_int {
    // SAFETY: the caller passes a C string.
    unsafe {
        let code = unlinkat(AT_FDCWD, path, 0);
        if code == 0
            && let Some(recorder) = Recorder::of(as_path(path))
        {
            recorder.unlinked(as_path(path));
        }
        code
    }
}

unsafe fn as_path<'a>(path: *const c_char) -> &'a Path {
    // SAFETY: callers pass a C string that outlives their use of the result.
    Path::new(unsafe { CStr::from_ptr(path) }.to_str().unwrap())
}
