//! Safe wrappers over SQLite.

pub mod catalog;
mod connection;
mod error;
mod preupdate;
mod statement;
mod value;

pub use connection::{Connection, Counters, Versions};
pub use error::{Error, ErrorKind, Result};
pub use livelite_sqlite_sys as sys;
pub use preupdate::{Operation, PreUpdate};
pub use statement::{Row, Run, Statement};
pub use value::Value;
