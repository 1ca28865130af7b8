//! What clients ask of the live queries. A worker does it, because the subscriptions'
//! lock is held for as long as a large commit takes to match.

use std::sync::Arc;

use super::{Definition, Ticker};
use crate::client::{Client, Responder, ScopeId};
use crate::wire::request::ListenerKind;

pub enum StreamRequest {
    Listen(Box<Listen>),
    Acknowledge {
        key: ScopeId,
        was_delivered: bool,
    },
    Unlisten(ScopeId),
    /// Removes the listeners of a client that is gone.
    Forget(Arc<Client>),
    /// Runs the queries again that met a passing fault.
    Retry,
    /// Runs these again, because they read the clock.
    Tick(Vec<Ticker>),
    /// Starts or stops looking for others' commits, after a change to the listeners of `changes`.
    Look,
    /// Here, so that it counts what was asked before it.
    Diagnostics(Responder),
    /// A watcher's run has lost its snapshot, or got none.
    RetryWatch(Arc<Client>, u32),
    Settle {
        client: Arc<Client>,
        id: u32,
        skips_writer_only: bool,
    },
}

pub struct Listen {
    pub client: Arc<Client>,
    pub id: u32,
    pub definition: Definition,
    pub kind: ListenerKind,
    pub is_beside_transaction: bool,
}
