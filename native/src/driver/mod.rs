//! Who runs the scheduler's tasks: native threads, or whoever calls [`Inline::run`].

mod dispatcher;
mod inline;
mod waiting;

use std::sync::Arc;

pub use self::dispatcher::Dispatcher;
pub(crate) use self::dispatcher::{Inlet, Tasks, work};
pub use self::inline::Inline;
use crate::platform::clock::{self, Clock};
use crate::platform::threads;

#[derive(Clone)]
pub enum Driver {
    Threads,
    Inline(Arc<Inline>),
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
