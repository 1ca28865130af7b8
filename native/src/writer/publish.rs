//! Recording what a transaction changes, and telling listeners once it has ended.

use std::sync::Arc;

use super::Writer;
use crate::changes::PublicNames;
use crate::client::Client;
use crate::context::Context;
use crate::exec::{Names, Runner};
use crate::platform::{IS_WEB, notifier};
use crate::protocol::constants::FEED_ID;
use crate::sqlite::{Connection, Limits};
use crate::subscriptions::News;
use crate::tuning::BULK_ROWS;
use crate::wire::reply::Reply;

impl Writer {
    pub(super) fn prepare_to_record(&mut self, context: &Context) {
        if !self.runner.connection.in_transaction() {
            self.hooks
                .observer()
                .set_interest(context.subscriptions.interest());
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
        let ending = self.hooks.observer().ending;
        let wal_frames = (ending.wal_frames.main, ending.wal_frames.attached);
        self.checkpoints.note_commit(wal_frames);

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
        let published = std::mem::replace(&mut self.published, commit.unwrap_or_default());
        let mut capture = self.hooks.observer();
        let news = News {
            commits: commit.map(|it| (published, it)),
            // A commit that failed may still have reached one of several files.
            changes: (ending.did_try_commit || has_new_setting).then_some(&capture.changes),
            is_commit: ending.did_try_commit && !ending.did_roll_back,
            is_bulk: ending.rows >= BULK_ROWS,
            is_incomplete: ending.has_lost_track || has_foreign_commit,
            has_new_schema,
            cause: capture.changes.latest_cause(),
        };
        if news.changes.is_some() || news.is_incomplete || news.has_new_schema {
            self.has_queued_reruns |=
                Self::publish(&self.runner, &mut self.public_names, context, &news);
        }
        capture.clear();
        drop(capture);
        if IS_WEB && ending.did_try_commit {
            notifier::announce(&self.runner.connection.commit_files());
        }
        if wal_frames != (None, None) || has_foreign_commit || has_new_setting {
            self.plan_rest(context);
        }
    }

    /// True if it queued re-runs.
    fn publish(
        runner: &Runner,
        names: &mut PublicNames,
        context: &Context,
        news: &News<'_>,
    ) -> bool {
        let reaction = context.subscriptions.publish(news);
        let has_reruns = !reaction.reruns.is_empty();
        context.scheduling.queue_reruns(reaction.reruns);
        if !reaction.table_listeners.is_empty() {
            runner.watchdog.shield().raise();
            let connection = &runner.connection;
            let tables = match news.changes {
                _ if news.is_incomplete => all_table_names(connection),
                Some(changes) if news.is_commit => names.of(changes, connection),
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
