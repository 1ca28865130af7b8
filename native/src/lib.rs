//! The native core of livelite. Each module uses only those below it:
//! `ffi`, `engine`, `live`, `wire`, `sqlite`, `platform`.

pub mod engine;
mod ffi;
pub mod live;
mod platform;
pub mod sqlite;
pub mod wire;
