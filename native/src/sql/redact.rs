//! Keeps bound values out of error messages. SQLite quotes them in a few, such
//! as `bad JSON path: '…'` and the syntax errors of full-text queries.

use std::borrow::Cow;

use crate::sqlite::{Error, Value, sys};
use crate::wire::parameters::{Argument, List};

/// Shorter values are hidden only where quoted: they occur in any sentence by chance.
const MIN_DISTINCT_BYTES: usize = 4;

#[cold]
pub fn redact(mut error: Error, sql: &str, arguments: &[Argument<'_>]) -> Error {
    // These name tables and columns, never values.
    let is_constraint = error.code() == sys::SQLITE_CONSTRAINT;
    if error.code() == 0 || is_constraint && error.extended_code != sys::SQLITE_CONSTRAINT_TRIGGER {
        return error;
    }
    texts(arguments).for_each(|value| hide(&mut error.message, sql, &value));
    error
}

/// Each value other than NULL, a list's too, as SQLite might quote it in a message.
pub(super) fn texts<'a>(arguments: &[Argument<'a>]) -> impl Iterator<Item = Cow<'a, str>> {
    let values = arguments.iter().flat_map(|argument| match *argument {
        Argument::Value(value) => Some(value).into_iter().chain(List(&[]).members()),
        Argument::List(list) => None.into_iter().chain(list.members()),
    });
    values.filter_map(|value| match value {
        Value::Null => None,
        Value::Integer(number) => Some(number.to_string().into()),
        Value::Real(number) => Some(number.to_string().into()),
        Value::Text(bytes) | Value::Blob(bytes) => Some(String::from_utf8_lossy(bytes)),
    })
}

fn hide(message: &mut String, sql: &str, value: &str) {
    let is_secret = |part: &str| !part.is_empty() && value.contains(part) && !sql.contains(part);
    if value.len() >= MIN_DISTINCT_BYTES && is_secret(value) {
        *message = message.replace(value, "?");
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
