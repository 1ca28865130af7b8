//! Where a database lives: finding it, connecting to it, copying and replacing it.

pub mod backup;
pub mod connect;
pub mod location;
pub mod open;
pub mod registry;
pub mod rekey;
mod setup;
