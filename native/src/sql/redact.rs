//! Keeps bound values out of error messages. SQLite quotes them in a few, such
//! as `bad JSON path: '…'` and the syntax errors of full-text queries.

use crate::sqlite::{Error, Value, sys};
use crate::wire::parameters::Argument;

/// Shorter values are hidden only where quoted: they occur in any sentence by chance.
const MIN_DISTINCT_BYTES: usize = 4;

#[cold]
pub fn redact(mut error: Error, sql: &str, arguments: &[Argument<'_>]) -> Error {
    // These name tables and columns, never values.
    let is_constraint = error.code() == sys::SQLITE_CONSTRAINT;
    if error.code() == 0 || is_constraint && error.extended_code != sys::SQLITE_CONSTRAINT_TRIGGER {
        return error;
    }
    for argument in arguments {
        match *argument {
            Argument::Value(value) => hide(&mut error.message, sql, value),
            Argument::List(list) => list
                .members()
                .for_each(|v| hide(&mut error.message, sql, v)),
        }
    }
    error
}

fn hide(message: &mut String, sql: &str, value: Value<'_>) {
    let value = match value {
        Value::Null => return,
        Value::Integer(number) => number.to_string().into(),
        Value::Real(number) => number.to_string().into(),
        Value::Text(bytes) | Value::Blob(bytes) => String::from_utf8_lossy(bytes),
    };
    let is_secret = |part: &str| !part.is_empty() && value.contains(part) && !sql.contains(part);
    if value.len() >= MIN_DISTINCT_BYTES && is_secret(&value) {
        *message = message.replace(&*value, "?");
    }
    for (opening, closing) in [("'", "'"), ("\"", "\""), ("[", "]"), (": ", "")] {
        let start = message.find(opening).map(|at| at + opening.len());
        if let Some((start, end)) = start.zip(message.rfind(closing))
            && let Some(part) = message.get(start..end)
            && (is_secret(part) || is_secret(&part.replace("''", "'")))
        {
            message.replace_range(start..end, "?");
        }
    }
}
