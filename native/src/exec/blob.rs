//! Finds one value of a table, and reads it in chunks.

use std::ops::Range;
use std::sync::Arc;

use super::Output;
use crate::client::{Call, Payload};
use crate::sql::Sql;
use crate::sqlite::catalog::{self, RelationKind, Table, quote};
use crate::sqlite::{Connection, Error, Record, Result, Value, sys};
use crate::tuning::BLOB_CHUNK_BYTES;
use crate::wire::bytes::try_copy;
use crate::wire::parameters;
use crate::wire::transfer::{ByteRange, Cell};

pub struct BlobRead {
    pub cell: Cell,
    pub range: ByteRange,
    /// Mentions what the table's name may stand for, to tell which connections see it.
    pub names: Sql,
}

/// `cell`'s column, in the current schema.
pub struct BlobColumn {
    pub table: Table,
    pub index: usize,
    rowid_name: &'static str,
    rowid: i64,
}

pub struct BlobCursor {
    source: Source,
    left: Range<usize>,
}

enum Source {
    Stored(Record),
    /// A value that the record does not hold as it is to be read.
    Computed(Vec<u8>),
}

impl BlobRead {
    pub fn new(cell: Cell, range: ByteRange) -> Self {
        let mut names = format!("SELECT 1 FROM {}", quote(&cell.table));
        if let Some((schema, table)) = cell.table.split_once('.') {
            names += &format!(", {}.{}", quote(schema), quote(table));
        }
        let names = Sql::new(&names);
        Self { cell, range, names }
    }
}

impl BlobColumn {
    pub fn find(connection: &Connection, cell: &Cell) -> Result<Self> {
        let name = &cell.table;
        if name.contains('\0') {
            return Err(Error::argument("A name cannot contain U+0000."));
        }
        connection.look_at_files()?;
        let relation = match (catalog::find(connection, None, name)?, name.split_once('.')) {
            (None, Some((schema, table))) => catalog::find(connection, Some(schema), table)?,
            (found, _) => found,
        };
        let unknown = |what: String| Error::sqlite(sys::SQLITE_ERROR, format!("no such {what}"));
        let relation = relation.ok_or_else(|| unknown(format!("table: {name}")))?;
        let refuse = |what: &str| {
            Error::argument(format!(
                "{name} {what}, and a blob is found by its row's rowid in an ordinary table."
            ))
        };
        match relation.kind {
            RelationKind::View => return Err(refuse("is a view")),
            RelationKind::Virtual => return Err(refuse("is a virtual table")),
            _ if !relation.has_rowid => return Err(refuse("is WITHOUT ROWID")),
            _ => {}
        }
        let table = Table::describe(connection, relation)?;
        let mut rowid_names = ["rowid", "_rowid_", "oid"].into_iter();
        Ok(Self {
            index: (table.column_named(&cell.column))
                .ok_or_else(|| unknown(format!("column: {name}.{}", cell.column)))?,
            rowid_name: (rowid_names.find(|it| table.column_named(it).is_none()))
                .ok_or_else(|| refuse("has columns that hide its rowid"))?,
            rowid: cell.rowid,
            table,
        })
    }

    pub fn name(&self) -> &str {
        &self.table.columns[self.index].name
    }

    /// `None` for a column that is computed when it is read.
    pub fn field_index(&self) -> Option<usize> {
        self.table.record.iter().position(|&it| it == self.index)
    }

    pub fn record(&self, connection: &Connection) -> Result<Option<Record>> {
        let table = self.table.relation.quoted();
        Record::find(connection, &table, self.rowid_name, self.rowid)
    }

    pub fn missing_row(&self) -> Error {
        let (table, rowid) = (&self.table.relation.name, self.rowid);
        Error::argument(format!("{table} has no row with the rowid {rowid}."))
    }

    /// Takes the value, then the rowid.
    pub fn update(&self) -> String {
        let (table, column) = (self.table.relation.quoted(), quote(self.name()));
        format!(
            "UPDATE {table} SET {column} = ? WHERE {} = ?",
            self.rowid_name
        )
    }

    /// Takes the rowid.
    fn select(&self) -> String {
        let (table, column) = (self.table.relation.quoted(), quote(self.name()));
        format!("SELECT {column} FROM {table} WHERE {} = ?", self.rowid_name)
    }

    /// The query that gives the same value.
    pub fn as_query(&self) -> Call {
        let mut encoded = Vec::new();
        parameters::write(&mut encoded, &[Value::Integer(self.rowid)]);
        Call {
            sql: Arc::new(Sql::new(&self.select())),
            parameters: Payload {
                range: 0..encoded.len(),
                submission: Arc::new(encoded),
            },
        }
    }

    fn compute(&self, connection: &Connection) -> Result<Vec<u8>> {
        let refuse = |what: &str| {
            let (table, column) = (&self.table.relation.name, self.name());
            Err(Error::state(format!(
                "{table}.{column} holds {what} in that row, and no blob or text."
            )))
        };
        let rowid = [Value::Integer(self.rowid)];
        let mut values = connection.query(&self.select(), &rowid, |row| match row.get(0) {
            Value::Blob(bytes) | Value::Text(bytes) => try_copy(bytes),
            Value::Null => refuse("null"),
            Value::Integer(_) | Value::Real(_) => refuse("a number"),
        })?;
        values.pop().ok_or_else(|| self.missing_row())?
    }
}

impl BlobCursor {
    pub fn open(connection: &Connection, read: &BlobRead) -> Result<Self> {
        let (column, record) = loop {
            let column = BlobColumn::find(connection, &read.cell)?;
            let known = connection.versions().schema;
            let record = column.record(connection)?;
            // Only the record's statement takes a snapshot.
            if connection.versions().schema == known {
                let record = record.ok_or_else(|| column.missing_row())?;
                break (column, record);
            }
        };
        let field = column
            .field_index()
            .map(|it| record.field(it))
            .transpose()?;
        let is_utf8 = || {
            connection
                .query_texts("PRAGMA encoding")
                .map(|it| it == ["UTF-8"])
        };
        let (source, whole) = match field.flatten() {
            Some(field) if field.is_blob() || field.is_text() && is_utf8()? => {
                (Source::Stored(record), field.bytes)
            }
            _ => {
                let bytes = column.compute(connection)?;
                let whole = 0..bytes.len();
                (Source::Computed(bytes), whole)
            }
        };
        let length = whole.len() as u64;
        let (start, end) = (read.range.0, read.range.1.unwrap_or(length));
        if start > end || end > length {
            let end = read
                .range
                .1
                .map_or("the end".to_owned(), |it| it.to_string());
            return Err(Error::argument(format!(
                "The range from {start} to {end} is outside the blob, whose length is {length}."
            )));
        }
        let left = whole.start + start as usize..whole.start + end as usize;
        Ok(Self { source, left })
    }

    /// Puts the next chunk into `output`; true if more follow.
    pub fn advance(&mut self, output: &mut Output) -> Result<bool> {
        let (start, length) = (self.left.start, self.left.len().min(BLOB_CHUNK_BYTES));
        let chunk = output.room(length)?;
        match &self.source {
            Source::Stored(_) if length == 0 => {}
            Source::Stored(record) => record.read(start, chunk)?,
            Source::Computed(bytes) => chunk.copy_from_slice(&bytes[start..][..length]),
        }
        self.left.start += length;
        Ok(!self.left.is_empty())
    }
}
