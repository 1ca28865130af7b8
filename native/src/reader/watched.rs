//! One run of a `watch`: a snapshot whose queries are noted, and whose results are hashed.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;
use std::time::Duration;

use foldhash::HashMap;

use super::region::region_of;
use crate::client::{Call, Responder};
use crate::context::Context;
use crate::exec::{Read, Runner, Served};
use crate::sqlite::{Error, ErrorKind, Result};
use crate::subscriptions::{CycleId, Definition, Health, SubscriberId};
use crate::wire::bytes::try_copy;

pub struct WatchedRun {
    key: SubscriberId,
    epoch: u64,
    health: Health,
    /// How long its queries have taken, and whether any of them read the clock.
    cost: Duration,
    has_read_clock: bool,
    queries: u64,
    /// The place of each cursor, by the request that opened it.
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
    /// The sum of the hashes of the queries, which is the same in any order.
    queries: u64,
    /// The same sum for each result together with its query.
    by_query: u64,
    /// The same sum for each result together with its position.
    by_order: u64,
}

/// Hashes under a random key, so that no data can be made to collide.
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
    /// Call before the connection catches up and takes its snapshot. `overrides` is the
    /// version of the settings that the connection has.
    pub fn start(
        context: &Context,
        runner: &mut Runner,
        responder: &Responder,
        watcher: u32,
        overrides: u64,
    ) -> Self {
        let (key, mut live) = (
            (responder.client.id(), watcher),
            context.subscriptions.lock(),
        );
        let epoch;
        (epoch, runner.cause) = live.start_watcher(key);
        // The news of a changed setting may have come before this run began.
        if overrides != context.overrides.version() {
            live.outdate(CycleId::Watcher(key), 0);
        }
        Self {
            key,
            epoch,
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
            self.health = self.health.max(Health::after(&error));
        }
    }

    fn try_depend_on(&self, context: &Context, runner: &mut Runner, call: &Call) -> Result<()> {
        let (sql, parameters) = (call.sql.clone(), try_copy(&call.parameters)?);
        let subscriptions = &context.subscriptions;
        let Some(id) = subscriptions.lock().follow(
            self.key,
            Definition {
                sql,
                parameters,
                pager: None,
            },
        ) else {
            return Ok(());
        };
        // Streams run such SQL on the writer, where its plan may differ from this reader's.
        let epoch = Some(self.epoch).filter(|_| !context.writer_only.needs_writer(&call.sql));
        let region = region_of(context, runner, &call.sql, &call.parameters, epoch)?;
        subscriptions.lock().offer_region(id, region, self.epoch);
        Ok(())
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
            Read::OpenBlob(read) => self.open_cursor(id, hash((&read.address, read.range))),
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
                self.health = self.health.max(Health::after(error));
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

    /// Leaves the digest in the runner's output. `has_thrown` says whether the app's function threw.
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
        let health = self.health.max(if has_thrown {
            Health::Failed
        } else {
            Health::Sound
        });
        let clock_cost = self.has_read_clock.then_some(self.cost);
        let reminder = context
            .subscriptions
            .lock()
            .finish_watcher(self.key, health, clock_cost);
        reminder.inspect(|&it| context.scheduling.set_reminder(it));
        Ok(Served::default())
    }
}
