//! Live queries: who follows which, and when each has to run again.
//!
//! An app listens to `SELECT text FROM message WHERE chat = ?`, with 7.
//!
//! 1. That SQL with that value becomes one `LiveQuery`, however many follow it. The stream is
//!    its *listener*. A new listener makes a run *due*, so the scheduler gets a [`Rerun`].
//! 2. A worker starts the run. Before it takes a snapshot, it files the query's *region* in the
//!    index: the columns `text` and `chat` of the messages in chat 7. It then reads the rows.
//! 3. The run ends, and the listener gets a [`Delivery`]. It gets no other until it has
//!    acknowledged that one, so a slow or paused listener skips to the latest result.
//! 4. The app inserts a message into chat 7. Once the commit is visible, the writer publishes it
//!    as [`News`]. The index finds the region, and a run is due again. Had the query been running,
//!    it would be *dirty*, and due as soon as that run ended. So no commit is missed, a query has
//!    one run at a time, and its results come in the order of the commits.
//!
//! If the function of a `Database.watch` selects the same, its *watcher* follows the same
//! `LiveQuery`. The insert then makes a run of that function due. The app runs it, on one snapshot,
//! so the watcher is only told to, and acknowledges that once it has emitted the outcome. Its
//! select borrows the result that is kept for the query, and patches it to that snapshot (`loans`).
//!
//! Had the query been one that cannot be patched, its first change would still show at once, but
//! the `pacer` would make later runs wait.
//!
//! Only `shared` and `sql_cache` have locks. The rest is plain logic that is given its clocks, and `tests/`
//! shows each rule step by step.

mod cycle;
mod journals;
mod listener;
mod live_query;
mod loans;
mod news;
mod pacer;
mod pacing;
mod pagers;
mod preparing;
mod reminders;
mod requests;
mod runs;
mod sent;
mod settling;
mod shared;
mod sql_cache;
mod state;
#[cfg(test)]
mod tests;
mod watcher;
mod watches;

pub use self::cycle::{CycleId, Health};
pub use self::journals::Backlog;
pub use self::listener::Delivery;
pub use self::live_query::{Definition, Purpose, Rerun, Start, Way};
pub use self::news::News;
pub use self::reminders::Reminder;
pub use self::requests::{Listen, StreamRequest};
pub use self::runs::Ending;
pub use self::sent::{SentResult, SentResults};
pub use self::shared::Subscriptions;
pub use self::watches::WatchReport;

/// Names a listener or a watcher by its client, and by the request that added it.
pub type SubscriberId = (usize, u32);
