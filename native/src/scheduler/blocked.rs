//! Fails the calls that wait for the writer behind a transaction which has gone idle.
//!
//! The body of that transaction may be waiting for one of them, as when it awaits an isolate
//! that writes. Then neither would ever end. So a call gives up once it has waited for its
//! busy timeout, and the transaction has run nothing in all that time.
//!
//! A call of the transaction's own handle waits without a limit, unless it comes from its body.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashMap;

use super::Scheduler;
use crate::client::{Job, Responder};
use crate::exec::Work;
use crate::platform::clock::Instant;
use crate::reader::LoneRead;
use crate::sqlite::{Error, sys};
use crate::tuning::MIN_IDLE_TIME;

pub struct Blocked {
    /// The client whose transaction holds the writer, and since when that has had no task.
    idle: Option<(usize, Instant)>,
    /// When each call came that has come since then, by its client and its id.
    arrivals: HashMap<(usize, u32), Instant>,
    /// The least patience of any call so far. With it, no queue is searched before a call can be due.
    least_patience: Duration,
    /// No call is due before this.
    pub alarm: Option<Instant>,
}

impl Default for Blocked {
    fn default() -> Self {
        Self {
            idle: None,
            arrivals: HashMap::default(),
            least_patience: Duration::from_secs(3600),
            alarm: None,
        }
    }
}

fn patience(responder: &Responder) -> Duration {
    responder.client.options().busy_timeout.max(MIN_IDLE_TIME)
}

impl Blocked {
    /// Call when the open transaction gets a task.
    pub fn end_idleness(&mut self) {
        self.idle = None;
        self.arrivals.clear();
    }

    fn check_by(&mut self, time: Instant) {
        self.alarm = Some(self.alarm.map_or(time, |known| known.min(time)));
    }

    /// The error for a call that has waited enough. For any other it sets the alarm.
    fn verdict(&mut self, responder: &Responder, now: Instant) -> Option<Error> {
        let ((holder, idle_since), client) = (self.idle?, responder.client.id());
        let cause = if responder.is_beside_transaction {
            "this call comes from the body of a transaction on the same file, but is no part \
             of it, and that transaction has been idle for busyTimeout. Use that transaction, \
             or do not await this call in its body."
        } else if client != holder {
            "another Database has a transaction open on this file, and that transaction has \
             been idle for busyTimeout. Its body may be waiting for this call."
        } else {
            return None;
        };
        let since = self.arrivals.get(&(client, responder.id));
        let deadline = since
            .unwrap_or(&idle_since)
            .checked_add(patience(responder))?;
        if deadline > now {
            self.check_by(deadline);
            return None;
        }
        Some(Error::sqlite(
            sys::SQLITE_BUSY,
            format!("database is locked: {cause}"),
        ))
    }
}

impl Scheduler {
    /// Call for each call that is to queue for the writer.
    #[inline]
    pub(super) fn note_waiter(&mut self, responder: &Responder) {
        let (blocked, patience) = (&mut self.blocked, patience(responder));
        blocked.least_patience = blocked.least_patience.min(patience);
        if blocked.idle.is_some() {
            let now = (self.clock)();
            (blocked.arrivals).insert((responder.client.id(), responder.id), now);
            blocked.check_by(now + blocked.least_patience);
        }
    }

    /// Call when a task has ended.
    #[inline]
    pub(super) fn note_holder(&mut self) {
        let Some(slot) = &self.writer else {
            return;
        };
        let Some(holder) = slot.holder() else {
            self.blocked.alarm = None;
            return self.blocked.end_idleness();
        };
        let now = (self.clock)();
        self.blocked.idle.get_or_insert((holder.id(), now));
        if !self.writes.is_empty() || !self.writer_only.is_empty() {
            self.blocked.check_by(now + self.blocked.least_patience);
        }
    }

    /// Whether the open transaction has a job among the urgent ones.
    pub(super) fn holder_has_jobs(&self) -> bool {
        self.urgent.iter().any(|job| job.responder.scope != 0)
    }

    pub(super) fn fail_blocked_calls(&mut self, now: Instant) {
        let is_due = self.blocked.alarm.take_if(|time| *time <= now).is_some();
        // The end of the transaction's next task sets the alarm again.
        if !is_due
            || self.blocked.idle.is_none()
            || self.holder_has_jobs()
            || self.sessions.holder_has_calls()
        {
            return;
        }
        let (blocked, sessions) = (&mut self.blocked, &mut self.sessions);
        self.writes.retain_mut(|Job { responder, work }| {
            let Some(error) = blocked.verdict(responder, now) else {
                return true;
            };
            let behind = match work {
                Work::Session(call) => sessions.give_up(&call.session),
                _ => VecDeque::new(),
            };
            responder.fail_in_place(&error);
            behind
                .into_iter()
                .for_each(|job| job.responder.fail(&error));
            // The engine counts on a new writer, even if the handle that brought it does not open.
            matches!(work, Work::Adopt(_))
        });
        self.writer_only.retain_mut(|read| {
            let LoneRead::Job(Job { responder, .. }) = read else {
                return true;
            };
            let error = blocked.verdict(responder, now);
            error.map(|it| responder.fail_in_place(&it)).is_none()
        });
        // A session may have waited for one of those reads, before it queues its next call.
        let queued = self.writes.len();
        self.sessions.advance(&mut self.writes, &mut self.readers);
        if self.writes.len() > queued {
            self.note_holder();
        }
    }
}
