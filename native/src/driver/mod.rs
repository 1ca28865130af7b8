//! Who runs the scheduler's tasks: native threads, or whoever calls [`Inline::run`].

mod dispatcher;
mod inline;
mod waiting;

use std::sync::Arc;

pub use self::dispatcher::Dispatcher;
pub use self::inline::Inline;
use crate::platform::clock::{self, Clock};
use crate::platform::spin_slot::SpinSlot;
use crate::platform::{spin, threads};
use crate::scheduler::{Finished, Task};

#[derive(Clone)]
pub enum Driver {
    Threads,
    Inline(Arc<Inline>),
}

/// What a driver needs from the layer above it.
pub(crate) trait Tasks: Send + Sync {
    fn dispatcher(&self) -> &Dispatcher;
    /// Does not panic.
    fn perform(&self, task: Task) -> Finished;
}

/// A client's spin slot, as a lingering worker sees it.
pub(crate) trait Inlet: Send + Sync {
    fn slot(&self) -> &SpinSlot;
    /// Routes the request that is in the slot.
    fn take_in(&self);
}

impl Driver {
    pub(crate) fn spawn(&self, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        match self {
            Self::Threads => threads::spawn(work)?,
            Self::Inline(inline) => inline.defer(None, Box::new(work)),
        }
        Ok(())
    }

    pub(crate) fn has_one_thread(&self) -> bool {
        matches!(self, Self::Inline(_))
    }

    pub(crate) fn clock(&self) -> Clock {
        match self {
            Self::Threads => clock::now,
            Self::Inline(inline) => inline.clock,
        }
    }
}

/// Runs tasks until this worker is needed no more. It starts out counted as searching.
pub(crate) fn work(tasks: &dyn Tasks) {
    let (dispatcher, mut finished) = (tasks.dispatcher(), None);
    while let Some(task) = dispatcher.next_task(finished) {
        spin::note_worker();
        let outcome = tasks.perform(task);
        // Whatever needed a closing file next would wait for it, on the only thread.
        if dispatcher.driver.has_one_thread() && dispatcher.has_clients() {
            return dispatcher.leave_inline(outcome);
        }
        finished = Some(outcome);
    }
}
