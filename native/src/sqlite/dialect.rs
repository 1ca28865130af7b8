//! Built-in extensions that make a connection answer as another library's SQLite does.

use std::ffi::c_int;

use super::{Connection, Result};

/// The bindings are those of an older SQLite, which lacks this option.
const SQLITE_DBCONFIG_FP_DIGITS: c_int = 1023;

impl Connection {
    /// Applies the dialect that an extension's `path` stands for, or returns `None` if it is none.
    /// `lib/src/database/dialects.dart` says what each one changes.
    pub fn use_dialect(&self, path: &str) -> Option<Result<()>> {
        match path {
            ":dart-regexp:" => Some(self.use_dart_functions()),
            ":android:" => Some(self.use_android_functions()),
            ":sqflite:" => {
                self.configure(SQLITE_DBCONFIG_FP_DIGITS, 15);
                self.limit_parameters(c_int::MAX);
                Some(Ok(()))
            }
            _ => None,
        }
    }
}
