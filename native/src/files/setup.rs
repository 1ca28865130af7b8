//! The app's `setup`: SQL that runs on every connection.

use crate::exec::Runner;
use crate::sql::kind::{Kind, Pragma, classify, pragma_name};
use crate::sql::tokens::tokens;
use crate::sql::{refuse_nul, statements};
use crate::sqlite::catalog::quote;
use crate::sqlite::{Cipher, Connection, Error, Result, sys};

/// A file whose schema is damaged can be read only after `PRAGMA writable_schema`.
pub fn run_before_first_read(connection: &Connection, scripts: &[String]) {
    for (_, statement) in scripts.iter().flat_map(|script| statements(script)) {
        if pragma_name(statement).1 == "writable_schema" {
            // It runs again with the rest, which reports a fault in it.
            let _ = connection.execute(statement);
        }
    }
}

pub fn run(
    runner: &Runner,
    scripts: &[String],
    cipher: Option<Cipher>,
    is_first: bool,
) -> Result<()> {
    scripts.iter().enumerate().try_for_each(|(index, script)| {
        run_script(runner, script, cipher, is_first)
            .map_err(|error| hide_keys(error, script).within(&format!("setup[{index}]")))
    })?;
    if is_first && !scripts.is_empty() {
        refuse_unshared_data(&runner.connection)?;
        share_attachments(&runner.connection)?;
    }
    Ok(())
}

/// Each connection would get its own, and readers would miss what is written there.
fn refuse_unshared_data(connection: &Connection) -> Result<()> {
    let sql = "SELECT name FROM temp.sqlite_schema WHERE type = 'table' AND rootpage > 0
        UNION ALL SELECT name FROM pragma_database_list WHERE seq > 1 AND file = ''";
    match connection.query_texts(sql)?.first() {
        Some(name) => Err(Error::argument(format!(
            "setup: each connection would have its own {name}. Make TEMP tables and in-memory \
             attachments with execute."
        ))),
        None => Ok(()),
    }
}

/// A transaction locks every file, so one without a WAL would have a snapshot block it.
fn share_attachments(connection: &Connection) -> Result<()> {
    for schema in connection.schema_names().iter().skip(2) {
        match connection.execute(&format!("PRAGMA {}.journal_mode = WAL", quote(schema))) {
            // Nothing can be written there, so nothing is locked.
            Err(error) if [sys::SQLITE_READONLY, sys::SQLITE_CANTOPEN].contains(&error.code()) => {}
            outcome => {
                outcome.map_err(|error| error.within(&format!("setup: attached file {schema}")))?
            }
        }
    }
    Ok(())
}

fn run_script(runner: &Runner, script: &str, cipher: Option<Cipher>, is_first: bool) -> Result<()> {
    refuse_nul(script)?;
    let has_fixed_page_size = cipher.and_then(Cipher::page_size).is_some();
    for (_, statement) in statements(script) {
        match classify(statement)? {
            kind if is_write(kind, statement) => {
                return Err(Error::argument(
                    "This runs on every connection, so it cannot write. Use a migration.",
                ));
            }
            // Done once is enough, and a reader would wait for the writer's lock.
            Kind::Pragma(Pragma::WritesFile) if !is_first || runner.connection.is_read_only() => {}
            // SQLite would obey, and write a file that nothing can open again.
            Kind::Pragma(Pragma::WritesFile)
                if has_fixed_page_size
                    && tokens(statement).any(|token| token.names_any(&["page_size"])) => {}
            _ => runner.apply_setting(statement)?,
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
