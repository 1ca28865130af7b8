//! Queues give back the room that a flood of requests made them take.

use std::collections::VecDeque;

use crate::tuning::KEPT_ENTRIES;

#[inline]
pub fn shrink_if_drained<T>(queue: &mut VecDeque<T>) {
    if queue.capacity() > KEPT_ENTRIES && queue.is_empty() {
        queue.shrink_to(KEPT_ENTRIES);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_back_a_floods_room_only_once_it_has_drained() {
        let mut queue: VecDeque<_> = (0..10 * KEPT_ENTRIES).collect();
        let flooded = queue.capacity();
        queue.truncate(1);
        shrink_if_drained(&mut queue);
        assert_eq!(queue.capacity(), flooded);

        queue.clear();
        shrink_if_drained(&mut queue);
        assert!((KEPT_ENTRIES..2 * KEPT_ENTRIES).contains(&queue.capacity()));
    }
}
