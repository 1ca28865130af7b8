//! What the scheduler gives a worker, and what it gets back.

use super::{Lease, ReaderTask, Scheduler};
use crate::client::{Job, Responder, ScopeId};
use crate::context::Context;
use crate::platform::clock::Instant;
use crate::reader::{Reader, Unfinished};
use crate::subscriptions::{Delivery, StreamRequest};
use crate::wire::transfer::Copying;
use crate::writer::{WriterSlot, WriterTask};

pub enum Task {
    Writer(Box<WriterSlot>, WriterTask),
    Reader(ReaderTask),
    Chore(Chore),
    Streams(Vec<StreamRequest>),
    /// From this time until [`Scheduler::end_backup`].
    Backup(Job<Copying>, Instant),
}

/// What a task gives back.
pub enum Finished {
    /// With a read that has to go on on a reader.
    Writer(Box<WriterSlot>, Option<Unfinished>),
    Reader {
        /// `None` if it could not be opened, or cannot be trusted.
        reader: Option<Box<Reader>>,
        /// The scope that still needs it.
        pinned: Option<ScopeId>,
        lease: Lease,
        unfinished: Option<Unfinished>,
    },
    Streams,
    Chore,
    Backup,
}

/// Work that takes no connection from the scheduler.
pub enum Chore {
    Deliver(Box<Delivery>),
    /// What another task has left for later.
    Run(Box<dyn FnOnce(&Context) + Send>),
    /// Closes a connection, which is too slow for the caller's thread or the lock.
    Discard(Box<Reader>),
    /// As `Discard`, for readers that went unused. Their memory goes back to the system.
    Retire(Vec<Reader>),
    /// Closes everything; holds what the scheduler had left.
    ShutDown(Option<Responder>, Box<Scheduler>),
}
