//! What a notifier is asked to look after.

/// The file that a database's commits are written to.
pub struct CommitFile {
    pub path: String,
    /// Whether it is a WAL, and not the database itself.
    pub is_wal: bool,
}
