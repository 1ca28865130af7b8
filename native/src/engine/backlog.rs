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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_back_a_floods_room_only_once_it_has_drained() {
        let mut queue: VecDeque<_> = (0..10 * KEPT).collect();
        let flooded = queue.capacity();
        queue.truncate(1);
        shrink_if_drained(&mut queue);
        assert_eq!(queue.capacity(), flooded);

        queue.clear();
        shrink_if_drained(&mut queue);
        assert!((KEPT..2 * KEPT).contains(&queue.capacity()));
    }
}
