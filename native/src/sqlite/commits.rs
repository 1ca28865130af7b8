//! What a connection can tell about commits by others.

use super::{Connection, sys};

/// Numbers that move when a connection notices a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Versions {
    /// Any schema, or the set of attached files.
    pub schema: u64,
    /// A commit by another connection, or its reset of a WAL.
    pub foreign: u64,
    /// Grows by one for each commit to a WAL, by anyone. Without a WAL it moves as `foreign` does.
    pub commits: u64,
}

impl Versions {
    /// Whether others have committed since `before`, given how many commits to WALs were the connection's own.
    pub fn has_foreign_commit(self, before: Self, own_commits: u64) -> bool {
        self.foreign != before.foreign && self.commits.wrapping_sub(before.commits) != own_commits
    }
}

impl Connection {
    pub fn versions(&self) -> Versions {
        let mut it = Versions::default();
        // SAFETY: the connection is open, and the outputs are writable.
        unsafe {
            sys::llsql_versions(self.raw(), &mut it.schema, &mut it.foreign, &mut it.commits)
        };
        it
    }

    /// Whether any connection has the lock to write to one of its WALs. Asking takes no lock.
    pub fn is_any_wal_locked(&self) -> bool {
        // SAFETY: the connection is open.
        unsafe { sys::llsql_is_any_wal_locked(self.raw()) != 0 }
    }
}
