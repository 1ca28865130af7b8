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
use crate::sqlite::catalog::{self, Relation, RelationKind, Table, quote};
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
                repairs.extend(unproven_indexes(connection, relation)?.map(|name| Repair {
                    sql: format!("REINDEX main.{}", quote(&name)),
                    name,
                }));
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

/// The indexes of a table that are wrong, or that hold something computed: to prove such a
/// one would cost as much as to build it.
fn unproven_indexes(
    connection: &Connection,
    relation: Relation,
) -> Result<impl Iterator<Item = String>> {
    let list = format!("PRAGMA main.index_list({})", quote(&relation.name));
    let mut listed = connection.query(&list, &[], |row| Listed {
        name: row.get(1).lossy_text().into_owned(),
        is_unique: row.get(2).integer() == Some(1),
        is_table: !relation.has_rowid && row.get(3) == "pk".into(),
        is_partial: row.get(4).integer() == Some(1),
    })?;
    // SQLite builds the indexes of a table WITHOUT ROWID from the order of its key.
    listed.sort_by_key(|index| !index.is_table);
    let table = Table::describe(connection, relation)?;
    let mut sound = Vec::new();
    for index in &listed {
        if let Some(fields) = Fields::of(connection, &table, index)?
            && let Some(digest) = fields.digest_of_index(connection, &table, index)?
        {
            sound.push((index, fields, digest));
        }
    }
    // What is left of each digest once the table's rows are taken out of it must be nothing.
    let mut columns: Vec<_> = (sound.iter().filter(|(index, ..)| !index.is_table))
        .flat_map(|(_, fields, _)| fields.columns.clone())
        .collect();
    columns.sort();
    columns.dedup();
    let mut left: Vec<_> = (sound.iter_mut().filter(|(index, ..)| !index.is_table))
        .map(|(_, fields, digest)| {
            let place = |column| columns.partition_point(|it| it < column);
            (fields.columns.iter().map(place).collect::<Vec<_>>(), digest)
        })
        .collect();
    if !left.is_empty() {
        let key = listed.first().filter(|index| index.is_table);
        scan(connection, &table, &columns, key, |row| {
            for (places, digest) in &mut left {
                **digest = digest.wrapping_sub(hash(places.iter().map(|&at| row.get(at))));
            }
        })?;
    }
    let proven: Vec<_> = (sound.into_iter())
        .filter(|(index, _, digest)| index.is_table || *digest == 0)
        .map(|(index, ..)| index.name.clone())
        .collect();
    let names = listed.into_iter().map(|index| index.name);
    Ok(names.filter(move |name| !proven.contains(name)))
}

/// A row of `PRAGMA index_list`.
struct Listed {
    name: String,
    is_unique: bool,
    is_partial: bool,
    /// It is the key of a table WITHOUT ROWID, and so holds the rows themselves.
    is_table: bool,
}

/// What each entry of an index holds.
struct Fields {
    /// The columns, spelt as SQL.
    columns: Vec<String>,
    order: Vec<SortTerm>,
    /// How many are the index's own. The rest lead to the row.
    key_count: usize,
}

impl Fields {
    /// `None` if the index is partial, holds something computed, or has an extension's collation.
    fn of(connection: &Connection, table: &Table, index: &Listed) -> Result<Option<Self>> {
        const ROWID: i64 = -1;
        let is_free = |name: &&str| table.column_named(name).is_none();
        let rowid = ["rowid", "_rowid_", "oid"].into_iter().find(is_free);
        let field = |row: &Row<'_>| {
            let column = match row.get(1).integer()? {
                ROWID => rowid?.to_owned(),
                number => {
                    let column = table.columns.get(usize::try_from(number).ok()?)?;
                    (!column.is_virtual).then(|| quote(&column.name))?
                }
            };
            let collation = TextOrder::named(&row.get(4).lossy_text(), connection)?;
            let term = SortTerm {
                is_descending: row.get(3).integer() == Some(1),
                ..SortTerm::ascending(row.get(0).integer()? as usize, collation)
            };
            Some((column, term))
        };
        let sql = format!("PRAGMA main.index_xinfo({})", quote(&index.name));
        let all = connection.query(&sql, &[], |row| {
            (row.get(5).integer() == Some(1), field(row))
        })?;
        let key_count = all.iter().filter(|(is_key, _)| *is_key).count();
        let kept = (all.into_iter()).filter(|(is_key, _)| *is_key || !index.is_table);
        let fields: Option<(_, _)> = kept.map(|(_, field)| field).collect();
        Ok(
            (fields.filter(|_| !index.is_partial)).map(|(columns, order)| Self {
                columns,
                order,
                key_count,
            }),
        )
    }

    /// The sum of the hashes of its entries. `None` if they are out of order, or not unique.
    fn digest_of_index(
        &self,
        connection: &Connection,
        table: &Table,
        index: &Listed,
    ) -> Result<Option<u64>> {
        let (mut label, mut previous) = (Vec::new(), Vec::new());
        let (mut digest, mut is_sound) = (0_u64, true);
        let (key, rest) = self.order.split_at(self.key_count);
        scan(connection, table, &self.columns, Some(index), |row| {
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
}

/// Reads `columns` from end to end of `index`, or of the table itself.
fn scan(
    connection: &Connection,
    table: &Table,
    columns: &[String],
    index: Option<&Listed>,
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
