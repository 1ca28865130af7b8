//! A pager: a live query whose result is a *window* on the rows of the app's SQL.
//!
//! Take a chat, with `id` as its key:
//!
//! ```sql
//! SELECT id, body FROM message WHERE chat = ?1 ORDER BY sent DESC
//! ```
//!
//! **The order.** `order` adds what the query sorts by to its columns, and the key to its terms.
//! Each row then has *sort values*, here `(sent, id)`, which no other row has. SQLite alone
//! compares them.
//!
//! **Seeking.** The rows beyond `(70, 12)` lie in a few `ranges`, each of which an index can
//! seek: `sent IS 70 AND id < 12`, then `sent < 70`, then `sent IS NULL`. `statements` puts a
//! range around the app's query, so that a window function still sees all rows, and SQLite moves
//! it inward wherever that is sound. The `seeker` reads range after range, until it has enough.
//!
//! **The window** knows the sort values of its rows, and of its two *neighbours*: the rows just
//! outside it. Only the rows from one neighbour to the other make up its region, so a write far
//! away wakes nothing. After a commit that may concern it, it is read again from its bookmark.
//! Otherwise a move reads one page, and shares all others with the result before.
//!
//! Listeners, diffs, errors and retries are those of any live query. `reader/paging.rs` has a run.

mod affinity;
mod order;
mod ranges;
mod seeker;
mod shared;
mod state;
mod statements;
#[cfg(test)]
mod tests;
mod window;

pub use self::shared::{Pager, PendingMove};
pub use self::state::{Moment, PagerState};
