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
use crate::sqlite::{CommitNumber, Limits};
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
    /// Returns false if the system cannot notify, so that looks have to go on.
    fn ask_for_notice(&mut self, context: &Context, files: &[CommitFile]) -> bool {
        if self.notifier.is_none() {
            self.notifier = Notifier::new().ok();
        }
        let notify = context.scheduling.look_request();
        (self.notifier.as_ref()).is_some_and(|it| it.request(files, notify).is_ok())
    }

    /// Takes one look, and sees to the next.
    pub fn look_out(&mut self, writer: &mut Writer, context: &Context) {
        let files = writer.db.connection().commit_files();
        if files.is_empty() || !context.subscriptions.has_listeners() {
            *self = Self::default();
        } else if writer.db.connection().in_transaction() {
            self.look_beside_transaction(writer, context);
            context.scheduling.look_in(LOOK_INTERVAL);
        } else if let Some(wait) = self.look(writer, context, &files) {
            context.scheduling.look_in(wait);
        }
    }

    /// Returns how long to wait for the next look, unless a notice will bring that.
    fn look(
        &mut self,
        writer: &mut Writer,
        context: &Context,
        files: &[CommitFile],
    ) -> Option<Duration> {
        let known = writer.publisher.versions.commits;
        let can_sleep = self.commits.is_none_or(|it| it == known)
            && self.ask_for_notice(context, files)
            && !writer.db.connection().is_any_wal_locked();
        // A look must not hold up writes while another process has a lock.
        let outcome = writer.look(context, Limits::waiting_up_to(Duration::ZERO));
        self.commits = Some(writer.publisher.versions.commits);
        if writer.publisher.versions.commits != known {
            return Some(LOOK_DELAY);
        }
        let must_retry = outcome.is_err_and(|it| it.may_pass());
        (must_retry || !can_sleep).then_some(LOOK_INTERVAL)
    }

    /// A transaction publishes when it ends, which may be long after a commit that came just
    /// before it. And one that has only read so far does not keep others from committing.
    fn look_beside_transaction(&mut self, writer: &Writer, context: &Context) {
        let latest = if writer.db.connection().is_writing_to("main") {
            writer.db.connection().commit_number()
        } else {
            let other = context
                .current_settings()
                .connect_bare(&Limits::waiting_up_to(Duration::ZERO));
            other.ok().and_then(|it| it.connection.commit_number())
        };
        let published = writer.publisher.number;
        if latest.is_some_and(|it| it != published) && latest != self.told_early {
            self.told_early = latest;
            let reruns = context.subscriptions.publish(&News::unknown());
            context.scheduling.queue_reruns(reruns);
        }
    }
}
