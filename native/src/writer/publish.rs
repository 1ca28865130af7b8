//! Recording what a transaction changes, and telling listeners once it has ended.

use std::sync::Arc;

use super::Writer;
use crate::client::Client;
use crate::context::Context;
use crate::exec::{Names, Runner};
use crate::live::ChangeSet;
use crate::patch::Log;
use crate::platform::{IS_WEB, notifier};
use crate::sqlite::{Author, CommitNumber, Connection, Limits, Observer, PreUpdate, Shield};
use crate::subscriptions::News;
use crate::tuning::BULK_ROWS;
use crate::wire::reply::{FEED_ID, Reply};

pub struct Recorder {
    pub changes: ChangeSet,
    log: Log,
    /// What the latest statement has done by itself.
    pub own_work: OwnWork,
    /// Collects the rowids that statements insert, while it is set.
    pub new_rowids: Option<Vec<i64>>,
    /// How many rows statements have changed by themselves, undone ones included.
    pub own_rows: u64,
    /// The trace id of the latest statement.
    cause: u64,
    ending: Ending,
    /// The frames in the main WAL and in the longest attached one, if they have grown.
    pub wal_frames: (Option<u32>, Option<u32>),
    shield: Shield,
}

#[derive(Clone, Copy, Default)]
pub struct OwnWork {
    pub has_changed_rows: bool,
    /// Whether triggers, cascades or virtual tables have changed rows for it.
    pub has_had_help: bool,
    pub last_rowid: Option<i64>,
}

#[derive(Default)]
struct Ending {
    did_try_commit: bool,
    did_roll_back: bool,
    has_lost_track: bool,
    rows: u64,
    /// One for each WAL that a commit wrote to.
    wal_commits: u64,
}

impl Recorder {
    pub fn new(runner: &Runner) -> Self {
        Self {
            changes: ChangeSet::default(),
            log: Log::after(runner.connection.commit_number().unwrap_or_default()),
            own_work: OwnWork::default(),
            new_rowids: None,
            own_rows: 0,
            cause: 0,
            ending: Ending::default(),
            wal_frames: (None, None),
            shield: runner.watchdog.shield().clone(),
        }
    }

    /// The main WAL's number for the last commit that live queries were told of.
    pub fn last_published(&self) -> CommitNumber {
        self.log.commits.1
    }

    pub fn set_cause(&mut self, cause: u64) {
        self.cause = cause;
        self.changes.set_cause(cause);
    }
}

impl Observer for Recorder {
    #[inline]
    fn row(&mut self, change: &PreUpdate<'_>, author: Author) {
        let own = &mut self.own_work;
        match author {
            Author::Statement(rowid) => {
                self.own_rows += 1;
                (own.has_changed_rows, own.last_rowid) = (true, rowid.or(own.last_rowid));
                if let Some(rowids) = &mut self.new_rowids {
                    rowids.extend(rowid);
                }
            }
            Author::Other => own.has_had_help = true,
        }
        self.changes.record(change);
        self.log.record(change);
        self.ending.rows += 1;
    }

    fn lost_track(&mut self) {
        self.ending.has_lost_track = true;
    }

    fn committing(&mut self) {
        self.shield.raise();
        self.ending.did_try_commit = true;
        self.ending.did_roll_back = false;
    }

    fn rolled_back(&mut self) {
        self.ending.did_roll_back = true;
    }

    fn wal_grew(&mut self, is_main: bool, frames: u32) {
        // SQLite reports the commit of a restore late, after some other statement.
        self.ending.wal_commits += u64::from(self.ending.did_try_commit);
        if is_main {
            self.wal_frames.0 = Some(frames);
        } else {
            self.wal_frames.1 = self.wal_frames.1.max(Some(frames));
        }
    }
}

impl Writer {
    pub(super) fn prepare_to_record(&mut self, context: &Context) {
        if !self.runner.connection.in_transaction() {
            let mut recorder = self.hooks.observer();
            let (interest, needs) = context.subscriptions.interest();
            recorder.changes.set_interest(interest);
            recorder.log.set_needs(needs);
            recorder.set_cause(0);
        }
    }

    /// Tells of a write that has ended.
    /// Publishing from the commit hook would be too early: a re-run could still
    /// read the old rows.
    pub(super) fn settle(&mut self, context: &Context) {
        if self.runner.connection.in_transaction() {
            return;
        }
        if self.session_flags.is_none() {
            self.note_foreign_keys(context);
        }
        let has_new_statistics = std::mem::take(&mut self.has_new_statistics);
        if has_new_statistics {
            self.runner.watchdog.shield().raise();
            // If this fails, only the order of rows that tie can differ from a reader's.
            let _ = self.runner.forget_schema();
        }
        let connection = &self.runner.connection;
        let mut recorder = self.hooks.observer();
        let (ending, cause) = (std::mem::take(&mut recorder.ending), recorder.cause);
        // Out of the recorder, which the hooks need while SQL runs below.
        let (mut changes, mut log) = (
            std::mem::take(&mut recorder.changes),
            std::mem::take(&mut recorder.log),
        );
        let wal_frames = std::mem::take(&mut recorder.wal_frames);
        self.checkpoints.note_commit(wal_frames);
        drop(recorder);

        let has_new_setting = std::mem::take(&mut self.has_new_setting);
        let was_replanned = std::mem::take(&mut self.needs_replanning) || has_new_statistics;
        let has_new_schema = was_replanned || connection.versions().schema != self.versions.schema;
        if has_new_schema {
            self.runner.statements.clear();
            self.public_names.clear();
            self.runner.watchdog.shield().raise();
            // If the file cannot be read now, the statement that follows will say so.
            if let Ok(names) = connection
                .look_at_files()
                .and_then(|()| Names::read(connection, &self.shared_names))
            {
                context.writer_only.set(names);
            }
            // A file may have been attached or detached.
            context.look_again();
        }
        let before = std::mem::replace(&mut self.versions, connection.versions());
        let has_foreign_commit = self.versions.has_foreign_commit(before, ending.wal_commits);
        let commit = connection.commit_number();
        log.commits = (log.commits.1, commit.unwrap_or_default());
        let news = News {
            log: commit.map(|_| &log),
            // A commit that failed may still have reached one of several files.
            changes: (ending.did_try_commit || has_new_setting).then_some(&changes),
            is_commit: ending.did_try_commit && !ending.did_roll_back,
            is_bulk: ending.rows >= BULK_ROWS,
            is_incomplete: ending.has_lost_track || has_foreign_commit,
            has_new_schema,
            cause,
        };
        if news.changes.is_some() || news.is_incomplete || news.has_new_schema {
            self.has_queued_reruns |= self.publish(context, &news);
        }
        if IS_WEB && ending.did_try_commit {
            notifier::announce(&self.runner.connection.commit_files());
        }
        if wal_frames != (None, None) || has_foreign_commit || has_new_setting {
            self.plan_rest(context);
        }
        changes.clear();
        log.clear();
        let mut recorder = self.hooks.observer();
        (recorder.changes, recorder.log) = (changes, log);
    }

    /// True if it queued re-runs.
    fn publish(&mut self, context: &Context, news: &News<'_>) -> bool {
        let reaction = context.subscriptions.publish(news);
        let has_reruns = !reaction.reruns.is_empty();
        context.scheduling.queue_reruns(reaction.reruns);
        if !reaction.table_listeners.is_empty() {
            self.runner.watchdog.shield().raise();
            let connection = &self.runner.connection;
            let tables = match news.changes {
                _ if news.is_incomplete => all_table_names(connection),
                Some(changes) if news.is_commit => self.public_names.of(changes, connection),
                _ => Vec::new(),
            };
            send_table_names(&reaction.table_listeners, &tables);
        }
        has_reruns
    }

    /// Tells of other processes' commits, before this writer is replaced.
    pub(super) fn take_last_look(&mut self, context: &Context, limits: Limits) {
        // A file that cannot be read fails what follows too.
        let _ = self.with_write(context, limits, Self::read_headers);
    }

    /// For a new writer, if anything may have happened since the last.
    pub(super) fn name_all_tables(&self, context: &Context) {
        let listeners = context.subscriptions.table_listeners();
        if !listeners.is_empty() {
            send_table_names(&listeners, &all_table_names(&self.runner.connection));
        }
    }
}

fn send_table_names(listeners: &[Arc<Client>], tables: &[String]) {
    for client in listeners.iter().filter(|_| !tables.is_empty()) {
        client.mailbox.send(FEED_ID, Reply::changes(tables));
    }
}

/// Every table that another process may have changed, named as `changes` names them.
fn all_table_names(connection: &Connection) -> Vec<String> {
    let sql = r"SELECT iif(schema = 'main', name, schema || '.' || name) FROM pragma_table_list
        WHERE type IN ('table', 'virtual') AND schema <> 'temp' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'";
    connection.query_texts(sql).unwrap_or_default()
}
