//! `PRAGMA foreign_keys = OFF` inside a transaction.
//!
//! SQLite ignores it there without a word, so code that goes on to rebuild a table has the
//! DROP cascade to all of its children. Here it holds until the transaction ends. A session
//! keeps SQLite's rule, since the adapters answer as their old back ends do.

use super::Writer;

impl Writer {
    /// Does nothing outside a transaction. It never turns on keys that were off before the
    /// transaction, as they are in a migration.
    pub(super) fn suspend_foreign_keys(&mut self, is_suspended: bool) {
        let connection = &self.runner.connection;
        if connection.in_transaction()
            && self.session_flags.is_none()
            && (self.has_suspended_keys || connection.has_foreign_keys())
        {
            connection.enforce_foreign_keys(!is_suspended);
            self.has_suspended_keys = is_suspended;
        }
    }

    /// Call once the transaction has ended.
    pub(super) fn resume_foreign_keys(&mut self) {
        if std::mem::take(&mut self.has_suspended_keys) {
            self.runner.connection.enforce_foreign_keys(true);
        }
    }
}
