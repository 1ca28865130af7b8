//! The names by which users know the tables that have changed.

use foldhash::HashMap;

use super::table::TableChanges;
use super::transaction::Changes;
use crate::sqlite::Connection;
use crate::sqlite::catalog::{self, Relation};

/// Remembers the names, since SQLite looks at the whole schema to find one table.
#[derive(Default)]
pub struct PublicNames(HashMap<Vec<u8>, Option<String>>);

impl PublicNames {
    /// Call this when the schema has changed.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The names of the tables in `changes`, sorted and without repeats.
    pub fn of(&mut self, changes: &Changes, connection: &Connection) -> Vec<String> {
        let mut names = Vec::new();
        for table in changes.tables() {
            let known = self.0.entry(table.key.clone());
            names.extend(known.or_insert_with(|| look_up(table, connection)).clone());
        }
        names.sort_unstable();
        names.dedup();
        names
    }
}

/// Gives `None` for one of SQLite's own tables.
fn look_up(table: &TableChanges, connection: &Connection) -> Option<String> {
    let schema = String::from_utf8_lossy(&table.schema);
    let name = String::from_utf8_lossy(&table.name);
    match catalog::find(connection, Some(&schema), &name) {
        Ok(Some(relation)) => public_name(&relation),
        // A dropped table is not found, and keeps the name that it was touched by.
        _ => qualified(&schema, &name),
    }
}

pub fn public_name(table: &Relation) -> Option<String> {
    qualified(&table.schema, table.owner().unwrap_or(&table.name))
}

fn qualified(schema: &str, name: &str) -> Option<String> {
    if name.to_ascii_lowercase().starts_with("sqlite_") {
        None
    } else if schema.eq_ignore_ascii_case("main") || schema.eq_ignore_ascii_case("temp") {
        Some(name.into())
    } else {
        Some(format!("{schema}.{name}"))
    }
}
