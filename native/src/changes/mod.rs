//! The one capture of the rows that a transaction changes.
//!
//! Say that a stream shows `SELECT text FROM message WHERE chat = 7`, and is patched. Its
//! [`Interest`] in `message` is to compare `text` and `chat`, to hash `chat`, and to copy the rowid.
//! The writer hands the interests of all live queries to the [`Capture`] before a transaction.
//!
//! `UPDATE message SET text = 'hi' WHERE id = 3` then fires SQLite's pre-update hook, and the
//! [`Changes`] get one *version* of that row: `text` has changed, its chat has this hash, and its
//! rowid is 3. Had the chat changed too, there would be a version from before and one from after.
//! After the commit, narrowing finds the stream by the hash, and its patch reads row 3 again,
//! which it learns from the commit's [`Log`].
//!
//! A row that stays by mistake costs a needless run, but one that is missing leaves a stream
//! stale. So rows are dropped only when it is certain that SQLite has undone them.

mod bloom;
mod capture;
mod columns;
mod interest;
mod log;
mod probe;
mod public_names;
mod rank;
mod summary;
mod table;
mod transaction;

#[cfg(test)]
mod tests;

pub use self::bloom::Bloom;
pub use self::capture::{Capture, Ending, WalFrames};
pub use self::columns::Columns;
pub use self::interest::{Interest, TableInterest, TableKey, table_key};
pub use self::log::Log;
pub use self::probe::{Collation, Probe, ValueHash};
pub use self::public_names::{PublicNames, public_name};
pub use self::rank::{Rank, RankSpan};
pub use self::summary::Summary;
pub use self::table::{RowVersion, TableChanges};
pub use self::transaction::Changes;
