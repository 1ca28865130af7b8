//! The live queries behind their lock, as the threads share them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use super::SubscriberId;
use super::journals::Backlog;
use super::listener::Delivery;
use super::live_query::{Purpose, Rerun, Start};
use super::loans::Loan;
use super::news::News;
use super::sql_cache::SqlCache;
use super::state::LiveQueries;
use crate::changes::Interest;
use crate::client::Client;
use crate::live::Plan;
use crate::patch::Verdict;
use crate::platform::sync::{Condvar, Mutex, MutexGuard};
use crate::platform::{IS_WEB, clock};
use crate::tuning::{LOAN_NAP, PUBLICATION_WAIT};

#[derive(Default)]
pub struct Subscriptions {
    live: Mutex<LiveQueries>,
    /// Runs wait here for a commit or a loan. They are counted, under the lock, since waking is a system call.
    progress: Condvar,
    waiting_runs: AtomicUsize,
    /// A copy of the schema epoch, which each read asks for. It moves before anyone is told of a change.
    schema_epoch: AtomicU64,
    pub plans: SqlCache<Arc<Plan>>,
    pub verdicts: SqlCache<Verdict>,
    /// The clients that listen to `changes`. Callers take this lock, so it is held briefly.
    table_listeners: Mutex<Vec<Arc<Client>>>,
}

impl Subscriptions {
    pub fn lock(&self) -> MutexGuard<'_, LiveQueries> {
        self.live.lock()
    }

    pub fn schema_epoch(&self) -> u64 {
        self.schema_epoch.load(Ordering::Relaxed)
    }

    /// What the writer should record of the changes that it is about to make.
    pub fn interest(&self) -> Arc<Interest> {
        let live = &mut *self.lock();
        live.demand.added_to(live.index.interest())
    }

    /// As [`LiveQueries::publish`], and wakes the patches that wait for this news.
    pub fn publish(&self, news: &News<'_>) -> Vec<Rerun> {
        let mut live = self.lock();
        if news.has_new_schema {
            self.schema_epoch.fetch_add(1, Ordering::Relaxed);
        }
        self.wake_runs();
        live.publish(news)
    }

    /// Call after a loan has ended.
    #[inline]
    pub fn wake_runs(&self) {
        if self.waiting_runs.load(Ordering::Relaxed) > 0 {
            self.progress.notify_all();
        }
    }

    fn wait<'a>(
        &self,
        live: MutexGuard<'a, LiveQueries>,
        limit: Duration,
    ) -> MutexGuard<'a, LiveQueries> {
        self.waiting_runs.fetch_add(1, Ordering::Relaxed);
        let live = self.progress.wait_for(live, limit);
        self.waiting_runs.fetch_sub(1, Ordering::Relaxed);
        live
    }

    /// As [`LiveQueries::borrow`], but it waits for its turn unless `should_stop`. Without a loan,
    /// it returns the run that its waiting has held up, if any.
    pub fn await_loan(
        &self,
        key: SubscriberId,
        id: u64,
        purpose: Purpose,
        should_stop: impl Fn() -> bool,
    ) -> Result<Start, Option<Rerun>> {
        let mut live = self.lock();
        loop {
            match live.borrow(key, id, purpose) {
                Loan::Granted(start) => return Ok(start),
                Loan::Taken if !IS_WEB && !should_stop() => {}
                _ => return Err(live.unpark(id)),
            }
            live.note_borrower(id, true);
            live = self.wait(live, LOAN_NAP);
            live.note_borrower(id, false);
        }
    }

    /// Asks for a backlog, and waits a little if its last commit has not been published. The writer
    /// does that microseconds after a commit shows, and another process never does.
    pub fn await_backlog(&self, ask: impl Fn(&LiveQueries) -> Backlog) -> Backlog {
        let (mut live, mut since) = (self.lock(), None);
        loop {
            let backlog = ask(&live);
            // A browser has no other thread that could publish meanwhile.
            if IS_WEB || !matches!(backlog, Backlog::Unpublished) {
                return backlog;
            }
            let waited = clock::since(*since.get_or_insert_with(clock::now));
            let Some(left) = PUBLICATION_WAIT.checked_sub(waited) else {
                return backlog;
            };
            live = self.wait(live, left);
        }
    }

    /// Sends a listener its event. If that would tell it nothing, goes on with what has come up meanwhile.
    pub fn deliver(&self, delivery: Delivery) {
        let (key, mut next) = (delivery.key, Some(delivery));
        while let Some(delivery) = next.take() {
            delivery.send(|seen, is_repeat| {
                let mut live = self.lock();
                let Some(listener) = live.listeners.get_mut(&key) else {
                    return false;
                };
                listener.offered = Some(seen);
                if is_repeat {
                    next = live.acknowledge(key, true);
                }
                !is_repeat
            });
        }
    }

    /// As [`LiveQueries::acknowledge`], for the caller's thread. Returns `None` if a worker has to do it.
    pub fn try_acknowledge(
        &self,
        key: SubscriberId,
        was_delivered: bool,
    ) -> Option<Option<Delivery>> {
        let mut live = self.live.try_lock()?;
        (!was_delivered || !live.awaits_run(key)).then(|| live.acknowledge(key, was_delivered))
    }

    pub fn unlisten(&self, key: SubscriberId) {
        // The result may be large, so it is freed after the lock is released.
        let _result = self.lock().unlisten(key);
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
        let live = self.lock();
        !live.listeners.is_empty() || !live.watchers.is_empty() || self.has_table_listeners()
    }
}
