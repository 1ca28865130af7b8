//! What the scheduler gives a worker, and what it gets back.

use super::readers::{Lease, ReaderTask, Readers};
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
    /// A backup counts as a long read from this time until `Scheduler::end_backup`.
    Backup(Job<Copying>, Instant),
}

/// What a task gives back.
pub enum Finished {
    /// The writer, and any read that a reader has to take over.
    Writer(Box<WriterSlot>, Option<Unfinished>),
    Reader {
        /// The reader, unless it could not be opened or cannot be trusted.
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
    /// Closes the connections that the scheduler had left, and then answers the last `close`.
    ShutDown(Option<Responder>, Box<Leftovers>),
}

/// What a scheduler had when it ended. A worker drops it, outside the lock.
pub struct Leftovers {
    pub writer: Option<Box<WriterSlot>>,
    pub readers: Readers,
    /// All the other queues. Their chores may have readers too.
    pub queues: Box<dyn Send>,
}

impl Leftovers {
    /// Closes the readers first: only a connection that may write can fold the
    /// WAL into the file, and only the last one does.
    pub fn close_connections(self, context: &Context) {
        drop((self.readers, self.queues));
        self.writer.into_iter().for_each(|slot| slot.close(context));
    }
}
