//! Reads: on a reader's connection, or on the writer's.

mod cursors;
mod reader;

use std::time::{Duration, Instant};

pub use self::cursors::Cursors;
pub use self::reader::Reader;
use super::Engine;
use super::job::{Call, Job, Origin, Read};
use super::runner::Runner;
use super::streams::{self, Rerun};
use super::trace::Span;
use crate::sqlite::{Error, Limits, Result, Stop};
use crate::wire::reply::{Kind, Reply};
use crate::wire::request::Format;

/// A read that outlasts this on the idle writer moves to a reader.
const BORROW_LIMIT: Duration = Duration::from_millis(1);

/// A read that belongs to no session.
pub enum Item {
    Job(Job<Read>),
    Rerun(Rerun),
}

impl Item {
    /// Whether it can be expected to end quickly, and to keep no connection.
    pub fn is_quick(&self) -> bool {
        match self {
            Self::Job(Job {
                work: Read::Select(call, _),
                ..
            }) => call.sql.is_quick(),
            Self::Job(_) => false,
            Self::Rerun(rerun) => rerun.is_quick(),
        }
    }
}

/// Runs `item` on the idle writer, whose page cache is warm where each commit
/// empties the readers'. Returns it if it took too long.
pub fn borrow_writer(engine: &Engine, runner: &mut Runner, item: Item) -> Option<Item> {
    let started = Instant::now();
    let deadline = Some(started + BORROW_LIMIT);
    match item {
        Item::Rerun(rerun) => {
            streams::run(engine, runner, rerun, deadline, |_, _| Ok(true)).map(Item::Rerun)
        }
        Item::Job(Job {
            mut origin,
            work: Read::Select(call, format),
        }) => {
            if !origin.start() {
                return None;
            }
            runner.watchdog.arm(Limits {
                deadline,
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

/// Runs `item` on the writer, because no reader can. A cursor gets all its rows
/// at once: it would hold up every write for as long as it is open.
pub fn on_writer(engine: &Engine, runner: &mut Runner, item: Item) {
    match item {
        Item::Rerun(rerun) => drop(streams::run(engine, runner, rerun, None, |_, _| Ok(true))),
        Item::Job(Job { mut origin, work }) => {
            let work = match work {
                Read::OpenCursor { call, .. } => Read::Select(call, Format::Rows),
                other => other,
            };
            if origin.start() {
                runner.watchdog.arm(origin.limits());
                let outcome = serve(runner, &mut Cursors::default(), &origin, &work);
                answer(runner, origin, outcome);
            }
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
    call.sql.note_read_time(if outcome.is_ok() {
        running
    } else {
        Duration::MAX
    });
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
