//! Replaces one value by a blob that has arrived whole, so the writer waits for no stream.
//!
//! It is an UPDATE, with all that follows from one. If nothing in the schema looks at the
//! value, that stores a placeholder, and the bytes then take its place a chunk at a time.
//! Otherwise SQLite needs the value in memory.

use super::transaction::WriteConnection;
use super::triggers::Triggers;
use crate::client::{Responder, Span};
use crate::exec::{BlobColumn, BlobWrite};
use crate::files::Stage;
use crate::platform::clock;
use crate::sql::Sql;
use crate::sql::tokens::tokens;
use crate::sqlite::catalog::{self, RelationKind, quote};
use crate::sqlite::{Connection, Error, MemoryDatabase, PLACEHOLDER, Result, Value};
use crate::wire::parameters::Argument;
use crate::wire::reply::Reply;
use crate::wire::transfer::Cell;

pub fn write_blob(
    db: &mut WriteConnection,
    responder: &Responder,
    write: &BlobWrite,
) -> Result<Reply<'static>> {
    let Cell { table, column, .. } = &write.cell;
    let sql = format!("UPDATE {table} SET {column} = ? WHERE rowid = ?");
    let span = Span::start(responder, &sql, clock::now());
    db.capture().begin_statement(span.as_cause());
    let outcome = match write.stage {
        Some(stage) => {
            Stage::find(stage).and_then(|stage| write_staged(db, &write.cell, &*stage.bytes()?))
        }
        None => write_whole(db, &write.cell, &write.bytes),
    };
    let running = span.finish(outcome.as_ref().map(|()| 1));
    outcome.map(|()| Reply::done().after(running))
}

fn write_staged(db: &mut WriteConnection, cell: &Cell, bytes: &MemoryDatabase) -> Result<()> {
    let (length, mut needs_whole) = (bytes.size() as usize, false);
    let outcome = db.atomically(|db| {
        needs_whole = !write_in_chunks(db, cell, bytes)?;
        // An error, so that what the placeholder has set off is undone.
        (!needs_whole).then_some(()).ok_or_else(Error::cancelled)
    });
    if !needs_whole || outcome != Err(Error::cancelled()) {
        return outcome;
    }
    // Undoing has raised the shield.
    db.runner.watchdog.shield().lower();
    let mut whole = Vec::new();
    whole.try_reserve_exact(length)?;
    whole.resize(length, 0);
    bytes.read(&mut whole, 0)?;
    write_whole(db, cell, &whole)
}

/// False if it cannot be done so.
fn write_in_chunks(db: &mut WriteConnection, cell: &Cell, bytes: &MemoryDatabase) -> Result<bool> {
    let column = find_row(db, cell)?;
    if is_looked_at(&db.runner.connection, &column)? {
        return Ok(false);
    }
    update(db, &column, cell, PLACEHOLDER)?;
    let runner = &db.runner;
    // A trigger may have skipped the change, or moved the row.
    let (Some(record), Some(index)) = (column.record(&runner.connection)?, column.field_index())
    else {
        return Ok(false);
    };
    let field = record.field(index)?;
    let Some(field) = field.filter(|it| it.is_blob() && it.bytes.len() == PLACEHOLDER.len()) else {
        return Ok(false);
    };
    if record.load(field.bytes.clone())? != PLACEHOLDER {
        return Ok(false);
    }
    let fill = |offset, chunk: &mut [u8]| match runner.watchdog.should_stop() {
        true => Err(Error::cancelled()),
        false => bytes.read(chunk, offset as u64),
    };
    record
        .replace(&field, bytes.size() as usize, fill)
        .map(|()| true)
}

fn write_whole(db: &mut WriteConnection, cell: &Cell, bytes: &[u8]) -> Result<()> {
    db.atomically(|db| {
        let column = find_row(db, cell)?;
        update(db, &column, cell, bytes)
    })
}

fn find_row(db: &WriteConnection, cell: &Cell) -> Result<BlobColumn> {
    let column = BlobColumn::find(&db.runner.connection, cell)?;
    match column.record(&db.runner.connection)? {
        Some(_) => Ok(column),
        None => Err(column.missing_row()),
    }
}

fn update(db: &mut WriteConnection, column: &BlobColumn, cell: &Cell, bytes: &[u8]) -> Result<()> {
    let (sql, values) = (
        column.update(),
        [Value::Blob(bytes), Value::Integer(cell.rowid)],
    );
    let outcome = db.runner.connection.query(&sql, &values, |_| ());
    let arguments = values.map(Argument::Value);
    (outcome.map(drop)).map_err(|error| db.runner.explain(error, &Sql::new(&sql), &arguments))
}

/// Whether a key, an index, a CHECK, a generated column, a virtual table or a trigger may
/// depend on the column.
fn is_looked_at(connection: &Connection, column: &BlobColumn) -> Result<bool> {
    let (table, name) = (&column.table, column.name());
    let (schema, table_name) = (&table.relation.schema, &table.relation.name);
    // Expressions and lists of columns stand inside so many brackets.
    let mentions = |object: &str, names: &[&str], least_depth: i32| -> Result<bool> {
        let (sql, mut depth) = (catalog::definition(connection, schema, object)?, 0);
        Ok(tokens(&sql).any(|token| {
            // An index's WHERE follows its brackets.
            depth += i32::from(token.is("(") || token.is("WHERE")) - i32::from(token.is(")"));
            depth >= least_depth && token.names_any(names)
        }))
    };
    for index in &table.indexes {
        if index.columns.contains(&Some(column.index)) || mentions(&index.name, &[name], 1)? {
            return Ok(true);
        }
    }
    let triggers = Triggers::of(connection, &column.update())?;
    if triggers.read_field(connection, &table.relation, column.field_index())? {
        return Ok(true);
    }
    // A trigger can read it through a virtual table, as external content, and SQLite does not say.
    let relations = catalog::relations(connection)?;
    let of_kind = |kind| {
        relations
            .iter()
            .filter(move |it| it.kind == kind && it.schema == *schema)
    };
    let views: Vec<_> = of_kind(RelationKind::View).map(|it| &*it.name).collect();
    for other in of_kind(RelationKind::Virtual).filter(|_| triggers.use_virtual_tables) {
        // A view can give the column another name, and FTS4 can take its columns from the table.
        let is_named = |it: &String| it.eq_ignore_ascii_case(name);
        if mentions(&other.name, &views, 1)?
            || catalog::column_names(connection, other).map_or(true, |it| it.iter().any(is_named))
        {
            return Ok(true);
        }
    }
    let keys = format!(
        "PRAGMA {}.foreign_key_list({})",
        quote(schema),
        quote(table_name)
    );
    let is_child = connection.query(&keys, &[], |row| {
        row.get(3).lossy_text().eq_ignore_ascii_case(name)
    })?;
    Ok(is_child.contains(&true)
        || mentions(table_name, &[name], 2)?
        || connection.do_triggers_use(&column.update(), table_name, name)?)
}
