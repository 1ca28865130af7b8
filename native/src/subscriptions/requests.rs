//! What clients ask of the live queries. A worker does it, because the subscriptions'
//! lock is held for as long as a large commit takes to match.

use std::sync::Arc;

use super::SubscriberId;
use super::cycle::CycleId;
use super::live_query::Definition;
use crate::client::{Client, Responder};
use crate::pager::PendingMove;
use crate::sql::Sql;
use crate::wire::request::ListenerKind;

pub enum StreamRequest {
    Listen(Box<Listen>),
    /// Adds a watcher with this id.
    Watch(Arc<Client>, u32),
    /// Moves the pager of this SQL that this listener follows.
    MovePager(SubscriberId, Arc<Sql>, Box<PendingMove>),
    Acknowledge {
        key: SubscriberId,
        was_delivered: bool,
    },
    Unlisten(SubscriberId),
    /// Removes the listeners of a client that is gone.
    Forget(Arc<Client>),
    /// The time has come for the retries or ticks of these.
    Remind(Vec<CycleId>),
    /// Starts or stops looking for others' commits, after a change to the listeners of `changes`.
    Look,
    /// Diagnostics wait in this queue, so that they count the listeners that came before.
    Diagnostics(Responder),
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
