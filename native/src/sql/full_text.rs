//! Errors in full-text queries. SQLite words some as if the SQL were at fault,
//! and quotes parts of the query, which is usually a bound value.

use super::redact;
use super::tokens::{Class, tokens};
use crate::sqlite::{Connection, Error, sys};
use crate::wire::parameters::Argument;

const NO_COLUMN: &str = "no such column: ";

/// What stands before and after the part of the query that a message quotes.
const QUOTING: [(&str, &str); 5] = [
    ("fts5: syntax error near \"", "\""),
    ("expected integer, got \"", "\""),
    ("malformed MATCH expression: [", "]"),
    ("unknown special query: ", ""),
    (NO_COLUMN, ""),
];

/// How the messages start that quote nothing.
const PLAIN: [&str; 7] = [
    "unterminated string",
    "fts5: parser stack overflow",
    "fts5: column queries are not supported",
    "fts5: phrase queries are not supported",
    "fts5: NEAR queries are not supported",
    "fts5 expression tree is too large",
    "FTS expression tree is too large",
];

/// A clearer error that shows no bound value, if running `sql` failed on a full-text query.
#[cold]
pub fn reword(
    error: &Error,
    connection: &Connection,
    sql: &str,
    arguments: &[Argument<'_>],
) -> Option<Error> {
    if error.code() != sys::SQLITE_ERROR || error.sql.is_some() {
        return None;
    }
    let message = error.message.as_str();
    let detail = if PLAIN.iter().any(|start| message.starts_with(start)) {
        message.to_owned()
    } else {
        let (before, part, after) = QUOTING.iter().find_map(|&(before, after)| {
            let part = message.strip_prefix(before)?.strip_suffix(after)?;
            Some((before, part, after))
        })?;
        // A statement or a view whose column has been dropped says the same.
        if before == NO_COLUMN
            && !(is_column_filter(part, sql, arguments) && connection.prepare(sql).is_ok())
        {
            return None;
        }
        let is_public = arguments.is_empty()
            || part.is_empty()
            || literals(sql).any(|literal| literal.contains(part));
        match (before, is_public) {
            (_, true) => message.to_owned(),
            (NO_COLUMN, false) => {
                "a word after \"-\" or before \":\" names a column, and the table lacks it".into()
            }
            (_, false) => format!("{before}?{after}"),
        }
    };
    let message = format!(
        "The full-text query is malformed: {detail}. To search for plain text, put it in double \
         quotes."
    );
    Some(Error::sqlite(error.extended_code, message))
}

fn literals(sql: &str) -> impl Iterator<Item = String> {
    tokens(sql)
        .filter(|token| token.class == Class::Quoted && token.text.starts_with('\''))
        .map(|token| token.name().into_owned())
}

/// Whether the statement's values hold `name`, and a sign that starts or ends a column filter.
fn is_column_filter(name: &str, sql: &str, arguments: &[Argument<'_>]) -> bool {
    let mut texts: String = literals(sql).collect();
    texts.extend(redact::texts(arguments));
    let folded = |text: &str| text.replace('"', "").to_lowercase();
    texts.contains(['-', ':', '{']) && folded(&texts).contains(&folded(name))
}
