//! The tables and columns that a program's result depends on.
//!
//! Here `None` means that they cannot be told.

use std::rc::Rc;

use super::bytecode::Program;
use crate::changes::Columns;
use crate::query::Use;
use crate::sql::tokens::tokens;
use crate::sqlite::Connection;
use crate::sqlite::catalog::{self, Table, TableIndex};

pub struct TableRead {
    pub table: Rc<Table>,
    pub columns: Columns,
    /// How many cursors are opened on the table, and on its indexes.
    table_cursors: usize,
    index_cursors: usize,
}

/// The ordinary tables that `program` opens by itself. Those of `uses` are not described anew.
pub fn direct_reads(
    connection: &Connection,
    program: &Program,
    uses: &[Use],
) -> Option<Vec<TableRead>> {
    if program.has_hidden_reads {
        return None;
    }
    let schemas = connection.schema_names();
    let mut reads = Vec::<TableRead>::new();
    for (&(schema, root_page), used) in &program.trees {
        let schema = schemas.get(schema)?;
        let tree = catalog::tree_at(connection, schema, root_page).ok()??;
        // SQLite writes to its own tables without calling the hook, and a name
        // that is not UTF-8 would not match the hook's.
        if tree.table.starts_with("sqlite_") || tree.table.contains(char::REPLACEMENT_CHARACTER) {
            return None;
        }
        let is_it = |table: &Table| {
            table.relation.schema == *schema
                && table.relation.name.eq_ignore_ascii_case(&tree.table)
        };
        let known = reads.iter().position(|read| is_it(&read.table));
        let at = known.unwrap_or(reads.len());
        if known.is_none() {
            let described = uses.iter().map(|it| &it.table).find(|it| is_it(it));
            let table = described.cloned().or_else(|| {
                let relation = catalog::find(connection, Some(schema), &tree.table).ok()??;
                Table::describe(connection, relation).ok().map(Rc::new)
            });
            reads.push(TableRead::new(table?));
        }
        let read = &mut reads[at];
        match tree.index {
            Some(_) => read.index_cursors += used.cursors.len(),
            None => read.table_cursors += used.cursors.len(),
        }
        let TableRead { table, columns, .. } = read;
        match tree.index {
            // An index decides the order of the rows, even by columns that are never fetched.
            Some(name) if used.is_scanned => {
                let index = table.indexes.iter().find(|index| index.name == name)?;
                *columns |= index_columns(connection, table, index)?;
            }
            Some(_) => {}
            None => {
                for &field in &used.fields {
                    *columns |= Columns::of(*table.record.get(field)?);
                }
            }
        }
    }
    Some(reads)
}

impl TableRead {
    fn new(table: Rc<Table>) -> Self {
        // Without rowids, the primary key orders the rows and is searched without a fetch.
        let key = (0..table.columns.len())
            .filter(|&at| table.columns[at].is_primary_key && !table.relation.has_rowid);
        let columns = Columns::PRESENCE | key.collect();
        Self {
            table,
            columns,
            table_cursors: 0,
            index_cursors: 0,
        }
    }

    /// One use of a table opens it, an index of it, or both.
    pub fn least_uses(&self) -> usize {
        self.table_cursors.max(self.index_cursors).max(1)
    }

    /// Adds the indexes that SQLite may prefer once it sees the bound values.
    pub fn add_rival_indexes(&mut self, connection: &Connection) -> Option<()> {
        let read = self.columns;
        for index in &self.table.indexes {
            let columns = index_columns(connection, &self.table, index)?;
            // Any column of an index can make it a rival, since a skip-scan passes over the first.
            if read.intersects(columns) {
                self.columns |= columns;
            }
        }
        Some(())
    }
}

/// The stored columns that an index's entries are made from.
fn index_columns(connection: &Connection, table: &Table, index: &TableIndex) -> Option<Columns> {
    let mut columns: Columns = index.columns.iter().flatten().copied().collect();
    if index.is_partial || index.columns.contains(&None) {
        let sql = catalog::definition(connection, &table.relation.schema, &index.name).ok()?;
        let terms = tokens(&sql).skip_while(|it| !it.is("("));
        columns |= terms
            .filter_map(|it| table.column_named(&it.name()))
            .collect();
    }
    Some(with_sources(table, columns))
}

/// Replaces virtual generated columns with all that they may be computed from.
pub fn with_sources(table: &Table, columns: Columns) -> Columns {
    let has_virtual = (0..table.columns.len())
        .any(|at| table.columns[at].is_virtual && columns.contains(Columns::of(at)));
    if has_virtual {
        table.record.iter().copied().collect()
    } else {
        columns
    }
}
