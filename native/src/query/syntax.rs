//! Turns SQL into the syntax tree of the `sqlite3-parser` crate.

use std::panic::{AssertUnwindSafe, catch_unwind};

use sqlite3_parser::ast::fmt::ToTokens;
use sqlite3_parser::ast::{Cmd, Select, Stmt};
use sqlite3_parser::lexer::sql::Parser;
use sqlite3_parser::{Bump, FallibleIterator};

use crate::sql::numbering::Numbering;
use crate::sql::tokens::{Class, tokens};

/// The crate's tree is dropped recursively, so deeper parentheses could overflow the stack.
const MAX_PARENTHESES: usize = 100;

/// Calls `read` with the tree of a query, or of the query in a CREATE VIEW. Gives `None` for
/// any other statement, and for one that is nested too deeply or unknown to the parser.
pub fn parse<T>(sql: &str, read: impl FnOnce(&Select<'_>) -> T) -> Option<T> {
    let (sql, arena) = (normalise(sql)?, Bump::new());
    // A fault in the parser should cost precision, not the stream.
    let statement = catch_unwind(AssertUnwindSafe(|| {
        Parser::new(&arena, sql.as_bytes()).next()
    }));
    match statement.ok()?.ok()?? {
        Cmd::Stmt(Stmt::Select(select) | Stmt::CreateView { select, .. }) => Some(read(select)),
        _ => None,
    }
}

/// The SQL for a part of the crate's tree that needs no binding, such as an operator.
pub fn spelt(part: &impl ToTokens) -> String {
    std::fmt::from_fn(|out| part.to_fmt(out)).to_string()
}

/// The text within one pair of parentheses.
#[derive(Default)]
struct Level {
    /// Where the operand of its LIMIT starts.
    limit: Option<usize>,
    /// The OFFSET clause that is still to be written at its end.
    offset: String,
}

/// Spells out what the tree would lose. Each parameter gets its number, and `LIMIT 5, 10`,
/// which the parser takes for `LIMIT 5 OFFSET 10`, becomes `LIMIT 10 OFFSET 5`.
fn normalise(sql: &str) -> Option<String> {
    let (mut out, mut numbering) = (String::with_capacity(sql.len()), Numbering::default());
    let (mut levels, mut end) = (vec![Level::default()], 0);
    for token in tokens(sql).filter(|it| !it.is(";")) {
        if std::mem::replace(&mut end, token.end()) != token.start {
            out.push(' ');
        }
        let level = levels.last_mut()?;
        match token.text {
            text if token.class == Class::Parameter => {
                out += &format!("?{} ", numbering.index_of(text).checked_add(1)?);
                continue;
            }
            "," if let Some(start) = level.limit.take() => {
                level.offset = format!(" OFFSET {}", out.split_off(start));
                out.push(' ');
                continue;
            }
            "(" => levels.push(Level::default()),
            ")" => out += &levels.pop()?.offset,
            text if token.is("LIMIT") => level.limit = Some(out.len() + text.len()),
            _ => {}
        }
        if levels.len() > MAX_PARENTHESES + 1 {
            return None;
        }
        out += token.text;
    }
    Some(out + &levels.pop()?.offset)
}
