//! One run of a `watch`: a snapshot whose queries are noted, and whose results are summed up.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use foldhash::HashMap;

use crate::client::{Call, Responder, ScopeId};
use crate::context::Context;
use crate::exec::{Read, Runner, Served};
use crate::live::{Plan, Region};
use crate::sqlite::{Error, ErrorKind, Result};
use crate::subscriptions::{Definition, Health};
use crate::wire::bytes::try_copy;

pub struct WatchedRun {
    key: ScopeId,
    epoch: u64,
    health: Health,
    /// How long its queries have taken, and whether any of them read the clock.
    cost: Duration,
    has_read_clock: bool,
    queries: u64,
    /// By the request that opened each.
    cursors: HashMap<u32, Place>,
    digest: Digest,
}

/// Which result of a run this is.
#[derive(Clone, Copy)]
struct Place {
    /// A hash of the SQL and its parameters.
    query: u64,
    /// How many queries came before.
    order: u64,
    chunk: u64,
}

/// Stands for a run's results, so that none is kept and the caller compares none.
/// `lib/src/wire/digest.dart` reads it.
#[derive(Default)]
struct Digest {
    /// The queries, in any order.
    queries: u64,
    /// Each result with its query.
    by_query: u64,
    /// Each result with its position.
    by_order: u64,
}

/// Under a random key, so that no data can be made to collide.
fn hash(value: impl Hash) -> u64 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEY.hash_one(value)
}

fn hash_of(call: &Call) -> u64 {
    hash((call.sql.text(), &*call.parameters))
}

fn add(sum: &mut u64, value: impl Hash) {
    *sum = sum.wrapping_add(hash(value));
}

impl WatchedRun {
    /// Call before the connection catches up and takes its snapshot. It has the
    /// version `overrides` of the settings.
    pub fn start(
        context: &Context,
        runner: &mut Runner,
        responder: &Responder,
        watcher: u32,
        overrides: u64,
    ) -> Self {
        let (client, subscriptions) = (&responder.client, &context.subscriptions);
        let (key, start) = (
            (client.id(), watcher),
            context.start_watcher(client, watcher),
        );
        if overrides != context.overrides.version() {
            subscriptions.outdate_watcher(key);
        }
        runner.cause = start.cause;
        Self {
            key,
            epoch: start.epoch,
            health: Health::Sound,
            cost: Duration::ZERO,
            has_read_clock: false,
            queries: 0,
            cursors: HashMap::default(),
            digest: Digest::default(),
        }
    }

    /// Call before the query runs: the sooner, the fewer commits count against a new one.
    pub fn depend_on(&mut self, context: &Context, runner: &mut Runner, call: &Call) {
        if let Err(error) = self.try_depend_on(context, runner, call) {
            self.note_failure(&error);
        }
    }

    fn try_depend_on(&self, context: &Context, runner: &mut Runner, call: &Call) -> Result<()> {
        let depend = |watch| -> Result<bool> {
            let (sql, parameters) = (call.sql.clone(), try_copy(&call.parameters)?);
            let query = Definition { sql, parameters };
            Ok(context.subscriptions.depend(self.key, query, watch))
        };
        if !depend(None)? {
            depend(Some(self.plan(context, runner, call)?))?;
        }
        Ok(())
    }

    fn plan(&self, context: &Context, runner: &mut Runner, call: &Call) -> Result<Region> {
        let (sql, subscriptions) = (&call.sql, &context.subscriptions);
        runner.require_read(sql)?;
        let arguments = runner.arguments(sql, &call.parameters)?;
        let plan = match subscriptions.cached_plan(sql) {
            Some(plan) => plan,
            None => {
                let plan = Arc::new(Plan::new(&runner.connection, sql.text())?);
                runner.require_unstopped()?;
                // A reader's view of the writer's SQL is not for others.
                if !context.writer_only.needs_writer(sql) {
                    subscriptions.cache_plan(sql, &plan, self.epoch);
                }
                plan
            }
        };
        let watch = plan.region(&runner.connection, &arguments);
        runner.require_unstopped().map(|()| watch)
    }

    pub fn note_work(&mut self, cost: Duration, has_read_clock: bool) {
        self.cost += cost;
        self.has_read_clock |= has_read_clock;
    }

    /// Adds the outcome of request `id` to the digest.
    pub fn record(&mut self, id: u32, work: &Read, outcome: std::result::Result<&[u8], &Error>) {
        let place = match work {
            Read::Select(call, _) => self.next_place(hash_of(call)),
            Read::OpenCursor { call, .. } => self.open_cursor(id, hash_of(call)),
            Read::OpenBlob(read) => self.open_cursor(id, hash((&read.cell, read.range))),
            Read::NextChunk { cursor } => {
                let Some(place) = self.cursors.get_mut(cursor) else {
                    return;
                };
                place.chunk += 1;
                *place
            }
            _ => return,
        };
        let result = match outcome {
            Ok(bytes) => hash(bytes),
            // The app has stopped listening to it.
            Err(error) if error.kind == ErrorKind::Cancelled => return,
            Err(error) => {
                self.note_failure(error);
                hash((error.extended_code, &error.message))
            }
        };
        add(
            &mut self.digest.by_query,
            (place.query, place.chunk, result),
        );
        add(
            &mut self.digest.by_order,
            (place.order, place.chunk, result),
        );
    }

    fn open_cursor(&mut self, id: u32, query: u64) -> Place {
        let place = self.next_place(query);
        self.cursors.insert(id, place);
        place
    }

    fn next_place(&mut self, query: u64) -> Place {
        let order = self.queries;
        self.queries += 1;
        add(&mut self.digest.queries, query);
        Place {
            query,
            order,
            chunk: 0,
        }
    }

    fn note_failure(&mut self, error: &Error) {
        let health = if error.may_pass() {
            Health::MayPass
        } else {
            Health::Failed
        };
        self.health = self.health.max(health);
    }

    /// Leaves the digest in the runner's output. `has_thrown` is about the app's function.
    pub fn finish(
        self,
        context: &Context,
        runner: &mut Runner,
        has_thrown: bool,
    ) -> Result<Served> {
        let Digest {
            queries,
            by_query,
            by_order,
        } = self.digest;
        let digest = [queries, by_query, by_order].map(u64::to_le_bytes);
        let digest = digest.as_flattened();
        runner.output.room(digest.len())?.copy_from_slice(digest);
        let health = match self.health {
            Health::Sound if has_thrown => Health::Failed,
            health => health,
        };
        context.finish_watcher(self.key, health, self.has_read_clock.then_some(self.cost));
        Ok(Served::default())
    }
}
