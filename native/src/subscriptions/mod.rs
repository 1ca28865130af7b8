//! Live queries: who listens to what, and which queries must run again.
//!
//! A query is *idle* until a commit may have changed it, or it gains a listener. It
//! is then *queued*, and then *running*. If the same happens while it runs it is
//! *dirty*, and is queued again when that run ends. So it has one run at a time,
//! and its results come in commit order.
//!
//! A query's watch enters the index before its run takes a snapshot, and a commit
//! is published after it is visible. So a run sees each commit, or is marked dirty by it.

mod delivery;
mod journals;
mod requests;
mod runs;
mod settling;
mod ticks;
mod watchers;

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use hashlink::LruCache;

pub use self::delivery::Delivery;
use self::delivery::Listener;
pub use self::journals::Backlog;
use self::journals::{Demand, Journal};
pub use self::requests::{Listen, StreamRequest};
pub use self::runs::{Start, Waits, Way};
use self::settling::Settling;
pub use self::ticks::Ticker;
use self::watchers::Watchers;
pub use self::watchers::{Health, WatcherStart};
use crate::changes::{Changes, Interest};
use crate::client::{Client, ScopeId};
use crate::live::{Index, Plan};
use crate::patch::{Proof, Upkeep};
use crate::platform::clock;
use crate::platform::clock::Instant;
use crate::platform::sync::Mutex;
use crate::sql::Sql;
use crate::sqlite::{CommitNumber, Result, StopSignal};
use crate::tuning::{CACHED_PLANS, QUICK_READ, SLOW_READ};
use crate::wire::request::ListenerKind;
use crate::wire::segments::Segments;

#[derive(Default)]
pub struct Subscriptions {
    state: Mutex<State>,
    /// Counts schema changes. It moves under the lock, before anyone is told of one.
    schema_epoch: AtomicU64,
    /// The clients that listen to `changes`. Callers take this lock, so it is held briefly.
    table_listeners: Mutex<Vec<Arc<Client>>>,
}

struct State {
    queries: HashMap<u64, Query>,
    ids: HashMap<Arc<Definition>, u64>,
    listeners: HashMap<ScopeId, Listener>,
    index: Index,
    plans: LruCache<Arc<Sql>, Arc<Plan>>,
    /// An error says why that SQL is not patched.
    shapes: LruCache<Arc<Sql>, Result<Arc<Proof>>>,
    demand: Demand,
    /// The last commit that the journals have heard of.
    published: Option<CommitNumber>,
    /// The queries whose latest run met a fault that may pass without a commit.
    failing: HashSet<u64>,
    /// How often those have been retried since there were none.
    retries: u32,
    /// Those whose latest run read the clock, with how long it took.
    tickers: HashMap<Ticker, Duration>,
    statistics: Statistics,
    last_id: u64,
    watchers: Watchers,
    settlings: Vec<Settling>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Definition {
    pub sql: Arc<Sql>,
    pub parameters: Vec<u8>,
}

struct Query {
    definition: Arc<Definition>,
    listeners: Vec<ScopeId>,
    stage: Stage,
    is_planned: bool,
    follows_bulk: bool,
    /// The trace id of the write that it has yet to catch up with, or 0.
    cause: u64,
    busy_timeout: Duration,
    /// Raised when the last listener leaves.
    stop: StopSignal,
    runs_started: u64,
    /// How long its latest full run took.
    cost: Option<Duration>,
    /// Its run has it meanwhile.
    upkeep: Upkeep,
    journal: Option<Box<Journal>>,
    latest: Option<Latest>,
}

#[derive(Clone)]
struct Latest {
    outcome: Result<Segments>,
    /// The run that first gave this outcome.
    since_run: u64,
    /// The run that last gave it.
    until_run: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Idle,
    Queued,
    Running,
    /// Running, on a snapshot that may already be out of date.
    Dirty,
}

/// A query's place in a queue.
pub struct Rerun {
    pub id: u64,
    pub definition: Arc<Definition>,
    pub is_planned: bool,
    pub busy_timeout: Duration,
    pub queued_at: Instant,
    /// How long it is expected to take.
    pub cost: Option<Duration>,
    /// Whether a commit that it has to catch up with changed many rows.
    pub follows_bulk: bool,
}

impl Rerun {
    pub fn is_quick(&self) -> bool {
        self.is_planned && self.cost.is_some_and(|cost| cost < QUICK_READ)
    }

    pub fn is_slow(&self) -> bool {
        self.cost.is_some_and(|cost| cost >= SLOW_READ)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Statistics {
    pub commits: u64,
    pub runs: u64,
    /// Those of the runs that were patches.
    pub patches: u64,
    pub queries: u64,
    pub result_bytes: u64,
}

/// What the writer has to tell.
pub struct News<'a> {
    /// What it committed, or may have.
    pub changes: Option<&'a Changes>,
    /// The WAL's numbers for the last commit that was told of, and for the latest. `None` without a WAL.
    pub commits: Option<(CommitNumber, CommitNumber)>,
    pub is_commit: bool,
    pub is_bulk: bool,
    /// Something else may have changed too, such as by another process.
    pub is_incomplete: bool,
    pub has_new_schema: bool,
    /// The trace id to blame where the changes name none.
    pub cause: u64,
}

impl News<'_> {
    /// Any row may have changed.
    pub fn unknown() -> Self {
        Self {
            changes: None,
            commits: None,
            is_commit: false,
            is_bulk: false,
            is_incomplete: true,
            has_new_schema: false,
            cause: 0,
        }
    }
}

/// What the writer has to do about it.
#[derive(Default)]
pub struct Reaction {
    pub reruns: Vec<Rerun>,
    pub table_listeners: Vec<Arc<Client>>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            queries: HashMap::default(),
            ids: HashMap::default(),
            listeners: HashMap::default(),
            index: Index::default(),
            plans: LruCache::new(CACHED_PLANS),
            shapes: LruCache::new(CACHED_PLANS),
            demand: Demand::default(),
            published: None,
            failing: HashSet::default(),
            retries: 0,
            tickers: HashMap::default(),
            statistics: Statistics::default(),
            last_id: 0,
            watchers: Watchers::default(),
            settlings: Vec::new(),
        }
    }
}

impl Query {
    /// Sees to it that a run starts after now. Returns it, if it has to be queued.
    fn invalidate(&mut self, id: u64, cause: u64) -> Option<Rerun> {
        if self.cause == 0 {
            self.cause = cause;
        }
        let was_idle = self.stage == Stage::Idle;
        self.stage = match self.stage {
            Stage::Idle | Stage::Queued => Stage::Queued,
            Stage::Running | Stage::Dirty => Stage::Dirty,
        };
        was_idle.then(|| self.rerun(id))
    }

    fn rerun(&self, id: u64) -> Rerun {
        let patch = self.upkeep.kept.as_ref().zip(self.journal.as_ref());
        let patch_cost = patch.and_then(|(kept, journal)| Some(kept.cost.max(journal.cost()?)));
        Rerun {
            id,
            definition: self.definition.clone(),
            is_planned: self.is_planned,
            busy_timeout: self.busy_timeout,
            queued_at: clock::now(),
            // More rows may well follow, and then it runs in full.
            cost: patch_cost.filter(|_| !self.follows_bulk).or(self.cost),
            follows_bulk: self.follows_bulk,
        }
    }
}

impl State {
    fn note_recovery(&mut self, id: u64) {
        if self.failing.remove(&id) && self.failing.is_empty() {
            self.retries = 0;
        }
    }

    fn remove_listener(&mut self, key: ScopeId) -> Option<Query> {
        let Listener {
            query: id, place, ..
        } = self.listeners.remove(&key)?;
        let Entry::Occupied(mut entry) = self.queries.entry(id) else {
            return None;
        };
        let listeners = &mut entry.get_mut().listeners;
        listeners.swap_remove(place);
        if let Some(moved) = listeners.get(place) {
            self.listeners.get_mut(moved)?.place = place;
        }
        if !listeners.is_empty() {
            return None;
        }
        let mut query = entry.remove();
        self.demand.close(query.journal.take());
        query.stop.raise();
        self.ids.remove(&query.definition);
        self.index.remove(id);
        self.tickers.remove(&Ticker::Query(id));
        self.note_recovery(id);
        Some(query)
    }
}

impl Subscriptions {
    pub fn schema_epoch(&self) -> u64 {
        self.schema_epoch.load(Ordering::Relaxed)
    }

    pub fn statistics(&self) -> Statistics {
        let state = self.state.lock();
        let bytes = |query: &Query| match (&query.upkeep.kept, &query.latest) {
            (Some(kept), _) => kept.parts.bytes(),
            (
                _,
                Some(Latest {
                    outcome: Ok(rows), ..
                }),
            ) => rows.bytes(),
            _ => 0,
        };
        Statistics {
            queries: (state.queries.len() + state.watchers.count()) as u64,
            result_bytes: state.queries.values().map(bytes).sum::<usize>() as u64,
            ..state.statistics
        }
    }

    /// Adds a listener, which waits for a run that starts after now: the latest
    /// result may predate a write by another process.
    pub fn listen(
        &self,
        client: &Arc<Client>,
        id: u32,
        definition: Definition,
        kind: ListenerKind,
    ) -> Option<Rerun> {
        let state = &mut *self.state.lock();
        let definition = Arc::new(definition);
        let query_id = *state.ids.entry(definition.clone()).or_insert_with(|| {
            state.last_id += 1;
            state.last_id
        });
        let query = state.queries.entry(query_id).or_insert_with(|| Query {
            definition,
            listeners: Vec::with_capacity(1),
            stage: Stage::Idle,
            is_planned: false,
            follows_bulk: false,
            cause: 0,
            busy_timeout: client.options().busy_timeout,
            stop: StopSignal::default(),
            runs_started: 0,
            cost: None,
            upkeep: Upkeep::default(),
            journal: None,
            latest: None,
        });
        let listener = Listener::new(client.clone(), query_id, query, kind);
        query.listeners.push((client.id(), id));
        state.listeners.insert((client.id(), id), listener);
        query.invalidate(query_id, 0)
    }

    /// Ends a stream's listener, a watcher or a settling.
    pub fn unlisten(&self, key: ScopeId) {
        let mut state = self.state.lock();
        state.remove_watcher(key);
        state.settlings.retain(|it| it.key != key);
        // Bound, so that its result is freed after the lock is released.
        let _query = state.remove_listener(key);
        drop(state);
    }

    pub fn set_table_listener(&self, client: &Arc<Client>, is_listening: bool) {
        let listeners = &mut *self.table_listeners.lock();
        listeners.retain(|listener| !Arc::ptr_eq(listener, client));
        listeners.extend(is_listening.then(|| client.clone()));
    }

    pub fn table_listeners(&self) -> Vec<Arc<Client>> {
        self.table_listeners.lock().clone()
    }

    pub fn has_table_listeners(&self) -> bool {
        !self.table_listeners.lock().is_empty()
    }

    /// Whether any stream, watch or `changes` has a listener.
    pub fn has_listeners(&self) -> bool {
        let state = self.state.lock();
        !state.queries.is_empty() || state.watchers.count() > 0 || self.has_table_listeners()
    }

    pub fn forget(&self, client: &Arc<Client>) {
        let mut state = self.state.lock();
        state.remove_watchers_of(client);
        state.settlings.retain(|it| it.key.0 != client.id());
        let keys: Vec<_> = state
            .listeners
            .keys()
            .filter(|key| key.0 == client.id())
            .copied()
            .collect();
        for key in keys {
            state.remove_listener(key);
        }
    }

    /// Has the queries that met a passing fault run again.
    pub fn retry(&self) -> Vec<Rerun> {
        let state = &mut *self.state.lock();
        state.retries += u32::from(!state.failing.is_empty());
        (state.failing.iter()).for_each(|&id| state.watchers.hit(id, 0));
        let again = |id: &u64| state.queries.get_mut(id)?.invalidate(*id, 0);
        state.failing.iter().filter_map(again).collect()
    }

    /// What the writer should record of the changes it is about to make.
    pub fn interest(&self) -> Arc<Interest> {
        let state = &mut *self.state.lock();
        state.demand.added_to(state.index.interest())
    }

    pub fn publish(&self, news: &News<'_>) -> Reaction {
        let state = &mut *self.state.lock();
        state.statistics.commits += u64::from(news.is_commit);
        state.watchers.hear(news);
        state.published = news.commits.map(|(_, latest)| latest);
        let (mut reruns, mut log) = (Vec::new(), None);
        if news.has_new_schema {
            self.schema_epoch.fetch_add(1, Ordering::Relaxed);
            state.plans.clear();
            state.shapes.clear();
        }
        if news.has_new_schema || news.is_incomplete {
            for (&id, query) in &mut state.queries {
                query.is_planned &= !news.has_new_schema;
                if news.has_new_schema || news.commits.is_none() {
                    state.demand.close(query.journal.take());
                }
                query
                    .journal
                    .iter_mut()
                    .for_each(|it| it.hear(news, &mut log));
                reruns.extend(query.invalidate(id, news.cause));
            }
        } else if let Some(changes) = news.changes {
            state.index.affected(changes, |id, cause| {
                let cause = if cause == 0 { news.cause } else { cause };
                state.watchers.hit(id, cause);
                if let Some(query) = state.queries.get_mut(&id) {
                    query.follows_bulk |= news.is_bulk;
                    query
                        .journal
                        .iter_mut()
                        .for_each(|it| it.hear(news, &mut log));
                    reruns.extend(query.invalidate(id, cause));
                }
            });
        }
        Reaction {
            reruns,
            table_listeners: self.table_listeners(),
        }
    }
}
