//! Tells a client when each of its listeners has taken a result that has seen
//! the commits so far. Later commits do not move that mark.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Stage, State, Subscriptions};
use crate::client::{Client, ScopeId};
use crate::sql::Sql;
use crate::wire::reply::Reply;

/// One call of `settled`. It lasts until its client unlistens.
pub(super) struct Settling {
    pub key: ScopeId,
    /// For each listener that is behind, the run that it has to hear of.
    behind: HashMap<u32, u64>,
}

impl State {
    /// Call when the listener has taken an event.
    #[inline]
    pub(super) fn note_progress(&mut self, key: ScopeId) {
        for settling in self.settlings.iter_mut().filter(|it| it.key.0 == key.0) {
            if let Some(&run) = settling.behind.get(&key.1)
                && let Some(listener) = self.listeners.get(&key)
                && let Some(query) = self.queries.get(&listener.query)
                && listener.has_heard_of(run, query)
            {
                settling.behind.remove(&key.1);
                let mailbox = &listener.client.mailbox;
                mailbox.send(settling.key.1, Reply::listeners(&[key.1]));
            }
        }
    }

    /// Call when a run has ended: one that changes nothing leads to no event.
    #[inline]
    pub(super) fn note_run(&mut self, id: u64) {
        if !self.settlings.is_empty() {
            let keys = self.queries.get(&id).map(|query| query.listeners.clone());
            for key in keys.unwrap_or_default() {
                self.note_progress(key);
            }
        }
    }
}

impl Subscriptions {
    /// Sends `id` the client's listeners that are behind, and then each as it catches up.
    pub fn settle(&self, client: &Arc<Client>, id: u32, is_exempt: impl Fn(&Sql) -> bool) {
        let state = &mut *self.state.lock();
        let own = state.listeners.iter().filter(|it| it.0.0 == client.id());
        let behind: HashMap<_, _> = own
            .filter_map(|(key, listener)| {
                let query = state.queries.get(&listener.query)?;
                let needs_another = matches!(query.stage, Stage::Queued | Stage::Dirty);
                let run = query.runs_started + u64::from(needs_another);
                let is_behind =
                    !listener.has_heard_of(run, query) && !is_exempt(&query.definition.sql);
                is_behind.then_some((key.1, run))
            })
            .collect();
        let ids: Vec<_> = behind.keys().copied().collect();
        client.mailbox.send(id, Reply::listeners(&ids));
        let key = (client.id(), id);
        state.settlings.push(Settling { key, behind });
    }
}
