//! A client's replies on their way to its isolate.
//!
//! The client is *awake* until it finds no reply to collect. It then *sleeps*, and the
//! next reply wakes its isolate. Collecting while awake is several times quicker.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::shrink_if_drained;
use crate::platform::spin::{self, Waiter, spin_until};
use crate::platform::spin_slot::SpinSlot;
use crate::platform::sync::Mutex;
use crate::tuning::KEPT_MAILBOX_BYTES;
use crate::wire::buffer::Buffer;
use crate::wire::reply::{self, Reply};

pub type Waker = Box<dyn Fn() + Send>;

pub struct Mailbox {
    /// It is filled under the queue's lock, and only while the queue is empty, so
    /// what is in it comes first.
    spin_slot: SpinSlot,
    queue: Mutex<Queue>,
    /// Mirrors `!queue.is_empty()`, for spinning on. It is only a hint: every
    /// decision is made under the lock.
    has_mail: CachePadded<AtomicBool>,
    /// This is held while waking, so that no wake-up is under way after `disconnect`.
    waker: Mutex<Option<Waker>>,
}

#[derive(Default)]
struct Queue {
    frames: Vec<u8>,
    collected: usize,
    /// What the shared frames point to, in their order.
    buffers: VecDeque<Buffer>,
    is_sleeping: bool,
}

impl Mailbox {
    pub fn new(waker: Waker) -> Self {
        Self {
            queue: Mutex::default(),
            spin_slot: SpinSlot::default(),
            has_mail: CachePadded::new(false.into()),
            waker: Mutex::new(Some(waker)),
        }
    }

    pub fn send(&self, id: u32, reply: Reply<'_>) {
        self.send_all([(id, reply)]);
    }

    pub fn send_all<'a>(&self, replies: impl IntoIterator<Item = (u32, Reply<'a>)>) {
        let was_sleeping = {
            let queue = &mut *self.queue.lock();
            let was_empty = queue.frames.is_empty();
            for (id, reply) in replies {
                queue.buffers.extend(reply.encode(id, &mut queue.frames));
            }
            if was_empty && queue.buffers.is_empty() && self.spin_slot.offer(&queue.frames) {
                return queue.frames.clear();
            }
            self.has_mail.store(true, Ordering::Relaxed);
            std::mem::take(&mut queue.is_sleeping)
        };
        if was_sleeping {
            self.wake();
        }
    }

    pub fn wake(&self) {
        if let Some(wake) = &*self.waker.lock() {
            wake();
        }
    }

    pub fn disconnect(&self) {
        self.waker.lock().take();
    }

    /// Says that the client is about to collect, so it needs no wake-up.
    pub fn stay_awake(&self) {
        self.queue.lock().is_sleeping = false;
    }

    /// Moves as many frames as fit into `inbox`, after waiting up to `patience`
    /// for one, and returns their length. If there are none, the client sleeps.
    pub fn collect(&self, patience: Duration, inbox: &mut [u8], shared: &mut Vec<Buffer>) -> usize {
        if !patience.is_zero() && spin::is_enabled() {
            self.spin_slot.open();
            spin_until(Waiter::Caller, patience, || {
                !self.spin_slot.is_open() || self.has_mail.load(Ordering::Relaxed)
            });
            if self.spin_slot.close() {
                return self.spin_slot.take(inbox);
            }
        }
        let queue = &mut *self.queue.lock();
        let waiting = &queue.frames[queue.collected..];
        let mut length = 0;
        while let Some((frame, is_shared)) = reply::measure(&waiting[length..])
            && length + frame <= inbox.len()
        {
            length += frame;
            if is_shared {
                shared.extend(queue.buffers.pop_front());
            }
        }
        inbox[..length].copy_from_slice(&waiting[..length]);
        queue.collected += length;
        queue.is_sleeping = length == 0;
        // Dropping the collected half costs no more than collecting it did.
        if queue.collected * 2 >= queue.frames.len() {
            queue.frames.drain(..std::mem::take(&mut queue.collected));
        }
        if queue.frames.is_empty() {
            queue.frames.shrink_to(KEPT_MAILBOX_BYTES);
            shrink_if_drained(&mut queue.buffers);
            self.has_mail.store(false, Ordering::Relaxed);
        }
        length
    }
}
