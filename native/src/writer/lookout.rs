//! Notices commits by other processes, and by other connections of this one, while anything listens.
//!
//! A *look* reads the files' headers, and publishes what is new. While commits keep coming, ours
//! or others', looks follow each other at an interval, so no commit wakes a thread. Once they
//! stop, the writer asks to be notified of the next write, and nothing ticks.
//!
//! A commit is written to the WAL first, and shows only later, through shared memory, of which
//! no system notifies. So the last look asks for the notice, then checks that nobody has the
//! lock to write, and then reads. Any commit is either read by it, or has all its writes ahead.

use std::time::Duration;

use super::Writer;
use crate::context::Context;
use crate::platform::notifier::{CommitFile, Notifier};
use crate::sqlite::{CommitNumber, Limits, Result};
use crate::subscriptions::News;
use crate::tuning::{LOOK_DELAY, LOOK_INTERVAL};

#[derive(Default)]
pub struct Lookout {
    notifier: Option<Notifier>,
    /// The connection's count of commits at the last look.
    commits: Option<u64>,
    /// The last commit that live queries were told of while a transaction was open.
    told_early: Option<CommitNumber>,
}

impl Lookout {
    /// False if the system cannot notify, so that looks have to go on.
    fn ask_for_notice(&mut self, context: &Context, files: &[CommitFile]) -> bool {
        if self.notifier.is_none() {
            self.notifier = Notifier::new().ok();
        }
        let notify = context.scheduling.look_request();
        (self.notifier.as_ref()).is_some_and(|it| it.request(files, notify).is_ok())
    }
}

impl Writer {
    /// Takes one look, and sees to the next.
    pub(super) fn look_out(&mut self, context: &Context) {
        let files = self.runner.connection.commit_files();
        if files.is_empty() || !context.subscriptions.has_listeners() {
            self.lookout = Lookout::default();
        } else if self.runner.connection.in_transaction() {
            self.look_beside_transaction(context);
            context.scheduling.look_in(LOOK_INTERVAL);
        } else if let Some(wait) = self.look(context, &files) {
            context.scheduling.look_in(wait);
        }
    }

    /// Returns how long to wait for the next look, unless a notice will bring that.
    fn look(&mut self, context: &Context, files: &[CommitFile]) -> Option<Duration> {
        let known = self.versions.commits;
        let can_sleep = self.lookout.commits.is_none_or(|it| it == known)
            && self.lookout.ask_for_notice(context, files)
            && !self.runner.connection.is_any_wal_locked();
        let outcome = self.with_write(context, without_waiting(), Self::read_headers);
        self.lookout.commits = Some(self.versions.commits);
        if self.versions.commits != known {
            return Some(LOOK_DELAY);
        }
        let must_retry = outcome.is_err_and(|it| it.may_pass());
        (must_retry || !can_sleep).then_some(LOOK_INTERVAL)
    }

    /// Has the connection notice others' commits, and leaves it as the app had it.
    pub(super) fn read_headers(&mut self) -> Result<()> {
        let connection = &self.runner.connection;
        // The end of any read turns this off, and the app may be about to begin its transaction.
        let defers_keys =
            self.follows_pragma && connection.query_integer("PRAGMA defer_foreign_keys")? != 0;
        let outcome = self.runner.look_at_files();
        if defers_keys {
            connection.execute("PRAGMA defer_foreign_keys = ON")?;
        }
        outcome
    }

    /// A transaction publishes when it ends, which may be long after a commit that came just
    /// before it. And one that has only read so far does not keep others from committing.
    fn look_beside_transaction(&mut self, context: &Context) {
        let latest = if self.runner.connection.is_writing_to("main") {
            self.runner.connection.commit_number()
        } else {
            let other = context.current_settings().connect_bare(&without_waiting());
            other.ok().and_then(|it| it.connection.commit_number())
        };
        let published = self.published;
        if latest.is_some_and(|it| it != published) && latest != self.lookout.told_early {
            self.lookout.told_early = latest;
            let reaction = context.subscriptions.publish(&News::unknown());
            context.scheduling.queue_reruns(reaction.reruns);
        }
    }
}

/// A look must not hold up writes while another process has a lock.
fn without_waiting() -> Limits {
    Limits {
        longest_wait: Some(Duration::ZERO),
        ..Limits::default()
    }
}
