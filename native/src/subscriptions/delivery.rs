//! Bringing a listener up to date. Each has at most one event on its way, so a
//! slow or paused one skips states instead of queueing them, and a diff is
//! always against rows that it really has.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::Subscriptions;
use super::{Query, State};
use crate::client::{Client, ScopeId, internal_error};
use crate::live::{KeyFilters, diff, origins};
use crate::sqlite::{Error, Result};
use crate::wire::reply::Reply;
use crate::wire::request::ListenerKind;
use crate::wire::segments::{Segments, Shared};

pub struct Listener {
    pub client: Arc<Client>,
    pub query: u64,
    /// Its position among the query's listeners.
    pub place: usize,
    kind: ListenerKind,
    /// Results of earlier runs are not current enough for it.
    first_run: u64,
    seen: Seen,
    /// From the start of a delivery until it is acknowledged.
    is_busy: bool,
    /// What it will have seen, if it takes the event that is on its way.
    offered: Option<Seen>,
}

#[derive(Clone, Default)]
struct Seen {
    /// `Latest::since_run` of the outcome that it knows, or 0.
    run: u64,
    rows: Option<Segments>,
    key_filters: KeyFilters,
    /// Set if its last event was this error.
    error: Option<Error>,
}

pub struct Delivery {
    key: ScopeId,
    client: Arc<Client>,
    kind: ListenerKind,
    seen: Seen,
    run: u64,
    outcome: Result<Segments>,
}

impl Listener {
    /// The next listener of `query`, whose id is `id`.
    pub(super) fn new(client: Arc<Client>, id: u64, query: &Query, kind: ListenerKind) -> Self {
        Self {
            client,
            query: id,
            place: query.listeners.len(),
            kind,
            first_run: query.runs_started + 1,
            seen: Seen::default(),
            is_busy: false,
            offered: None,
        }
    }

    pub(super) fn next_delivery(&mut self, key: ScopeId, query: &Query) -> Option<Delivery> {
        let is_news = |latest: &&super::Latest| {
            latest.until_run >= self.first_run && latest.since_run != self.seen.run
        };
        let latest = query.latest.as_ref().filter(is_news)?;
        self.deliver(key, latest.since_run, latest.outcome.clone())
    }

    /// Whether it has taken the outcome of `run`, or of a later one.
    pub(super) fn has_heard_of(&self, run: u64, query: &Query) -> bool {
        let latest = query.latest.as_ref();
        let known = latest.filter(|latest| latest.since_run == self.seen.run);
        known.map_or(self.seen.run, |latest| latest.until_run) >= run
    }

    fn deliver(&mut self, key: ScopeId, run: u64, outcome: Result<Segments>) -> Option<Delivery> {
        (!std::mem::replace(&mut self.is_busy, true)).then(|| Delivery {
            key,
            client: self.client.clone(),
            kind: self.kind.clone(),
            seen: self.seen.clone(),
            run,
            outcome,
        })
    }
}

impl Delivery {
    /// Compares and diffs outside the lock, since results may be large.
    pub fn perform(self, subscriptions: &Subscriptions) {
        let mut next = Some(self);
        while let Some(delivery) = next {
            next = delivery.send(subscriptions);
        }
    }

    /// If there was nothing to send, returns what has come up meanwhile.
    fn send(self, subscriptions: &Subscriptions) -> Option<Self> {
        let (mut seen, mut shared) = (self.seen.clone(), Vec::new());
        let event = self.outcome.clone().and_then(|rows| {
            if let Some(previous) = &self.seen.rows {
                shared = rows.shared_with(previous);
            }
            let changes = self.changes_to(&rows, &shared, &mut seen.key_filters)?;
            Ok((changes, rows))
        });
        let is_repeat = match (&event, &self.seen.error) {
            (Ok((_, rows)), None) => self.seen.rows.as_ref() == Some(rows),
            (Err(error), Some(seen)) => says_the_same(seen, error),
            _ => false,
        };
        match &event {
            // It keeps the segments that it has, which later splices refer to.
            Ok(_) if is_repeat => seen.key_filters = self.seen.key_filters.clone(),
            Ok((_, rows)) => (seen.rows, seen.error) = (Some(rows.clone()), None),
            Err(error) => seen.error = Some(error.clone()),
        }
        seen.run = self.run;
        let mut state = subscriptions.state.lock();
        state.listeners.get_mut(&self.key)?.offered = Some(seen);
        if is_repeat {
            return state.acknowledge(self.key, true);
        }
        drop(state);
        let (mailbox, id) = (&self.client.mailbox, self.key.1);
        match event {
            Ok((changes, rows)) => {
                let replies = changes.into_iter().chain(rows.replies(&shared));
                mailbox.send_all(replies.map(|reply| (id, reply)));
            }
            Err(error) => mailbox.send(id, Reply::failed(&error)),
        }
        None
    }

    fn changes_to(
        &self,
        rows: &Segments,
        shared: &[Shared],
        filters: &mut KeyFilters,
    ) -> Result<Option<Reply<'static>>> {
        let previous = self.seen.rows.as_ref();
        let compare = || match (&self.kind, previous) {
            (ListenerKind::Diffs(key), _) => {
                let previous = previous.map(|it| (it, &self.seen.key_filters));
                let changes;
                (changes, *filters) = diff(previous, rows, shared, key)?;
                Reply::diff(&changes).map(Some)
            }
            (ListenerKind::Mapped, Some(previous)) => {
                Reply::origins(&origins(previous, rows, shared)?).map(Some)
            }
            _ => Ok(None),
        };
        catch_unwind(AssertUnwindSafe(compare)).unwrap_or_else(|_| Err(internal_error()))
    }
}

/// SQLite gives an offset when it prepares a statement, but not when it finds the
/// same fault while re-preparing one, so the offset does not count.
fn says_the_same(first: &Error, second: &Error) -> bool {
    first.extended_code == second.extended_code && first.message == second.message
}

impl State {
    fn acknowledge(&mut self, key: ScopeId, was_delivered: bool) -> Option<Delivery> {
        let listener = self.listeners.get_mut(&key)?;
        let offered = listener.offered.take()?;
        if was_delivered {
            listener.seen = offered;
        }
        listener.is_busy = false;
        self.note_progress(key);
        let listener = self.listeners.get_mut(&key)?;
        listener.next_delivery(key, self.queries.get(&listener.query)?)
    }
}

impl Subscriptions {
    /// The listener is ready again; returns what it has missed.
    pub fn acknowledge(&self, key: ScopeId, was_delivered: bool) -> Option<Delivery> {
        self.state.lock().acknowledge(key, was_delivered)
    }

    /// As [`Self::acknowledge`]; `None` if that would have to wait for the lock.
    pub fn try_acknowledge(&self, key: ScopeId, was_delivered: bool) -> Option<Option<Delivery>> {
        Some(self.state.try_lock()?.acknowledge(key, was_delivered))
    }

    /// An error for a listener that has seen nothing yet. Its first result still follows.
    pub fn warn(&self, key: ScopeId, error: Error) -> Option<Delivery> {
        let mut state = self.state.lock();
        state
            .listeners
            .get_mut(&key)
            .filter(|listener| listener.seen.run == 0)?
            .deliver(key, 0, Err(error))
    }
}
