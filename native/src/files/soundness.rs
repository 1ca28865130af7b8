//! Checks a file that is about to be restored or seeded, and mends its indexes.
//!
//! Damage to its pages or its rows is an error. An index that does not fit its table is not: it
//! may have been built by another SQLite, collation or tokenizer, and is built again.
//!
//! `PRAGMA integrity_check` looks each row up in each index. In a large file most of those
//! look-ups read and decrypt a page, so here tables and indexes are read from end to end instead.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::patch::{SortTerm, TextOrder};
use crate::sql::tokens::tokens;
use crate::sqlite::catalog::{self, IndexField, Relation, RelationKind, Table, TableIndex, quote};
use crate::sqlite::{Connection, Error, Result, Row, Value, sys};

/// Checks all but the contents of indexes, in a file of `size` bytes. The connection must be
/// new and read-only. That way it knows no CHECK constraints, and rows that break one are no damage.
pub fn check_structure(connection: &Connection, size: u64) -> Result<()> {
    // SQLite would read the rest of a last page as zeros.
    let expected = connection.query_integer("PRAGMA page_count")? * connection.page_size()?;
    if size < expected as u64 {
        return Err(damage(format!("it has {size} bytes of {expected}")));
    }
    // The check then passes over virtual tables.
    connection.drop_modules();
    let objects = connection.query_integer("SELECT count(*) FROM main.sqlite_schema")?;
    // Each index can use up one of the messages.
    let messages = connection.query_texts(&format!("PRAGMA main.quick_check({})", objects + 1))?;
    let is_damage = |it: &&String| *it != "ok" && !it.starts_with("wrong # of entries in index");
    match messages.iter().find(is_damage) {
        None => Ok(()),
        Some(message) => {
            let first = message.lines().find(|line| !line.starts_with("***"));
            Err(damage(first.unwrap_or(message)))
        }
    }
}

/// An index that has to be built again.
pub struct Repair {
    name: String,
    sql: String,
}

/// What a file with a sound structure needs, in order.
pub fn find_repairs(connection: &Connection) -> Result<Vec<Repair>> {
    let (mut repairs, mut full_text) = (Vec::new(), Vec::new());
    for relation in catalog::relations(connection)? {
        match relation.kind {
            _ if relation.schema != "main" => {}
            RelationKind::View => {}
            RelationKind::Virtual => full_text.extend(check_virtual_table(connection, relation)?),
            RelationKind::Table | RelationKind::Shadow => {
                repairs.extend(check_indexes(connection, relation)?);
            }
        }
    }
    // These may read their text through the other indexes.
    repairs.append(&mut full_text);
    Ok(repairs)
}

/// Carries out `repairs` in one transaction. After an error, close the connection.
pub fn repair(connection: &Connection, repairs: &[Repair]) -> Result<()> {
    connection.execute("BEGIN")?;
    for Repair { name, sql } in repairs {
        connection.execute(sql).map_err(|error| {
            let context = format!("its index {name} cannot be built again");
            match error.code() {
                sys::SQLITE_CONSTRAINT | sys::SQLITE_ERROR => damage(&error.message),
                _ => error,
            }
            .within(&context)
        })?;
    }
    connection.execute("COMMIT")
}

fn damage(message: impl Into<String>) -> Error {
    Error::sqlite(sys::SQLITE_CORRUPT, message.into())
}

/// Of the virtual tables, only a full-text one can be built again.
fn check_virtual_table(connection: &Connection, table: Relation) -> Result<Option<Repair>> {
    let name = quote(&table.name);
    let fault = match connection.query_texts(&format!("PRAGMA main.quick_check({name})")) {
        Ok(messages) => messages.into_iter().next().unwrap_or_default(),
        Err(error) if error.code() == sys::SQLITE_CORRUPT => error.message.clone(),
        // It lacks its tokenizer, and a migration may be about to drop it.
        Err(error) if error.code() == sys::SQLITE_ERROR => return Ok(None),
        Err(error) => return Err(error),
    };
    // SQLite cannot validate a table whose text is kept nowhere.
    if fault == "ok" || fault.starts_with("unable to validate") && !fault.contains("malformed") {
        return Ok(None);
    }
    let definition = catalog::definition(connection, "main", &table.name)?;
    let module = tokens(&definition).skip_while(|it| !it.is("USING")).nth(1);
    if !module.is_some_and(|it| it.names_any(&["fts3", "fts4", "fts5"])) {
        return Err(damage(fault));
    }
    Ok(Some(Repair {
        sql: format!("INSERT INTO main.{name}({name}) VALUES ('rebuild')"),
        name: table.name,
    }))
}

/// Builds again the indexes of a table that are wrong, or that hold something computed: to prove
/// such a one would cost as much as to build it.
fn check_indexes(connection: &Connection, relation: Relation) -> Result<Vec<Repair>> {
    let mut indexes = catalog::indexes(connection, "main", &relation.name)?;
    let table = Table::describe(connection, relation)?;
    // SQLite builds the indexes of a table WITHOUT ROWID from the order of its key.
    indexes.sort_by_key(|index| !holds_rows(&table, index));
    let (mut proven, mut ordered) = (Vec::new(), Vec::new());
    for index in &indexes {
        if let Some((columns, order)) = fields_of(connection, &table, index)
            && let Some(digest) = digest_of(connection, &table, index, &columns, &order)?
        {
            match holds_rows(&table, index) {
                true => proven.push(&index.name),
                false => ordered.push((&index.name, columns, digest)),
            }
        }
    }
    // What is left of each digest once the table's rows are taken out of it must be nothing.
    let mut columns: Vec<_> = (ordered.iter().flat_map(|(_, own, _)| own.clone())).collect();
    columns.sort();
    columns.dedup();
    let place = |column| columns.partition_point(|it| *it < column);
    let mut left: Vec<(_, Vec<_>, _)> = (ordered.into_iter())
        .map(|(name, own, digest)| (name, own.into_iter().map(place).collect(), digest))
        .collect();
    if !left.is_empty() {
        let key = indexes.first().filter(|index| holds_rows(&table, index));
        scan(connection, &table, &columns, key, |row| {
            for (_, places, digest) in &mut left {
                *digest = digest.wrapping_sub(hash(places.iter().map(|&at| row.get(at))));
            }
        })?;
    }
    proven.extend((left.iter()).filter_map(|&(name, _, digest)| (digest == 0).then_some(name)));
    let unproven = indexes.iter().filter(|it| !proven.contains(&&it.name));
    let repairs = unproven.map(|index| Repair {
        name: index.name.clone(),
        sql: format!("REINDEX main.{}", quote(&index.name)),
    });
    Ok(repairs.collect())
}

/// Whether `index` is the key of a table WITHOUT ROWID, and so holds the rows themselves.
fn holds_rows(table: &Table, index: &TableIndex) -> bool {
    index.is_primary_key && !table.relation.has_rowid
}

/// What each entry of an index holds, spelt as SQL, and how that is ordered. Returns `None`
/// if the index is partial, holds something computed, or has an extension's collation.
fn fields_of(
    connection: &Connection,
    table: &Table,
    index: &TableIndex,
) -> Option<(Vec<String>, Vec<SortTerm>)> {
    let describe = |(at, field): (usize, &IndexField)| {
        let column = match field.column {
            IndexField::ROWID => table.rowid_name()?.to_owned(),
            number => {
                let column = table.columns.get(usize::try_from(number).ok()?)?;
                (!column.is_virtual).then(|| quote(&column.name))?
            }
        };
        let term = SortTerm {
            is_descending: field.is_descending,
            ..SortTerm::ascending(at, TextOrder::named(&field.collation, connection)?)
        };
        Some((column, term))
    };
    let kept = (index.fields.iter()).filter(|field| field.is_key || !holds_rows(table, index));
    (!index.is_partial).then(|| kept.enumerate().map(describe).collect())?
}

/// The sum of the hashes of an index's entries. Returns `None` if they are out of order, or not unique.
fn digest_of(
    connection: &Connection,
    table: &Table,
    index: &TableIndex,
    columns: &[String],
    order: &[SortTerm],
) -> Result<Option<u64>> {
    let (mut label, mut previous) = (Vec::new(), Vec::new());
    let (mut digest, mut is_sound) = (0_u64, true);
    let (key, rest) = order.split_at(index.fields.iter().filter(|it| it.is_key).count());
    scan(connection, table, columns, Some(index), |row| {
        let append = |terms: &[SortTerm], label: &mut Vec<u8>| {
            (terms.iter()).all(|term| term.append(row.get(term.at), label).is_ok())
        };
        label.clear();
        is_sound &= append(key, &mut label);
        let has_null = || key.iter().any(|term| row.get(term.at) == Value::Null);
        is_sound &= !(index.is_unique && previous.starts_with(&label) && !has_null());
        is_sound &= append(rest, &mut label) && previous < label;
        std::mem::swap(&mut previous, &mut label);
        digest = digest.wrapping_add(hash(row.values()));
    })?;
    Ok(is_sound.then_some(digest))
}

/// Reads `columns` from end to end of `index`, or of the table itself.
fn scan(
    connection: &Connection,
    table: &Table,
    columns: &[String],
    index: Option<&TableIndex>,
    mut visit: impl FnMut(&Row<'_>),
) -> Result<()> {
    let source = match index {
        Some(index) => format!("INDEXED BY {}", quote(&index.name)),
        None => "NOT INDEXED".into(),
    };
    let (columns, table) = (columns.join(", "), table.relation.quoted());
    let mut statement = connection.prepare(&format!("SELECT {columns} FROM {table} {source}"))?;
    let mut run = statement.run();
    while let Some(row) = run.next_row()? {
        visit(&row);
    }
    Ok(())
}

fn hash<'a>(values: impl Iterator<Item = Value<'a>>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for value in values {
        match value {
            Value::Null => 0_u8.hash(&mut hasher),
            Value::Integer(number) => (1_u8, number).hash(&mut hasher),
            Value::Real(number) => (2_u8, number.to_bits()).hash(&mut hasher),
            Value::Text(bytes) => (3_u8, bytes).hash(&mut hasher),
            Value::Blob(bytes) => (4_u8, bytes).hash(&mut hasher),
        }
    }
    hasher.finish()
}
