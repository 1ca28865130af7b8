//! The app's `setup`: SQL that runs on every connection.

use crate::engine::sql::kind::{Kind, Pragma, classify};
use crate::engine::sql::refuse_nul;
use crate::engine::sql::tokens::{first_statement, tokens};
use crate::sqlite::{Cipher, Connection, Error, Result};

pub fn run(
    connection: &Connection,
    scripts: &[String],
    cipher: Option<Cipher>,
    is_first: bool,
) -> Result<()> {
    scripts.iter().enumerate().try_for_each(|(index, script)| {
        run_script(connection, script, cipher, is_first)
            .map_err(|error| hide_keys(error, script).within(&format!("setup[{index}]")))
    })
}

fn run_script(
    connection: &Connection,
    script: &str,
    cipher: Option<Cipher>,
    is_first: bool,
) -> Result<()> {
    refuse_nul(script)?;
    let has_fixed_page_size = cipher.and_then(Cipher::page_size).is_some();
    let mut rest = script;
    while let Some((start, statement)) = first_statement(rest) {
        rest = &rest[start + statement.len()..];
        match classify(statement)? {
            kind if is_write(kind, statement) => {
                return Err(Error::argument(
                    "This runs on every connection, so it cannot write. Use a migration.",
                ));
            }
            // Done once is enough, and a reader would wait for the writer's lock.
            Kind::Pragma(Pragma::WritesFile) if !is_first || connection.is_read_only() => {}
            // SQLite would obey, and write a file that nothing can open again.
            Kind::Pragma(Pragma::WritesFile)
                if has_fixed_page_size
                    && tokens(statement)
                        .any(|token| token.name().eq_ignore_ascii_case("page_size")) => {}
            _ => connection.execute(statement)?,
        }
    }
    Ok(())
}

/// What is TEMP belongs to its connection, so making it is no write.
fn is_write(kind: Kind, statement: &str) -> bool {
    // Enough for CREATE VIRTUAL TABLE IF NOT EXISTS temp.
    let head = || tokens(statement).take(7);
    let verbs = ["CREATE", "DROP", "ALTER", "VACUUM", "REINDEX", "ANALYZE"];
    kind.changes_rows()
        || matches!(kind, Kind::Transaction(_))
        || head().next().is_some_and(|verb| verb.is_any(&verbs))
            && !head().any(|token| token.is_any(&["TEMP", "TEMPORARY"]))
}

/// ATTACH may hold a key, and a syntax error quotes a part of the statement.
fn hide_keys(mut error: Error, script: &str) -> Error {
    (error.sql, error.offset) = (None, None);
    let is_quoting = ["near \"", "unrecognized token"]
        .iter()
        .any(|start| error.message.starts_with(start));
    if is_quoting && tokens(script).any(|token| token.is_any(&["ATTACH", "KEY"])) {
        error.message = "syntax error".to_owned();
    }
    error
}
