//! Listeners of `watch`. The app runs their queries itself, on one snapshot, so
//! the core only keeps what those depend on, and says when a run is due.
//!
//! A watcher is *running* from just before its snapshot begins until that ends. It is
//! then *idle* until a commit may have changed a query of that run, and then *due*.
//!
//! A query that the last run had too is in the index before the snapshot, as a stream's
//! is. A new one enters it later, so any commit since the run began counts against it.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::{Definition, News, State, Subscriptions, Ticker, Waits};
use crate::client::{Client, ScopeId};
use crate::live::{Plan, Region};
use crate::sql::Sql;
use crate::tuning::{FIRST_RETRY, MAX_RETRY_DOUBLINGS};
use crate::wire::reply::Reply;

#[derive(Default)]
pub(super) struct Watchers {
    all: HashMap<ScopeId, Watcher>,
    /// By their ids in the index.
    dependencies: HashMap<u64, Dependency>,
    /// How often the writer has had something to tell.
    news: u64,
    latest_cause: u64,
}

struct Watcher {
    client: Arc<Client>,
    stage: Stage,
    /// `None` stands for every commit.
    dependencies: HashMap<Option<Definition>, u64>,
    /// The schema epoch and the count of news when its latest run began.
    epoch: u64,
    news: u64,
    /// The trace id of the write that made it due, or 0.
    cause: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Idle,
    Due,
    Running,
    /// Running, and due as soon as that ends.
    Dirty,
}

struct Dependency {
    owner: ScopeId,
    /// Whether the run under way has used it.
    is_used: bool,
    /// The cause of a commit that has touched it during that run.
    hit: Option<u64>,
}

/// What a run needs to know.
pub struct WatcherStart {
    pub epoch: u64,
    pub cause: u64,
    pub is_new: bool,
}

/// How a run went.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    #[default]
    Sound,
    /// Any commit may mend it.
    Failed,
    /// So may time.
    MayPass,
}

impl Watcher {
    fn invalidate(&mut self, id: u32, cause: u64) {
        self.stage = match self.stage {
            Stage::Idle => {
                self.client.mailbox.send(id, Reply::done());
                Stage::Due
            }
            Stage::Running => Stage::Dirty,
            Stage::Due | Stage::Dirty => return,
        };
        self.cause = cause;
    }
}

impl Watchers {
    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn is_idle(&self, key: ScopeId) -> bool {
        self.all.get(&key).is_some_and(|it| it.stage == Stage::Idle)
    }

    /// Has a watcher run again, whatever it reads.
    pub fn outdate(&mut self, key: ScopeId) {
        if let Some(watcher) = self.all.get_mut(&key) {
            watcher.invalidate(key.1, 0);
        }
    }

    /// Call for all news, before [`Self::hit`].
    pub fn hear(&mut self, news: &News<'_>) {
        (self.news, self.latest_cause) = (self.news + 1, news.cause);
        if news.has_new_schema || news.is_incomplete {
            for (key, watcher) in &mut self.all {
                watcher.invalidate(key.1, news.cause);
            }
        }
    }

    /// Notes that what the index calls `id` may have changed, if that is a watcher's.
    pub fn hit(&mut self, id: u64, cause: u64) {
        let Some(dependency) = self.dependencies.get_mut(&id) else {
            return;
        };
        match self.all.get_mut(&dependency.owner) {
            // The run may turn out not to need it.
            Some(watcher) if watcher.stage == Stage::Running => {
                dependency.hit.get_or_insert(cause);
            }
            Some(watcher) => watcher.invalidate(dependency.owner.1, cause),
            None => {}
        }
    }
}

impl State {
    /// Its id in the index. `watch` is called only if the watcher lacks it.
    fn depend(
        &mut self,
        owner: ScopeId,
        on: Option<Definition>,
        watch: impl FnOnce() -> Option<Region>,
    ) -> Option<u64> {
        let watchers = &mut self.watchers;
        let watcher = watchers.all.get_mut(&owner)?;
        if let Some(&id) = watcher.dependencies.get(&on) {
            watchers.dependencies.get_mut(&id)?.is_used = true;
            return Some(id);
        }
        let id = self.last_id + 1;
        self.index.insert(id, watch()?);
        self.last_id = id;
        watcher.dependencies.insert(on, id);
        let dependency = Dependency {
            owner,
            is_used: true,
            hit: (watcher.news != watchers.news).then_some(watchers.latest_cause),
        };
        watchers.dependencies.insert(id, dependency);
        Some(id)
    }

    fn drop_dependencies(&mut self, ids: impl IntoIterator<Item = u64>) {
        for id in ids {
            self.watchers.dependencies.remove(&id);
            self.index.remove(id);
            self.note_recovery(id);
        }
    }

    pub(super) fn remove_watcher(&mut self, key: ScopeId) {
        if let Some(watcher) = self.watchers.all.remove(&key) {
            self.tickers.remove(&Ticker::Watcher(key));
            self.drop_dependencies(watcher.dependencies.into_values());
        }
    }

    pub(super) fn remove_watchers_of(&mut self, client: &Client) {
        let keys = self.watchers.all.keys().filter(|key| key.0 == client.id());
        for key in keys.copied().collect::<Vec<_>>() {
            self.remove_watcher(key);
        }
    }
}

impl Subscriptions {
    /// Call before the snapshot begins. The first run adds the watcher.
    pub fn start_watcher(&self, client: &Arc<Client>, id: u32) -> WatcherStart {
        let state = &mut *self.state.lock();
        let epoch = self.schema_epoch();
        // Nobody would remove it any more.
        if client.gone.is_raised() {
            return WatcherStart {
                epoch,
                cause: 0,
                is_new: false,
            };
        }
        let watchers = &mut state.watchers;
        let is_new = !watchers.all.contains_key(&(client.id(), id));
        let watcher = watchers.all.entry((client.id(), id));
        let watcher = watcher.or_insert_with(|| Watcher {
            client: client.clone(),
            stage: Stage::Due,
            dependencies: HashMap::default(),
            epoch,
            news: 0,
            cause: 0,
        });
        (watcher.stage, watcher.news) = (Stage::Running, watchers.news);
        let cause = std::mem::take(&mut watcher.cause);
        if std::mem::replace(&mut watcher.epoch, epoch) != epoch {
            let outdated = std::mem::take(&mut watcher.dependencies).into_values();
            state.drop_dependencies(outdated);
        }
        WatcherStart {
            epoch,
            cause,
            is_new,
        }
    }

    /// Has a running watcher run again, whatever it reads.
    pub fn outdate_watcher(&self, key: ScopeId) {
        self.state.lock().watchers.outdate(key);
    }

    /// Notes a query of a watcher's run. False if it is new, and came without its `watch`.
    pub fn depend(&self, key: ScopeId, query: Definition, watch: Option<Region>) -> bool {
        let mut state = self.state.lock();
        state.depend(key, Some(query), || watch).is_some()
    }

    pub fn cached_plan(&self, sql: &Arc<Sql>) -> Option<Arc<Plan>> {
        self.state.lock().plans.get(sql).cloned()
    }

    /// Ends a run, and tells the client if another is due. `clock_cost` is how long its
    /// queries took, if any of them read the clock.
    pub fn finish_watcher(
        &self,
        key: ScopeId,
        health: Health,
        clock_cost: Option<Duration>,
    ) -> Option<Waits> {
        let state = &mut *self.state.lock();
        state.statistics.runs += 1;
        let mut retry = None;
        if health != Health::Sound {
            let id = state.depend(key, None, || Some(Region::everything()))?;
            if health == Health::MayPass {
                state.failing.insert(id);
                retry = Some(FIRST_RETRY * (1 << state.retries.min(MAX_RETRY_DOUBLINGS)));
            } else {
                state.note_recovery(id);
            }
        }
        let watchers = &mut state.watchers;
        let watcher = watchers.all.get_mut(&key)?;
        let mut due = (watcher.stage == Stage::Dirty).then_some(watcher.cause);
        let mut unused = Vec::new();
        watcher.dependencies.retain(|_, id| {
            let dependency = watchers.dependencies.get_mut(id);
            let Some(dependency) = dependency.filter(|it| it.is_used) else {
                unused.push(*id);
                return false;
            };
            dependency.is_used = false;
            due = due.or(dependency.hit.take());
            true
        });
        watcher.stage = Stage::Idle;
        if let Some(cause) = due {
            watcher.invalidate(key.1, cause);
        }
        state.drop_dependencies(unused);
        let tick = state.plan_tick(Ticker::Watcher(key), clock_cost);
        Some(Waits { retry, tick })
    }
}
