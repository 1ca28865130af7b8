//! The short busy waits of the rendezvous. Waking a thread takes tens of
//! microseconds, and a point read takes two.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// After this long, each turn offers the core to other threads: the one that
/// is being waited for may be queued on it.
const YIELD_AFTER: Duration = Duration::from_micros(12);

/// Whether waiting can pay: not on one core, nor with `LIVELITE_SPIN=0`.
pub fn is_enabled() -> bool {
    static IS_ENABLED: LazyLock<bool> = LazyLock::new(|| {
        std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)
            && std::env::var_os("LIVELITE_SPIN").is_none_or(|value| value != "0")
    });
    *IS_ENABLED
}

/// Returns once `is_ready` holds, or soon after `patience` has passed.
#[inline]
pub fn spin_until(patience: Duration, is_ready: impl Fn() -> bool) {
    if patience.is_zero() || is_ready() || !is_enabled() {
        return;
    }
    // Most waits end before the clock is read at all.
    let mut start = None;
    loop {
        for _ in 0..64 {
            std::hint::spin_loop();
            if is_ready() {
                return;
            }
        }
        match start.get_or_insert_with(Instant::now).elapsed() {
            waited if waited >= patience => return,
            waited if waited >= YIELD_AFTER => std::thread::yield_now(),
            _ => {}
        }
    }
}
