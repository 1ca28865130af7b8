//! A client's way into its engine.
//!
//! If a worker is lingering, a short request goes through the hatch and that
//! worker sorts it, so that the engine's state stays in one core's cache.
//! Otherwise the caller does.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::client::Client;
use super::hatch::Hatch;
use super::mailbox::{Mailbox, Waker};
use super::sorter::Sorter;
use super::spin::spin_until;
use crate::sqlite::Result;
use crate::wire::bytes::Decoder;
use crate::wire::request::{self, Request};

const WORKER_RETURN: Duration = Duration::from_micros(3);

/// Dropping it gives back all that the client holds.
pub struct Intake {
    client: Arc<Client>,
    inlet: Arc<Inlet>,
}

/// The part that a lingering worker shares.
pub struct Inlet {
    /// Emptied only under the sorter's lock, which keeps requests in order.
    pub hatch: Hatch,
    sorter: Mutex<Sorter>,
}

impl Intake {
    pub fn new(waker: Waker) -> Self {
        let client = Arc::new(Client::new(waker));
        let inlet = Arc::new_cyclic(|inlet| Inlet {
            hatch: Hatch::default(),
            sorter: Mutex::new(Sorter::new(client.clone(), inlet.clone())),
        });
        Self { client, inlet }
    }

    pub fn mailbox(&self) -> &Mailbox {
        &self.client.mailbox
    }

    /// Takes frames as `wire::request` describes them. An error means that they
    /// were malformed, and that some will get no reply.
    pub fn submit(&mut self, frames: Vec<u8>) -> Result<()> {
        if self.offer(&frames) {
            Ok(())
        } else {
            self.inlet.catch_up()?.submit(frames)
        }
    }

    /// As [`Self::submit`], for frames that are quick to copy.
    pub fn submit_copy(&mut self, frames: &[u8]) -> Result<()> {
        if self.offer(frames) {
            Ok(())
        } else {
            self.inlet.catch_up()?.submit_copy(frames)
        }
    }

    /// Says whether the caller is still in the synchronous code that submits.
    /// A commit group waits a moment for the rest of such a burst.
    pub fn note_burst(&self, goes_on: bool) {
        let burst = &self.client.burst.0;
        match burst.load(Ordering::Relaxed) {
            0 if !goes_on => {}
            count => burst.store(
                if goes_on { count.wrapping_add(1) } else { 0 },
                Ordering::Release,
            ),
        }
    }

    /// Gives a worker that has just replied a moment to start lingering. Going
    /// round it would pull its state to this core, and make it late next time too.
    pub fn await_worker(&self) {
        spin_until(WORKER_RETURN, || self.inlet.hatch.is_open());
    }

    fn offer(&self, frames: &[u8]) -> bool {
        frames.len() <= Hatch::BYTES && are_routine(frames) && self.inlet.hatch.offer(frames)
    }
}

impl Drop for Intake {
    fn drop(&mut self) {
        self.client.mailbox.disconnect();
        self.inlet.sorter.lock().leave(None);
    }
}

impl Inlet {
    /// Sorts what is in the hatch, and returns the sorter for what comes after it.
    pub fn catch_up(&self) -> Result<MutexGuard<'_, Sorter>> {
        let (mut sorter, mut frames) = (self.sorter.lock(), [0; Hatch::BYTES]);
        let length = self.hatch.take(&mut frames);
        if length > 0 {
            sorter.submit_copy(&frames[..length])?;
        }
        Ok(sorter)
    }
}

/// Whether they are well formed, hold no key, and need not take effect at once.
fn are_routine(frames: &[u8]) -> bool {
    let mut frames = Decoder::new(frames);
    while !frames.is_empty() {
        let request = request::decode(&mut frames).map(|frame| frame.request);
        if !matches!(
            request,
            Ok(Request::Select(..)
                | Request::Execute(_)
                | Request::Control(_)
                | Request::Acknowledge { .. })
        ) {
            return false;
        }
    }
    true
}
