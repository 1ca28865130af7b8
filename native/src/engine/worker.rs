//! The threads that run tasks. A panic costs a task its connection, never the thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Engine;
use super::board::{Chore, Lease, Queues, ReaderTask, Task, WriterTask};
use super::files::backup::backup;
use super::job::{Job, Read, SessionKey};
use super::read::{Item, Reader, Unfinished};
use super::streams::{self, Rerun};
use super::writer::Seat;
use crate::platform::heap;
use crate::sqlite::{Error, Limits};
use crate::wire::buffer;
use crate::wire::reply::Reply;

/// What a finished task gives back to the board.
enum Returns {
    Writer(Box<Seat>, Option<Item>),
    Reader(ReaderReturns),
    Streams,
    Chore,
    Nothing,
}

struct ReaderReturns {
    reader: Option<Box<Reader>>,
    pinned: Option<SessionKey>,
    lease: Lease,
    unfinished: Option<Unfinished>,
}

impl Returns {
    fn apply(self, queues: &mut Queues) {
        queues.end_task();
        match self {
            Self::Writer(seat, too_slow) => {
                queues.return_writer(seat);
                too_slow
                    .into_iter()
                    .for_each(|item| queues.readers.push(item));
            }
            Self::Reader(ReaderReturns {
                reader,
                pinned,
                lease,
                unfinished,
            }) => {
                let surplus = queues.readers.hand_back(reader, pinned, lease);
                queues.discard(surplus);
                match unfinished {
                    Some(Unfinished::NeedsWriter(item)) => queues.push_private(item),
                    Some(Unfinished::TooSlow(item)) => queues.readers.push(item),
                    None => {}
                }
            }
            Self::Streams => queues.end_stream_requests(),
            Self::Chore => queues.end_chore(),
            Self::Nothing => {}
        }
    }
}

/// Runs tasks until the engine has ended.
pub fn work(engine: &Arc<Engine>) {
    let mut returns: Option<Returns> = None;
    while let Some(task) = engine.next_task(returns.map(|r| |queues: &mut Queues| r.apply(queues)))
    {
        returns = Some(match task {
            Task::Writer(seat, task) => on_writer(engine, seat, task),
            Task::Reader(task) => Returns::Reader(on_reader(engine, task)),
            Task::Chore(chore) => {
                survives(|| do_chore(engine, chore));
                Returns::Chore
            }
            Task::Streams(requests) => {
                for request in requests {
                    survives(|| request.perform(engine));
                }
                Returns::Streams
            }
            Task::Backup(job, start) => {
                survives(|| back_up(engine, job, start));
                Returns::Nothing
            }
        });
    }
}

/// `None` after a panic. The jobs that it dropped have answered with an error.
pub fn survives<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

fn on_writer(engine: &Engine, mut seat: Box<Seat>, task: WriterTask) -> Returns {
    let too_slow = survives(|| seat.perform(engine, task));
    if too_slow.is_none() {
        survives(|| seat.start_afresh(engine));
    }
    Returns::Writer(seat, too_slow.flatten())
}

fn on_reader(engine: &Engine, task: ReaderTask) -> ReaderReturns {
    let ReaderTask {
        mut reader,
        item,
        lease,
    } = task;
    let session = match &item {
        Item::Rerun(_) => None,
        Item::Job(job) => Some(job.origin.session_key()),
    };
    reader.take_if(|reader| reader.is_outdated(engine));
    let outcome = survives(|| match item {
        Item::Rerun(rerun) => rerun_on_reader(engine, &mut reader, rerun, lease.time_limit),
        Item::Job(job) => job_on_reader(engine, &mut reader, job).map(Unfinished::NeedsWriter),
    });
    if outcome.is_none() || reader.as_ref().is_some_and(|reader| reader.is_stuck()) {
        reader = None;
    }
    let pinned = session.filter(|_| reader.as_ref().is_some_and(|reader| reader.is_pinned()));
    if let Some(key) = session.filter(|_| outcome.is_none()) {
        unpin(engine, key);
    }
    ReaderReturns {
        reader,
        pinned,
        lease,
        unfinished: outcome.flatten(),
    }
}

fn rerun_on_reader(
    engine: &Engine,
    reader: &mut Option<Box<Reader>>,
    rerun: Rerun,
    time_limit: Option<Duration>,
) -> Option<Unfinished> {
    if reader.is_none() {
        let limits = Limits {
            busy_timeout: rerun.busy_timeout(),
            ..Limits::default()
        };
        match Reader::open(engine, &limits) {
            Ok(opened) => *reader = Some(Box::new(opened)),
            Err(error) => streams::fail(engine, &rerun, error),
        }
    }
    reader.as_mut()?.rerun(engine, rerun, time_limit)
}

fn job_on_reader(
    engine: &Engine,
    reader: &mut Option<Box<Reader>>,
    job: Job<Read>,
) -> Option<Item> {
    if job.origin.session == 0 && job.needs_writer(engine) {
        return Some(Item::Job(job));
    }
    let Job { mut origin, work } = job;
    if !origin.start() {
        return None;
    }
    let reader = match reader {
        Some(reader) => reader,
        None => match Reader::open(engine, &origin.limits()) {
            Ok(opened) => reader.insert(Box::new(opened)),
            Err(error) => {
                origin.fail(&error);
                return None;
            }
        },
    };
    let outcome = reader.serve(engine, &origin, &work);
    // Before the answer, so that the client's next request finds the board up to date.
    let key = origin.session_key();
    match (origin.session != 0, reader.is_pinned()) {
        (false, true) => engine
            .board
            .with(|queues| queues.readers.pin(key, origin.client.clone())),
        (true, false) => unpin(engine, key),
        _ => {}
    }
    reader.answer(origin, outcome);
    None
}

fn unpin(engine: &Engine, key: SessionKey) {
    let pin = engine.board.with(|queues| queues.readers.unpin(key));
    pin.into_iter()
        .flat_map(|pin| pin.jobs)
        .for_each(answer_after_session);
}

/// Answers a job whose snapshot or cursor is gone.
pub fn answer_after_session(job: Job<Read>) {
    job.origin.finish(match job.work {
        Read::EndSnapshot | Read::CloseCursor { .. } => Ok(Reply::done()),
        _ => Err(Error::state("The snapshot or cursor has ended.")),
    });
}

fn back_up(engine: &Engine, Job { origin, work: path }: Job<String>, start: Instant) {
    let outcome = survives(|| backup(engine, &origin, &path));
    engine.board.with(|queues| queues.end_backup(start));
    if let Some(outcome) = outcome {
        origin.finish(outcome.map(|()| Reply::done()));
    }
}

fn do_chore(engine: &Engine, chore: Chore) {
    match chore {
        Chore::Deliver(delivery) => delivery.perform(engine),
        Chore::Retire(readers) => {
            drop(readers);
            engine.board.with(|queues| queues.readers.closing -= 1);
            buffer::empty_pool();
            heap::trim();
        }
        Chore::Discard(reader) => {
            drop(reader);
            engine.board.with(|queues| queues.readers.closing -= 1);
        }
        Chore::ShutDown(origin, left) => {
            survives(|| left.close_connections());
            engine.registration.lock().take();
            origin
                .into_iter()
                .for_each(|origin| origin.answer(Reply::done()));
        }
    }
}
