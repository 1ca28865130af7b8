//! Which live queries a commit can have changed, and how their rows changed.
//!
//! A [`Plan`] says what a statement reads, and with arguments gives a [`Region`].
//! The [`Index`] holds the regions and matches them with each commit's
//! [`Changes`]. Only what is proven is narrowed: every doubt widens a region.
//!
//! Tables and columns come from the compiled program (`bytecode`, `reads`). Rows come
//! from the text: `outline` parses it, `resolver` looks up its names, `uses` finds the
//! `facts` that hold for each use of a table, and `filters` gathers those by table.

mod bloom;
mod bytecode;
mod conditions;
mod contents;
mod diff;
mod facts;
mod filters;
mod index;
mod items;
mod key;
mod origins;
mod outline;
mod plan;
mod ranges;
mod reads;
mod region;
mod resolver;
mod scope;
mod tokens;
mod uses;
mod virtual_tables;

#[cfg(test)]
mod tests;

pub use bloom::Bloom;
pub use diff::{KeyFilters, diff};
pub use index::Index;
pub use origins::origins;
pub use outline::Outline;
pub use plan::{Plan, Tracking};
pub use region::Region;
pub use tokens::Tokens;
