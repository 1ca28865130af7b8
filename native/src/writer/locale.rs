//! Stores the locale in the same commit as the first index that depends on it.

use super::transaction::WriteConnection;
use crate::context::Context;
use crate::files::locale::{self, LOCALIZED};
use crate::sql::kind::{Kind, defined_tables};
use crate::sql::tokens::tokens;
use crate::sqlite::catalog::quote;
use crate::sqlite::{Connection, Result};
use crate::text::Locale;

/// Runs a statement that changes no rows.
pub fn keeping_locale<T>(
    db: &mut WriteConnection,
    context: &Context,
    sql: &str,
    kind: Kind,
    run: impl FnOnce(&mut WriteConnection) -> Result<T>,
) -> Result<T> {
    if kind == Kind::Attachment {
        let outcome = run(db)?;
        if tokens(sql).next().is_some_and(|verb| verb.is("ATTACH")) {
            return check_attachments(db, context).map(|()| outcome);
        }
        // The detached file may have kept LOCALIZED out of use. If this fails, it stays so.
        let settings = context.current_settings();
        let _ = settings.check_attachments(db.connection());
        return Ok(outcome);
    }
    let connection = db.connection();
    if kind != Kind::Other || !may_concern_locale(connection, sql)? {
        return run(db);
    }
    let settings = context.current_settings();
    db.atomically(|db| {
        make_way(db.connection(), sql)?;
        let outcome = run(db)?;
        store_where_needed(db.connection(), &settings.locale).map(|()| outcome)
    })
}

/// Detaches the newest file if it is refused.
fn check_attachments(db: &mut WriteConnection, context: &Context) -> Result<()> {
    let settings = context.current_settings();
    let Err(error) = settings.check_attachments(db.connection()) else {
        return Ok(());
    };
    // SQLite detaches nothing that an open transaction has read.
    db.fail_transaction(&error);
    // The first two schemas are `main` and `temp`.
    if let [_, _, .., newest] = &db.connection().schema_names()[..] {
        let detach = format!("DETACH {}", quote(newest));
        db.connection().execute(&detach)?;
    }
    Err(error)
}

fn may_concern_locale(connection: &Connection, sql: &str) -> Result<bool> {
    if !tokens(sql).next().is_some_and(|verb| verb.is("CREATE")) {
        return Ok(false);
    }
    let mut may = locale::names(sql, LOCALIZED);
    if tokens(sql).take(3).any(|token| token.is("INDEX")) || creates_metadata(sql) {
        for schema in connection.file_schemas() {
            may |= !locale::tables_with(connection, &schema, LOCALIZED)?.is_empty();
        }
    }
    Ok(may && connection.localized().is_some())
}

fn creates_metadata(sql: &str) -> bool {
    tokens(sql).nth(1).is_some_and(|it| it.is("TABLE"))
        && !tokens(sql).nth(2).is_some_and(|it| it.is("IF"))
        && matches!(&defined_tables(sql)[..], [(None, name)] if name == "android_metadata")
}

/// A dump creates the table after the one whose key has already brought ours about.
fn make_way(connection: &Connection, sql: &str) -> Result<()> {
    if creates_metadata(sql) && !locale::indexes(connection, "main")?.is_empty() {
        connection.execute("DROP TABLE IF EXISTS main.android_metadata")?;
    }
    Ok(())
}

fn store_where_needed(connection: &Connection, locale: &Locale) -> Result<()> {
    for schema in (connection.file_schemas()).filter(|it| connection.is_writing_to(it)) {
        if !locale::indexes(connection, &schema)?.is_empty()
            && locale::stored(connection, &schema)?.is_none_or(|it| it.order != locale.order)
        {
            locale::store(connection, &schema, locale)?;
        }
    }
    Ok(())
}
