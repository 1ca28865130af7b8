//! Reads that belong to no transaction, and so can run wherever there is room.

use std::cell::Cell;
use std::time::Duration;

use super::rerun;
use crate::client::Job;
use crate::context::Context;
use crate::exec::{Cursors, Read, Runner, answer, select, serve};
use crate::platform::clock;
use crate::sqlite::{Error, Limits, Stop};
use crate::subscriptions::Rerun;
use crate::tuning::{BORROW_LIMIT, QUICK_READ};

pub enum LoneRead {
    Job(Job<Read>),
    Rerun(Rerun),
}

/// A read that has to run again, elsewhere.
pub enum Unfinished {
    NeedsWriter(LoneRead),
    NeedsReader(LoneRead),
}

impl Unfinished {
    fn into_read(self) -> LoneRead {
        let (Self::NeedsWriter(read) | Self::NeedsReader(read)) = self;
        read
    }
}

impl LoneRead {
    /// Ends one that could get no connection.
    pub fn fail(self, context: &Context, error: Error) {
        match self {
            Self::Job(job) => job.responder.fail(&error),
            Self::Rerun(rerun) => rerun::fail(context, &rerun, error),
        }
    }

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

/// Runs `read` on the idle writer, whose page cache is warm where each commit
/// empties the readers'. Returns it if it took too long.
pub fn borrow_writer(context: &Context, runner: &mut Runner, read: LoneRead) -> Option<LoneRead> {
    match read {
        LoneRead::Rerun(rerun) => {
            rerun::run(context, runner, rerun, Some(BORROW_LIMIT), |_, _| Ok(true))
                .map(Unfinished::into_read)
        }
        LoneRead::Job(Job {
            mut responder,
            work: Read::Select(call, format),
        }) => {
            if !responder.start() {
                return None;
            }
            let started = clock::now();
            runner.watchdog.arm(Limits {
                deadline: Some(started + BORROW_LIMIT),
                ..responder.limits()
            });
            let outcome = select(runner, &responder, &call, format, started);
            if outcome.is_err() && runner.watchdog.stopped() == Some(Stop::Deadline) {
                return Some(LoneRead::Job(Job {
                    responder: responder.postpone()?,
                    work: Read::Select(call, format),
                }));
            }
            answer(runner, responder, outcome);
            None
        }
        other => Some(other),
    }
}

/// Runs `read` on the writer, because no reader can. Returns what is left for a reader.
pub fn on_writer(context: &Context, runner: &mut Runner, read: LoneRead) -> Option<LoneRead> {
    let Job {
        mut responder,
        work,
    } = match read {
        LoneRead::Job(job) => job,
        LoneRead::Rerun(rerun) => {
            return rerun::run(context, runner, rerun, None, |_, _| Ok(true))
                .map(Unfinished::into_read);
        }
    };
    if !responder.start() {
        return None;
    }
    runner.watchdog.arm(responder.limits());
    let cursors = &mut Cursors::default();
    let outcome = serve(runner, cursors, &responder, &work);
    if cursors.is_empty() {
        answer(runner, responder, outcome);
        return None;
    }
    // An open cursor would hold up every write, so the rest of its rows wait in a file.
    match cursors.spool(runner, &responder) {
        Ok(spool) => Some(LoneRead::Job(Job {
            responder: responder.postpone()?,
            work: Read::Replay(Cell::new(Some(Box::new(spool)))),
        })),
        Err(error) => {
            answer(runner, responder, Err(error));
            None
        }
    }
}
