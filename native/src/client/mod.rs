//! One `Database` handle as the workers see it: its jobs, and the way back to it.

mod backlog;
mod job;
mod mailbox;
mod responder;
mod session;
mod ticket;
mod trace;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub use self::backlog::shrink_if_drained;
pub use self::job::{Call, Job, Payload, SessionCall};
pub use self::mailbox::{Mailbox, Waker};
pub use self::responder::{Responder, ScopeId, internal_error};
pub use self::session::{Session, SessionRead, SessionState};
pub use self::ticket::Ticket;
pub use self::trace::{Span, Trace, next_trace_id};
use crate::sqlite::StopSignal;
use crate::wire::options::ClientOptions;

pub struct Client {
    pub mailbox: Mailbox,
    /// This is raised when the handle closes or its isolate dies.
    pub gone: StopSignal,
    options: OnceLock<ClientOptions>,
    wants_traces: AtomicBool,
}

impl Client {
    pub fn new(waker: Waker) -> Self {
        Self {
            mailbox: Mailbox::new(waker),
            gone: StopSignal::default(),
            options: OnceLock::new(),
            wants_traces: AtomicBool::new(false),
        }
    }

    /// Tells clients apart while they live.
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub fn options(&self) -> ClientOptions {
        self.options.get().copied().unwrap_or_default()
    }

    pub fn set_options(&self, options: ClientOptions) {
        self.options.get_or_init(|| options);
    }

    pub fn wants_traces(&self) -> bool {
        self.wants_traces.load(Ordering::Relaxed)
    }

    pub fn set_wants_traces(&self, wants_traces: bool) {
        self.wants_traces.store(wants_traces, Ordering::Relaxed);
    }
}
