//! A client's way into its engine.
//!
//! If a worker is lingering, a short request goes through the hatch and that
//! worker sorts it, so that the engine's state stays in one core's cache.
//! Otherwise the caller does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::client::Client;
use super::hatch::{Hatch, OwnLine};
use super::job::internal_error;
use super::mailbox::{Mailbox, Waker};
use super::sorter::Sorter;
use super::spin::{Waiter, spin_until};
use super::worker::survives;
use crate::platform::sync::{Mutex, MutexGuard};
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
    client: Arc<Client>,
    /// A worker lost requests from the hatch, which will get no reply.
    has_failed: OwnLine<AtomicBool>,
}

impl Intake {
    pub fn new(waker: Waker) -> Self {
        let client = Arc::new(Client::new(waker));
        let inlet = Arc::new_cyclic(|inlet| Inlet {
            hatch: Hatch::default(),
            sorter: Mutex::new(Sorter::new(client.clone(), inlet.clone())),
            client: client.clone(),
            has_failed: OwnLine::default(),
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

    /// The error that `submit` could not return, because a worker met it.
    pub fn check(&self) -> Result<()> {
        if self.inlet.has_failed.0.load(Ordering::Acquire) {
            return Err(internal_error());
        }
        Ok(())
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
        spin_until(Waiter::Caller, WORKER_RETURN, || self.inlet.hatch.is_open());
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
    /// Sorts what is in the hatch, on a worker.
    pub fn take_in(&self) {
        if survives(|| self.catch_up().is_ok()) != Some(true) {
            self.has_failed.0.store(true, Ordering::Release);
            survives(|| self.client.mailbox.wake());
        }
    }

    /// Sorts what is in the hatch, and returns the sorter for what comes after it.
    fn catch_up(&self) -> Result<MutexGuard<'_, Sorter>> {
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

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;
    use crate::wire::bytes::Encode;

    #[test]
    fn a_request_that_a_worker_cannot_sort_breaks_the_intake() {
        let (wake, wakes) = channel();
        let mut intake = Intake::new(Box::new(move || wake.send(()).unwrap()));
        let mut of_undefined_statement = vec![request::operation::SELECT];
        of_undefined_statement.extend([0; 13]);
        let mut frames = Vec::new();
        frames.put_bytes(&of_undefined_statement);

        intake.inlet.hatch.open();
        intake.submit(frames).unwrap();
        intake.check().unwrap();
        intake.inlet.take_in();
        wakes.try_recv().unwrap();
        assert!(intake.check().is_err());
    }
}
