//! Reads: on a reader's connection, or on the writer's.

mod cursors;
mod reader;
mod spool;

use std::cell::Cell;
use std::time::{Duration, Instant};

pub use self::cursors::Cursors;
pub use self::reader::Reader;
pub use self::spool::Spool;
use super::Engine;
use super::job::{Call, Job, Origin, Read};
use super::runner::Runner;
use super::streams::{self, Rerun};
use super::trace::Span;
use crate::sqlite::{Error, Limits, Result, Stop};
use crate::wire::reply::{Kind, Reply};
use crate::wire::request::Format;

/// A read that took less may borrow the idle writer's connection next time.
pub const QUICK_READ: Duration = Duration::from_micros(500);
/// A read that takes longer could be felt by those behind it.
pub const SLOW_READ: Duration = Duration::from_millis(10);
/// A read that outlasts this on the idle writer moves to a reader.
const BORROW_LIMIT: Duration = Duration::from_millis(1);

/// A read that belongs to no session.
pub enum Item {
    Job(Job<Read>),
    Rerun(Rerun),
}

/// A read that has to run again, elsewhere.
pub enum Unfinished {
    NeedsWriter(Item),
    TooSlow(Item),
}

impl Unfinished {
    fn into_item(self) -> Item {
        let (Self::NeedsWriter(item) | Self::TooSlow(item)) = self;
        item
    }
}

impl Item {
    /// How long it can be expected to keep its snapshot, if that is known.
    pub fn cost(&self) -> Option<Duration> {
        match self {
            Self::Job(job) => match &job.work {
                Read::Select(call, _) => call.sql.read_time(),
                _ => None,
            },
            Self::Rerun(rerun) => rerun.cost,
        }
    }

    /// Whether it can be expected to end quickly, and to keep no connection.
    pub fn is_quick(&self) -> bool {
        match self {
            Self::Job(_) => self.cost().is_some_and(|cost| cost < QUICK_READ),
            Self::Rerun(rerun) => rerun.is_quick(),
        }
    }
}

/// Runs `item` on the idle writer, whose page cache is warm where each commit
/// empties the readers'. Returns it if it took too long.
pub fn borrow_writer(engine: &Engine, runner: &mut Runner, item: Item) -> Option<Item> {
    match item {
        Item::Rerun(rerun) => {
            streams::run(engine, runner, rerun, Some(BORROW_LIMIT), |_, _| Ok(true))
                .map(Unfinished::into_item)
        }
        Item::Job(Job {
            mut origin,
            work: Read::Select(call, format),
        }) => {
            if !origin.start() {
                return None;
            }
            let started = Instant::now();
            runner.watchdog.arm(Limits {
                deadline: Some(started + BORROW_LIMIT),
                ..origin.limits()
            });
            let outcome = select(runner, &origin, &call, format, started);
            if outcome.is_err() && runner.watchdog.stopped() == Some(Stop::Deadline) {
                return Some(Item::Job(Job {
                    origin: origin.postpone()?,
                    work: Read::Select(call, format),
                }));
            }
            answer(runner, origin, outcome);
            None
        }
        other => Some(other),
    }
}

/// Runs `item` on the writer, because no reader can. Returns what is left for a reader.
pub fn on_writer(engine: &Engine, runner: &mut Runner, item: Item) -> Option<Item> {
    let Job { mut origin, work } = match item {
        Item::Job(job) => job,
        Item::Rerun(rerun) => {
            return streams::run(engine, runner, rerun, None, |_, _| Ok(true))
                .map(Unfinished::into_item);
        }
    };
    if !origin.start() {
        return None;
    }
    runner.watchdog.arm(origin.limits());
    let cursors = &mut Cursors::default();
    let outcome = serve(runner, cursors, &origin, &work);
    if cursors.is_empty() {
        answer(runner, origin, outcome);
        return None;
    }
    // An open cursor would hold up every write, so the rest of its rows wait in a file.
    match cursors.spool(runner, &origin) {
        Ok(spool) => Some(Item::Job(Job {
            origin: origin.postpone()?,
            work: Read::Replay(Cell::new(Some(Box::new(spool)))),
        })),
        Err(error) => {
            answer(runner, origin, Err(error));
            None
        }
    }
}

/// A read that succeeded. Its rows are in the runner's output.
#[derive(Clone, Copy, Default)]
pub struct Served {
    running: Duration,
    has_more: bool,
}

/// Runs a select, or a step of a cursor.
pub fn serve(
    runner: &mut Runner,
    cursors: &mut Cursors,
    origin: &Origin,
    work: &Read,
) -> Result<Served> {
    match work {
        Read::Select(call, format) => select(runner, origin, call, *format, Instant::now()),
        Read::OpenCursor {
            call,
            rows_per_chunk,
        } => {
            cursors.open(runner, origin.id, call, *rows_per_chunk)?;
            cursors.advance(runner, origin, origin.id)
        }
        Read::Replay(spool) => {
            cursors.adopt(origin.id, spool.take());
            cursors.advance(runner, origin, origin.id)
        }
        Read::NextChunk { cursor } => cursors.advance(runner, origin, *cursor),
        Read::CloseCursor { cursor } => {
            cursors.close(*cursor);
            Ok(Served::default())
        }
        Read::BeginSnapshot | Read::EndSnapshot => Err(Error::state("A snapshot needs a reader.")),
    }
}

#[inline]
fn select(
    runner: &mut Runner,
    origin: &Origin,
    call: &Call,
    format: Format,
    now: Instant,
) -> Result<Served> {
    runner.require_read(&call.sql)?;
    let span = Span::start(origin, now);
    let outcome = runner.run(&call.sql, &call.parameters, format);
    let running = now.elapsed();
    // What failed on a reader may be for the writer alone, and must not get there by borrowing.
    call.sql.note_read_time(running.max(if outcome.is_ok() {
        Duration::ZERO
    } else {
        QUICK_READ
    }));
    if runner.watchdog.stopped() != Some(Stop::Deadline) {
        span.report(
            &origin.client,
            call.sql.text(),
            running,
            *outcome.as_ref().unwrap_or(&0),
        );
    }
    outcome.map(|_| Served {
        running,
        has_more: false,
    })
}

#[inline]
pub fn answer(runner: &mut Runner, origin: Origin, outcome: Result<Served>) {
    origin.finish(outcome.and_then(|Served { running, has_more }| {
        Ok(Reply {
            first: has_more.into(),
            running,
            ..Reply::new(Kind::Done, runner.output.data()?)
        })
    }));
    runner.output.clear();
}
