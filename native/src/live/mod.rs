//! Which live queries a commit can have changed, and how their rows changed.
//!
//! Take a stream of one chat's messages, with the names of their senders:
//!
//! ```sql
//! SELECT m.body, u.name FROM messages m JOIN users u ON u.id = m.sender
//! WHERE m.chat = ? ORDER BY m.at
//! ```
//!
//! Its [`Plan`] has two halves. The compiled program (`bytecode`, `reads`) tells which columns
//! it reads: `body`, `sender`, `chat` and `at` of `messages`, and `name` of `users`. The bound
//! query tells which rows matter: `conditions` turns its clauses into `facts`, `uses` carries
//! those to each use of a table, and `filters` gathers them by table. Here a message matters
//! only if `chat = ?1`, and any user may. With the argument 7, the plan gives a [`Region`]:
//! those columns of the messages in chat 7, and the name of any user.
//!
//! The [`Index`] holds the regions of all live queries, and its `Interest` asks the writer to
//! note the `chat` of each changed message. A commit that adds a message to chat 8 then finds
//! no region under that key, and one that sets `users.seen` touches no column that is read.
//! One that edits a message in chat 7, or moves it out, makes the query run again.
//!
//! Only what is proven is narrowed: every doubt widens a region.

mod affinity;
mod bytecode;
mod conditions;
mod diff;
mod facts;
mod filters;
mod index;
mod items;
mod origins;
mod plan;
mod ranges;
mod reads;
mod region;
mod uses;
mod virtual_tables;

#[cfg(test)]
mod tests;

pub use diff::{KeyFilters, diff, key_column};
pub use index::Index;
pub use origins::origins;
pub use plan::{Plan, Tracking};
pub use region::Region;
pub use virtual_tables::module_options;
