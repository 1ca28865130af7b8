//! What clients ask of the live queries. A worker does it, because the streams'
//! lock is held for as long as a large commit takes to match.

use std::sync::Arc;

use super::Definition;
use crate::engine::Engine;
use crate::engine::client::Client;
use crate::engine::job::{Origin, SessionKey};
use crate::sqlite::{Error, library_version};
use crate::wire::bytes::Encode;
use crate::wire::reply::{Kind, Reply};

pub enum StreamRequest {
    Listen(Box<Listen>),
    Acknowledge {
        key: SessionKey,
        was_delivered: bool,
    },
    Unlisten(SessionKey),
    /// Removes the listeners of a client that is gone.
    Forget(Arc<Client>),
    /// Runs the queries again that met a passing fault.
    Retry,
    /// Here, so that it counts what was asked before it.
    Diagnostics(Origin),
}

pub struct Listen {
    pub client: Arc<Client>,
    pub id: u32,
    pub definition: Definition,
    pub diff_key: Option<Arc<str>>,
    pub is_beside_transaction: bool,
}

impl StreamRequest {
    pub fn perform(self, engine: &Engine) {
        let streams = &engine.streams;
        match self {
            Self::Listen(listen) => listen.perform(engine),
            Self::Acknowledge { key, was_delivered } => {
                if let Some(missed) = streams.acknowledge(key, was_delivered) {
                    engine.queue_delivery(missed);
                }
            }
            Self::Unlisten(key) => streams.unlisten(key),
            Self::Forget(client) => streams.forget(&client),
            Self::Retry => engine.queue_reruns(streams.retry()),
            Self::Diagnostics(origin) => report_diagnostics(engine, origin),
        }
    }
}

impl Listen {
    fn perform(self, engine: &Engine) {
        let key = (self.client.id(), self.id);
        let is_blocked =
            self.is_beside_transaction && engine.private.needs_writer(&self.definition.sql);
        let streams = &engine.streams;
        let rerun = streams.listen(&self.client, self.id, self.definition, self.diff_key);
        if is_blocked && let Some(warning) = streams.warn(key, blocked_by_transaction()) {
            engine.queue_delivery(warning);
        }
        engine.queue_reruns(rerun);
    }
}

fn blocked_by_transaction() -> Error {
    Error::state(
        "This stream reads TEMP or attached tables, which only the writer sees, so its first \
         result has to wait for the transaction that started it. Listen outside the transaction.",
    )
}

/// `text version`, then u64 commits, live queries, their runs, WAL bytes and memory bytes.
fn report_diagnostics(engine: &Engine, origin: Origin) {
    let streams = engine.streams.statistics();
    let page_caches = engine.board.with(|queues| queues.page_cache_bytes());
    let mut data = Vec::new();
    data.put_bytes(library_version().as_bytes());
    data.put_u64(streams.commits);
    data.put_u64(streams.queries);
    data.put_u64(streams.runs);
    data.put_u64(engine.current_settings().location.wal_bytes());
    data.put_u64(streams.result_bytes + page_caches as u64);
    origin.answer(Reply::new(Kind::Done, data.into()));
}
