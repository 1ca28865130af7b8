//! Passes on to the other connections what the app changes about the writer's.

use std::sync::Arc;

use super::commit::Effects;
use crate::context::Context;
use crate::exec::{Names, Runner};
use crate::sql::kind::pragma_name;
use crate::sqlite::catalog::{attachments, quote};
use crate::sqlite::{Connection, Result};

/// These are not passed on by their text: they hold for the process, act once, end with the
/// next commit, would have connections lock each other out, or are ignored in a transaction.
const UNREPEATABLE: [&str; 8] = [
    "temp_store_directory",
    "data_store_directory",
    "soft_heap_limit",
    "hard_heap_limit",
    "shrink_memory",
    "defer_foreign_keys",
    "locking_mode",
    "foreign_keys",
];

/// These cannot change what a query answers, so live queries need not run again.
const ABOUT_WRITING_OR_SPEED: [&str; 12] = [
    "busy_timeout",
    "cache_size",
    "cache_spill",
    "checkpoint_fullfsync",
    "fullfsync",
    "journal_size_limit",
    "legacy_alter_table",
    "max_page_count",
    "recursive_triggers",
    "secure_delete",
    "synchronous",
    "wal_autocheckpoint",
];

pub struct SharedSettings {
    /// The attached files that every connection has.
    shared_names: Names,
    /// The files that `setup` has attached, by name and path.
    original_attachments: Vec<(String, String)>,
    /// Whether foreign keys are on, as the other connections were last told.
    had_foreign_keys: bool,
    /// Whether they are off only until the open transaction ends.
    has_suspended_keys: bool,
    /// Whether a PRAGMA came after the last change of rows, so that `defer_foreign_keys` may be on.
    pub follows_pragma: bool,
}

impl SharedSettings {
    pub fn new(connection: &Connection) -> Result<Self> {
        Ok(Self {
            shared_names: Names::read(connection, &Names::default())?,
            original_attachments: attachments(connection)?,
            had_foreign_keys: connection.has_foreign_keys(),
            has_suspended_keys: false,
            follows_pragma: false,
        })
    }

    /// Carries out `PRAGMA foreign_keys` inside a transaction, until that ends. SQLite ignores it
    /// there without a word, so that a DROP which rebuilds a table would cascade to its children.
    /// Keys that were off before the transaction, as they are in a migration, are never turned on.
    pub fn suspend_foreign_keys(&mut self, connection: &Connection, is_suspended: bool) {
        if connection.in_transaction() && (self.has_suspended_keys || connection.has_foreign_keys())
        {
            connection.enforce_foreign_keys(!is_suspended);
            self.has_suspended_keys = is_suspended;
        }
    }

    /// Call this once the transaction has ended.
    pub fn resume_foreign_keys(&mut self, connection: &Connection) {
        if std::mem::take(&mut self.has_suspended_keys) {
            connection.enforce_foreign_keys(true);
        }
    }

    /// Call this outside a transaction, when what scripts and migrations turned off is on again.
    pub fn note_foreign_keys(&mut self, connection: &Connection, context: &Context) {
        self.resume_foreign_keys(connection);
        let are_on = connection.has_foreign_keys();
        if std::mem::replace(&mut self.had_foreign_keys, are_on) != are_on {
            let sql = format!("PRAGMA foreign_keys = {are_on}");
            context.overrides.set("foreign_keys", Some(&sql));
        }
    }

    /// Readers let go of each file of `setup` that the writer no longer has under
    /// that name and in that order. What takes its name is then the writer's alone.
    pub fn note_attachments(&mut self, connection: &Connection, context: &Context) -> Result<()> {
        let attached = attachments(connection)?;
        let mut current = attached.iter().peekable();
        for original in &self.original_attachments {
            let is_kept = current.next_if_eq(&original).is_some();
            let (schema, _) = original;
            let detach = (!is_kept).then(|| format!("DETACH {}", quote(schema)));
            context
                .overrides
                .set(&format!("file {schema}"), detach.as_deref());
            self.shared_names.set_shared(schema, is_kept);
        }
        // A file that is attached anew may be another than before.
        stamp_attachments_anew(connection, context);
        let mut settings = context.settings.lock();
        let is_known = |(path, _): &(String, _)| attached.iter().any(|(_, known)| known == path);
        if !settings.attached.iter().all(is_known) {
            Arc::make_mut(&mut settings).attached.retain(is_known);
        }
        Ok(())
    }

    /// Repeats on a new connection what the app has set on the one before it.
    pub fn apply_overrides(&mut self, runner: &Runner, context: &Context) -> Result<()> {
        context.overrides.apply(runner)?;
        self.had_foreign_keys = runner.connection.has_foreign_keys();
        self.note_attachments(&runner.connection, context)
    }

    /// Finds anew what only the writer can read, since the schema has changed.
    pub fn note_schema(&self, runner: &mut Runner, context: &Context) {
        runner.statements.clear();
        let names = (runner.look_at_files())
            .and_then(|()| Names::read(&runner.connection, &self.shared_names));
        // If the file cannot be read now, the statement that follows will say so.
        if let Ok(names) = names {
            context.writer_only.set(names);
        }
        context.writer_only.note_views(&runner.connection);
        // A file may have been attached or detached.
        context.look_again();
    }
}

/// Has the other connections repeat a PRAGMA that has set something. Returns false if they must not.
pub fn pass_on(context: &Context, sql: &str, effects: &mut Effects) -> bool {
    let (schema, name) = pragma_name(sql);
    if UNREPEATABLE.contains(&&*name) {
        return false;
    }
    let subject = format!("{}.{name}", schema.unwrap_or_default());
    let is_news = context.overrides.set(&subject, Some(sql));
    effects.needs_replanning |= is_news && !ABOUT_WRITING_OR_SPEED.contains(&&*name);
    true
}

/// Call this when the count of an attached file's commits may have started over.
pub fn stamp_attachments_anew(connection: &Connection, context: &Context) {
    let settings = context.current_settings();
    settings.stamps.keep_only(Some(settings.location.name()));
    // This takes the stamps. The next call reports a fault.
    let _ = connection.require_not_overwritten();
}
