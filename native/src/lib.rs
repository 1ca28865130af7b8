//! The native core of livelite. Each module uses only those below it:
//! `ffi`, `engine`, `live`, `wire`, `sqlite`.

pub mod engine;
mod ffi;
pub mod live;
pub mod sqlite;
pub mod wire;
