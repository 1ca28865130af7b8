//! Why a query is not patched, whatever its rows are.

use crate::sqlite::{Error, ErrorKind, Result};

pub const UNKNOWN_FORM: &str = "It has a form that patching does not know.";

/// Says why a query is not patched.
pub fn refuse<T>(reason: impl Into<String>) -> Result<T> {
    Err(Error::argument(reason))
}

/// Whether `error` says why a query is not patched, in words for the app.
pub fn is_refusal(error: &Error) -> bool {
    [ErrorKind::Argument, ErrorKind::State].contains(&error.kind)
}

/// Whether it is a refusal that holds for the same SQL with any arguments.
pub fn is_lasting_refusal(error: &Error) -> bool {
    error.kind == ErrorKind::Argument
}

/// Makes a refusal one of the present arguments only.
pub fn for_these_arguments(error: Error) -> Error {
    Error::state(&error.message)
}
