//! What runs next. No locks and no threads in here.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::readers::{ReaderTask, Readers};
use crate::engine::backlog::shrink_if_drained;
use crate::engine::client::Client;
use crate::engine::job::{Job, Origin, Write};
use crate::engine::read::{Item, Reader};
use crate::engine::streams::{Delivery, StreamRequest};
use crate::engine::writer::Seat;

/// The most single writes that a worker takes at once.
const MAX_RUN: usize = 1024;
/// Chores at once. Each needs a thread.
const MAX_CHORES: usize = 2;
/// Each has a thread and two connections, and the disk gains nothing from more.
const MAX_BACKUPS: usize = 2;
/// The most requests about streams that a worker takes at once.
const MAX_STREAM_REQUESTS: usize = 256;

pub struct Queues {
    /// `None` while a worker has it.
    writer: Option<Box<Seat>>,
    /// In call order, for when no transaction is open.
    writes: VecDeque<Job<Write>>,
    /// For the open transaction, or not held up by one.
    urgent: VecDeque<Job<Write>>,
    /// Reads that only the writer can do.
    private: VecDeque<Item>,
    is_private_turn: bool,
    pub readers: Readers,
    chores: VecDeque<Chore>,
    /// In call order, and so for one worker at a time.
    stream_requests: VecDeque<StreamRequest>,
    is_serving_streams: bool,
    /// When to run the live queries again that met a passing fault.
    retry_at: Option<Instant>,
    /// They wait while the readers are paused.
    backups: VecDeque<Job<String>>,
    running: usize,
    running_chores: usize,
    phase: Phase,
}

enum Phase {
    Open,
    /// The last client has left; the origin, if any, waits for the files to close.
    Closing(Option<Origin>),
    Ended,
}

pub enum Task {
    Writer(Box<Seat>, WriterTask),
    Reader(ReaderTask),
    Chore(Chore),
    Streams(Vec<StreamRequest>),
    /// To this path, from this time until [`Queues::end_backup`].
    Backup(Job<String>, Instant),
}

pub enum WriterTask {
    /// The jobs are in the seat.
    Jobs,
    /// Rolls back the transaction of a client that is gone.
    Abandon,
    Checkpoint,
    Private(Item),
    Borrow(Item),
}

/// Work that takes no connection from the board.
pub enum Chore {
    Deliver(Box<Delivery>),
    /// As `Discard`, for readers that went unused. Their memory goes back to the system.
    Retire(Vec<Reader>),
    /// Closes connections, which is too slow for the caller's thread or the lock.
    Discard(Box<Reader>),
    /// Closes everything; holds what the board had left.
    ShutDown(Option<Origin>, Box<Queues>),
}

#[derive(Clone, Copy)]
enum Source {
    Urgent,
    Abandon,
    Checkpoint,
    Private,
    Writes,
    Streams,
    Chores,
    Backups,
    Borrow,
    Readers,
    ShutDown,
}

impl Queues {
    pub fn new(seat: Seat, readers: usize) -> Self {
        Self {
            writer: Some(Box::new(seat)),
            ..Self::empty(readers, Phase::Open)
        }
    }

    fn empty(readers: usize, phase: Phase) -> Self {
        Self {
            writer: None,
            writes: VecDeque::new(),
            urgent: VecDeque::new(),
            private: VecDeque::new(),
            is_private_turn: false,
            readers: Readers::new(readers),
            chores: VecDeque::new(),
            stream_requests: VecDeque::new(),
            is_serving_streams: false,
            retry_at: None,
            backups: VecDeque::new(),
            running: 0,
            running_chores: 0,
            phase,
        }
    }

    pub fn push_write(&mut self, job: Job<Write>) {
        let is_urgent = job.origin.session != 0 || matches!(job.work, Write::Refresh);
        if is_urgent {
            &mut self.urgent
        } else {
            &mut self.writes
        }
        .push_back(job);
    }

    pub fn push_private(&mut self, item: Item) {
        self.private.push_back(item);
    }

    pub fn push_chore(&mut self, chore: Chore) {
        self.chores.push_back(chore);
    }

    pub fn push_backup(&mut self, job: Job<String>) {
        self.backups.push_back(job);
    }

    pub fn end_backup(&mut self, start: Instant) {
        self.readers.backups -= 1;
        self.readers.held.end_long_read(start, Instant::now());
    }

    pub fn push_stream_request(&mut self, request: StreamRequest) {
        self.stream_requests.push_back(request);
    }

    pub fn end_stream_requests(&mut self) {
        self.is_serving_streams = false;
        shrink_if_drained(&mut self.stream_requests);
    }

    pub fn retry_streams_by(&mut self, time: Instant) {
        self.retry_at = Some(self.retry_at.map_or(time, |known| known.min(time)));
    }

    /// When [`Self::wake`] has to be called, whatever else goes on.
    pub fn alarm(&self) -> Option<Instant> {
        let alarms = self.retry_at.into_iter().chain(self.readers.held.alarm());
        alarms.min()
    }

    pub fn wake(&mut self, now: Instant) {
        self.readers.release_held(now);
        if self.retry_at.take_if(|at| *at <= now).is_some() {
            self.push_stream_request(StreamRequest::Retry);
        }
    }

    /// Closes the readers that have gone unused.
    pub fn sweep(&mut self, now: Instant) {
        let unused: Vec<_> = self.readers.take_unused(now).map(|it| *it).collect();
        if !unused.is_empty() {
            self.readers.closing += 1;
            self.push_chore(Chore::Retire(unused));
        }
    }

    /// Whether a worker is needed, now or at a known time.
    pub fn has_work_ahead(&self) -> bool {
        self.has_task() || self.alarm().is_some() || self.readers.has_idle()
    }

    pub fn discard(&mut self, readers: impl IntoIterator<Item = Box<Reader>>) {
        for reader in readers {
            self.readers.closing += 1;
            self.chores.push_back(Chore::Discard(reader));
        }
    }

    /// Frees what a client held. Its queued jobs are skipped when their turn
    /// comes, and its transaction is rolled back before anything else.
    pub fn forget(&mut self, client: &Arc<Client>) {
        let pinned = self.readers.unpin_all(client);
        self.discard(pinned);
        self.push_stream_request(StreamRequest::Forget(client.clone()));
    }

    pub fn close(&mut self, origin: Option<Origin>) {
        self.phase = Phase::Closing(origin);
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended)
    }

    pub fn has_task(&self) -> bool {
        self.next_source().is_some()
    }

    fn next_source(&self) -> Option<Source> {
        // Also while closing, since that is how a running re-run is stopped.
        if !self.stream_requests.is_empty() && !self.is_serving_streams {
            return Some(Source::Streams);
        }
        match self.phase {
            Phase::Open => {}
            Phase::Closing(_) if self.running == 0 => return Some(Source::ShutDown),
            _ => return None,
        }
        if let Some(seat) = &self.writer {
            match seat.holder() {
                Some(client) if client.gone.is_raised() => return Some(Source::Abandon),
                _ if !self.urgent.is_empty() => return Some(Source::Urgent),
                Some(_) => {}
                None if seat.is_checkpoint_due(self.readers.held.has_long_reads()) => {
                    return Some(Source::Checkpoint);
                }
                None if !self.private.is_empty()
                    && (self.is_private_turn || self.writes.is_empty()) =>
                {
                    return Some(Source::Private);
                }
                None if !self.writes.is_empty() => return Some(Source::Writes),
                None => {}
            }
        }
        if !self.chores.is_empty() && self.running_chores < MAX_CHORES {
            return Some(Source::Chores);
        }
        if !self.backups.is_empty() && self.readers.backups < MAX_BACKUPS && !self.readers.is_paused
        {
            return Some(Source::Backups);
        }
        let is_writer_idle = (self.writer.as_ref()).is_some_and(|seat| seat.can_be_borrowed());
        if is_writer_idle && self.readers.has_borrower() {
            return Some(Source::Borrow);
        }
        self.readers.has_task().then_some(Source::Readers)
    }

    pub fn take_task(&mut self) -> Option<Task> {
        let source = self.next_source()?;
        self.running += 1;
        let task = match source {
            Source::Urgent => {
                std::mem::swap(&mut self.writer.as_mut()?.jobs, &mut self.urgent);
                WriterTask::Jobs
            }
            Source::Writes => {
                let count = self.single_writes(MAX_RUN).max(1);
                self.writer
                    .as_mut()?
                    .jobs
                    .extend(self.writes.drain(..count));
                self.is_private_turn = true;
                WriterTask::Jobs
            }
            Source::Private => {
                self.is_private_turn = false;
                WriterTask::Private(self.private.pop_front()?)
            }
            Source::Abandon => WriterTask::Abandon,
            Source::Checkpoint => WriterTask::Checkpoint,
            Source::Borrow => WriterTask::Borrow(self.readers.take_borrower()?),
            Source::Readers => return self.readers.take_task().map(Task::Reader),
            Source::Streams => {
                self.is_serving_streams = true;
                let count = self.stream_requests.len().min(MAX_STREAM_REQUESTS);
                return Some(Task::Streams(self.stream_requests.drain(..count).collect()));
            }
            Source::Chores => {
                self.running_chores += 1;
                return self.chores.pop_front().map(Task::Chore);
            }
            Source::Backups => {
                self.readers.backups += 1;
                let start = self.readers.held.begin_long_read(Instant::now());
                return Some(Task::Backup(self.backups.pop_front()?, start));
            }
            Source::ShutDown => {
                let mut left = std::mem::replace(
                    self,
                    Self {
                        running: 1,
                        running_chores: 1,
                        ..Self::empty(0, Phase::Ended)
                    },
                );
                let Phase::Closing(origin) = std::mem::replace(&mut left.phase, Phase::Ended)
                else {
                    unreachable!("only a closing engine shuts down")
                };
                return Some(Task::Chore(Chore::ShutDown(origin, Box::new(left))));
            }
        };
        Some(Task::Writer(self.writer.take()?, task))
    }

    /// How many of the next writes, up to `limit`, are single statements.
    fn single_writes(&self, limit: usize) -> usize {
        let is_single = |job: &&Job<Write>| matches!(job.work, Write::Execute(_));
        self.writes.iter().take(limit).take_while(is_single).count()
    }

    /// Adds single writes that have arrived to a run. `None` if the run has to
    /// end, because something else waits for the writer.
    pub fn extend_run(&mut self, jobs: &mut VecDeque<Job<Write>>) -> Option<usize> {
        let count = self.single_writes(MAX_RUN.saturating_sub(jobs.len()));
        let is_others_turn = !self.urgent.is_empty()
            || !self.private.is_empty()
            || count == 0 && !self.writes.is_empty();
        (!is_others_turn).then(|| {
            jobs.extend(self.writes.drain(..count));
            count
        })
    }

    pub fn end_task(&mut self) {
        self.running -= 1;
    }

    pub fn end_chore(&mut self) {
        self.running_chores -= 1;
    }

    pub fn return_writer(&mut self, mut seat: Box<Seat>) {
        shrink_if_drained(&mut self.writes);
        shrink_if_drained(&mut self.private);
        // Urgent jobs reach the seat by a swap, so this covers their queue too.
        shrink_if_drained(&mut seat.jobs);
        self.writer = Some(seat);
    }

    /// Closes the readers first: only a connection that may write can fold the
    /// WAL into the file, and only the last one does.
    pub fn close_connections(self) {
        drop((self.readers, self.chores));
    }

    /// The page caches of the connections that are idle now.
    pub fn page_cache_bytes(&self) -> usize {
        self.writer
            .as_ref()
            .map_or(0, |seat| seat.page_cache_bytes())
            + self.readers.page_cache_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin() -> Origin {
        Origin::new(Arc::new(Client::new(Box::new(|| {}))), 1, 0)
    }

    #[test]
    fn backups_that_wait_for_a_rekey_hold_up_no_chore() {
        let mut queues = Queues::empty(1, Phase::Open);
        queues.readers.is_paused = true;
        for _ in 0..MAX_CHORES {
            let (origin, work) = (origin(), String::new());
            queues.push_backup(Job { origin, work });
        }
        assert!(!queues.has_task());
        queues.push_chore(Chore::Retire(Vec::new()));
        assert!(matches!(queues.take_task(), Some(Task::Chore(_))));
        queues.readers.is_paused = false;
        assert!(matches!(queues.take_task(), Some(Task::Backup(..))));
        assert!(queues.readers.try_drain().is_none());
    }
}
