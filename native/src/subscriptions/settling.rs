//! Serves `settled`: tells a client when each of its subscribers has taken an outcome that has
//! seen the commits so far. Later commits do not move that mark.

use std::sync::Arc;

use foldhash::HashMap;

use super::SubscriberId;
use crate::client::Client;
use crate::wire::reply::Reply;

#[derive(Default)]
pub struct Settlings(Vec<Settling>);

/// One call of `settled`. It lasts until its client unlistens.
struct Settling {
    client: Arc<Client>,
    id: u32,
    /// For each subscriber that is behind, the run that it has to hear of.
    behind: HashMap<u32, u64>,
}

impl Settlings {
    /// Answers request `id` with all who are `behind`.
    pub fn begin(&mut self, client: Arc<Client>, id: u32, behind: HashMap<u32, u64>) {
        let ids: Vec<_> = behind.keys().copied().collect();
        client.mailbox.send(id, Reply::listeners(&ids));
        self.0.push(Settling { client, id, behind });
    }

    /// Reports a subscriber if it has caught up. `heard` gives the latest run that it has heard of.
    #[inline]
    pub fn note_progress(&mut self, key: SubscriberId, heard: impl Fn() -> u64) {
        for it in self.0.iter_mut().filter(|it| it.client.id() == key.0) {
            if it.behind.get(&key.1).is_some_and(|&run| heard() >= run) {
                it.behind.remove(&key.1);
                it.client.mailbox.send(it.id, Reply::listeners(&[key.1]));
            }
        }
    }

    pub fn end(&mut self, is_over: impl Fn(SubscriberId) -> bool) {
        self.0.retain(|it| !is_over((it.client.id(), it.id)));
    }
}
