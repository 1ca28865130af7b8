//! Safe wrappers over SQLite.

mod connection;
mod error;
mod statement;
mod value;

pub use connection::{Connection, Counters, Versions};
pub use error::{Error, ErrorKind, Result};
pub use livelite_sqlite_sys as sys;
pub use statement::{Row, Run, Statement};
pub use value::Value;
