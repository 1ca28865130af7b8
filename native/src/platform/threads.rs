//! The core's threads.

pub use std::thread::sleep;

use crate::tuning::STACK_BYTES;

pub fn spawn(work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    std::thread::Builder::new()
        .name("livelite".into())
        .stack_size(STACK_BYTES)
        .spawn(|| {
            rank_below_drawing();
            work();
        })
        .map(drop)
}

/// For a driver whose one thread also brings the requests, so that none can come meanwhile.
pub fn await_requests() -> bool {
    false
}

/// Only a browser's worker has to make time for requests.
#[inline]
pub fn share_turn() {}

/// The core that runs this thread, where the system says so cheaply.
#[inline]
pub fn current_core() -> Option<u32> {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    // SAFETY: it takes no arguments, and only reads.
    return u32::try_from(unsafe { libc::sched_getcpu() }).ok();
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    None
}

/// A thread inherits its starter's priority, and that of Android's UI thread
/// outranks the one that draws Flutter's frames.
#[cfg(any(target_os = "linux", target_os = "android"))]
fn rank_below_drawing() {
    // SAFETY: both calls take only numbers. On Linux, 0 names this thread alone.
    unsafe {
        // Elsewhere a low priority is the user's choice; on Android it is the starter's alone.
        if cfg!(target_os = "android") || libc::getpriority(libc::PRIO_PROCESS, 0) < 0 {
            libc::setpriority(libc::PRIO_PROCESS, 0, 0);
        }
    }
}

/// Work that someone waits for: on the quick cores, but below the interface.
#[cfg(target_vendor = "apple")]
fn rank_below_drawing() {
    // SAFETY: it takes only numbers, and acts on this thread.
    unsafe { libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_USER_INITIATED, 0) };
}

/// Windows starts every thread at normal priority.
#[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple")))]
fn rank_below_drawing() {}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::sync::mpsc::channel;

    /// `None` if this user may not give the starter that priority.
    fn niceness_of_thread_started_at(niceness: i32) -> Option<i32> {
        let (report, reports) = channel();
        std::thread::spawn(move || {
            // SAFETY: both calls take only numbers, and act on their own thread.
            if unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, niceness) } == 0 {
                // SAFETY: as above.
                let own = || unsafe { libc::getpriority(libc::PRIO_PROCESS, 0) };
                super::spawn(move || report.send(own()).unwrap()).unwrap();
            }
        });
        reports.recv().ok()
    }

    #[test]
    fn a_thread_inherits_a_low_priority_but_not_a_high_one() {
        assert_eq!(niceness_of_thread_started_at(19), Some(19));
        match niceness_of_thread_started_at(-10) {
            Some(niceness) => assert_eq!(niceness, 0),
            None => eprintln!("skipped: raising a priority needs root"),
        }
    }
}
