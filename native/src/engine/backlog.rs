//! Queues give back the room that a flood of requests made them take.

use std::collections::VecDeque;

/// Room for this many entries is kept, so that ordinary bursts allocate nothing.
const KEPT: usize = 4096;

#[inline]
pub fn shrink_if_drained<T>(queue: &mut VecDeque<T>) {
    if queue.capacity() > KEPT && queue.is_empty() {
        queue.shrink_to(KEPT);
    }
}
