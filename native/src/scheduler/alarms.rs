//! All that waits for a time, gathered into the one alarm that a driver keeps.

use std::time::Duration;

use super::Scheduler;
use super::task::Chore;
use crate::client::Job;
use crate::exec::Work;
use crate::platform::clock::Instant;
use crate::reader::LoneRead;
use crate::subscriptions::{Reminder, StreamRequest};

impl Scheduler {
    pub fn push_chore_in(&mut self, wait: Duration, chore: Chore) {
        self.later_chores.push(((self.clocks.now)() + wait, chore));
    }

    pub fn set_reminder(&mut self, (id, wait): Reminder) {
        self.reminders.set(id, (self.clocks.now)() + wait);
    }

    /// Has the writer look for others' commits after `wait`, unless it is to do so sooner.
    pub fn look_in(&mut self, wait: Duration) {
        let time = (self.clocks.now)() + wait;
        self.look_at = Some(self.look_at.map_or(time, |known| known.min(time)));
    }

    /// When [`Self::wake`] has to be called, whatever else goes on.
    pub fn alarm(&self) -> Option<Instant> {
        let chores = self.later_chores.iter().map(|(time, _)| *time);
        (self.look_at.into_iter())
            .chain(self.readers.held.alarm())
            .chain(self.blocked.alarm)
            .chain(self.reminders.alarm())
            .chain(self.paced.alarm())
            .chain(self.rest.alarm())
            .chain(chores)
            .min()
    }

    /// Makes ready all whose time has come.
    pub fn wake(&mut self) {
        let now = (self.clocks.now)();
        self.fail_blocked_calls(now);
        self.is_look_due |= self.look_at.take_if(|time| *time <= now).is_some();
        self.readers.release_held(now);
        self.rest.wake(now);
        let due = self.later_chores.extract_if(.., |(time, _)| *time <= now);
        self.chores.extend(due.map(|(_, chore)| chore));
        let is_held = self.writer.as_ref().is_some_and(|it| it.holder().is_some());
        for rerun in self.paced.release(now, self.writer.is_none(), is_held) {
            self.readers.push(LoneRead::Rerun(rerun));
        }
        let due = self.reminders.take_due(now);
        if !due.is_empty() {
            self.push_stream_request(StreamRequest::Remind(due));
        }
    }

    fn fail_blocked_calls(&mut self, now: Instant) {
        // If the transaction has a job to run, the end of that sets the alarm again.
        if !self.blocked.take_alarm(now)
            || self.holder_has_jobs()
            || self.sessions.holder_has_calls()
        {
            return;
        }
        self.writes.retain_mut(|Job { responder, work }| {
            let Some(error) = self.blocked.verdict(responder, now) else {
                return true;
            };
            let behind = (work.as_session_call()).map(|it| self.sessions.give_up(&it.session));
            responder.fail_in_place(&error);
            for job in behind.into_iter().flatten() {
                job.responder.fail(&error);
            }
            // The engine counts on a new writer, even if the handle that brought it does not open.
            matches!(work, Work::Adopt(_))
        });
        self.writer_only.retain_mut(|read| {
            let LoneRead::Job(Job { responder, .. }) = read else {
                return true;
            };
            let error = self.blocked.verdict(responder, now);
            error.map(|it| responder.fail_in_place(&it)).is_none()
        });
        // A session may have waited for one of those reads, before it queues its next call.
        let queued = self.writes.len();
        self.sessions.advance(&mut self.writes, &mut self.readers);
        if self.writes.len() > queued {
            self.note_holder();
        }
    }

    /// Closes the readers that have gone unused.
    pub fn sweep(&mut self) {
        let unused = self.readers.take_unused();
        if !unused.is_empty() {
            self.readers.closing += 1;
            self.push_chore(Chore::Retire(unused));
        }
    }

    /// Whether a worker is needed, now or at a known time.
    pub fn has_work_ahead(&self) -> bool {
        self.has_task() || self.alarm().is_some() || self.readers.has_idle()
    }
}
