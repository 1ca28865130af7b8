//! The parts of the C library that SQLite must not get from wasi's: its allocator would
//! compete with Rust's for the memory, and it knows no time zone.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ptr;

/// Holds the size, and keeps the alignment that SQLite needs.
const HEADER: usize = 8;

fn layout(size: usize) -> Option<Layout> {
    Layout::from_size_align(size.checked_add(HEADER)?, HEADER).ok()
}

/// # Safety
/// `block` is null, or was just allocated with `layout`.
unsafe fn after_header(block: *mut u8, layout: Layout) -> *mut u8 {
    if block.is_null() {
        return block;
    }
    // SAFETY: by the contract, it is aligned and holds a header.
    unsafe {
        block.cast::<usize>().write(layout.size());
        block.add(HEADER)
    }
}

/// # Safety
/// `bytes` came from [`after_header`], and is not null or freed.
unsafe fn block_of(bytes: *mut u8) -> (*mut u8, Layout) {
    // SAFETY: by the contract, the header before it holds a valid layout's size.
    unsafe {
        let block = bytes.sub(HEADER);
        let size = block.cast::<usize>().read();
        (block, Layout::from_size_align_unchecked(size, HEADER))
    }
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut u8 {
    // SAFETY: the layout is not empty.
    layout(size).map_or(ptr::null_mut(), |it| unsafe {
        after_header(alloc::alloc(it), it)
    })
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> *mut u8 {
    // SAFETY: the layout is not empty.
    (count.checked_mul(size).and_then(layout)).map_or(ptr::null_mut(), |it| unsafe {
        after_header(alloc::alloc_zeroed(it), it)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(bytes: *mut u8, size: usize) -> *mut u8 {
    if bytes.is_null() {
        return malloc(size);
    }
    // SAFETY: C passes what these functions gave it, and the new layout is valid.
    layout(size).map_or(ptr::null_mut(), |new| unsafe {
        let (block, old) = block_of(bytes);
        after_header(alloc::realloc(block, old, new.size()), new)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(bytes: *mut u8) {
    if !bytes.is_null() {
        // SAFETY: C passes what these functions gave it, once.
        unsafe {
            let (block, layout) = block_of(bytes);
            alloc::dealloc(block, layout);
        }
    }
}

unsafe extern "C" {
    fn gmtime_r(seconds: *const i64, out: *mut c_void) -> *mut c_void;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn localtime_r(seconds: *const i64, out: *mut c_void) -> *mut c_void {
    // SAFETY: C passes a `time_t`, which has 64 bits here, and a writable `struct tm`.
    unsafe {
        let local = *seconds + i64::from(super::zone_offset(*seconds as f64 * 1000.0));
        gmtime_r(&local, out)
    }
}
