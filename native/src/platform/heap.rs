//! The allocator.

/// Gives freed memory back to the system, which glibc does not do by itself.
pub fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it may be called from any thread, and touches only free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}
