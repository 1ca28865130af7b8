//! Which live queries a commit can have changed, and how their rows changed.
//!
//! A [`Plan`] says what a statement reads, and with arguments gives a [`Watch`].
//! The [`Index`] holds the watches and matches them with each commit's
//! [`ChangeSet`]. Only what is proven is narrowed: every doubt widens a watch.

mod bytecode;
mod changes;
mod columns;
mod diff;
mod filters;
mod index;
mod interest;
mod key;
mod outline;
mod plan;
mod public_names;
mod ranges;
mod reads;
mod tokens;
mod virtual_tables;
mod watch;

#[cfg(test)]
mod tests;

pub use changes::ChangeSet;
pub use diff::diff;
pub use index::Index;
pub use interest::Interest;
pub use outline::Outline;
pub use plan::Plan;
pub use public_names::PublicNames;
pub use tokens::Tokens;
pub use watch::Watch;
