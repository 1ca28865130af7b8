//! Finds one value of a table, and reads it in chunks.

use std::ops::Range;
use std::sync::Arc;

use super::Output;
use crate::client::{Call, Payload};
use crate::sql::Sql;
use crate::sqlite::catalog::{self, Relation, RelationKind, Table, quote};
use crate::sqlite::{Blob, Connection, Error, Result, Value, sys};
use crate::tuning::BLOB_CHUNK_BYTES;
use crate::wire::bytes::try_copy;
use crate::wire::parameters;
use crate::wire::transfer::{BlobAddress, ByteRange};

pub struct BlobRead {
    pub address: BlobAddress,
    pub range: ByteRange,
    /// A query that mentions each table that the name may mean, to tell which connections see it.
    pub names: Sql,
}

/// The column and the row of a [`BlobAddress`], in the current schema.
pub struct BlobColumn {
    pub table: Table,
    pub index: usize,
    rowid_name: &'static str,
    pub rowid: i64,
}

pub struct BlobCursor {
    source: BlobSource,
    left: Range<usize>,
}

enum BlobSource {
    Stored(Blob),
    /// The whole value, where SQLite gives no handle or the file holds it in another encoding.
    Computed(Vec<u8>),
}

impl BlobRead {
    pub fn new(address: BlobAddress, range: ByteRange) -> Self {
        let mut names = format!("SELECT 1 FROM {}", quote(&address.table));
        if let Some((schema, table)) = address.table.split_once('.') {
            names += &format!(", {}.{}", quote(schema), quote(table));
        }
        let names = Sql::new(&names);
        Self {
            address,
            range,
            names,
        }
    }
}

impl BlobColumn {
    pub fn find(connection: &Connection, address: &BlobAddress) -> Result<Self> {
        let name = &address.table;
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
        Ok(Self {
            index: (table.column_named(&address.column))
                .ok_or_else(|| unknown(format!("column: {name}.{}", address.column)))?,
            rowid_name: (table.rowid_name())
                .ok_or_else(|| refuse("has columns that hide its rowid"))?,
            rowid: address.rowid,
            table,
        })
    }

    pub fn name(&self) -> &str {
        &self.table.columns[self.index].name
    }

    pub fn open(&self, connection: &Connection, may_write: bool) -> Result<Option<Blob>> {
        let Relation { schema, name, .. } = &self.table.relation;
        connection.open_blob([schema, name, self.name()], self.rowid, may_write)
    }

    /// The name of the value's type, as `typeof` gives it without loading the value.
    pub fn value_type(&self, connection: &Connection) -> Result<String> {
        self.read(connection, "typeof", |value| value.lossy_text().into())
    }

    /// Gives `map` the `function` of the value. It is an error if the row is missing.
    fn read<T>(
        &self,
        connection: &Connection,
        function: &str,
        map: impl Fn(Value) -> T,
    ) -> Result<T> {
        let (sql, table, rowid) = (self.select(function), &self.table.relation.name, self.rowid);
        let mut found = connection.query(&sql, &[Value::Integer(rowid)], |row| map(row.get(0)))?;
        let missing = || Error::argument(format!("{table} has no row with the rowid {rowid}."));
        found.pop().ok_or_else(missing)
    }

    /// An UPDATE whose parameters are the value and the rowid.
    pub fn update(&self) -> String {
        let (table, column) = (self.table.relation.quoted(), quote(self.name()));
        format!(
            "UPDATE {table} SET {column} = ? WHERE {} = ?",
            self.rowid_name
        )
    }

    /// A query for `function` of the value, whose parameter is the rowid.
    fn select(&self, function: &str) -> String {
        let (table, column) = (self.table.relation.quoted(), quote(self.name()));
        let rowid = self.rowid_name;
        format!("SELECT {function}({table}.{column}) FROM {table} WHERE {rowid} = ?")
    }

    /// The query that gives the same value.
    pub fn as_query(&self) -> Call {
        let mut encoded = Vec::new();
        parameters::write(&mut encoded, &[Value::Integer(self.rowid)]);
        Call {
            sql: Arc::new(Sql::new(&self.select(""))),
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
        self.read(connection, "", |value| match value {
            Value::Blob(bytes) | Value::Text(bytes) => try_copy(bytes),
            Value::Null => refuse("null"),
            Value::Integer(_) | Value::Real(_) => refuse("a number"),
        })?
    }
}

impl BlobCursor {
    pub fn open(connection: &Connection, read: &BlobRead) -> Result<Self> {
        let column = BlobColumn::find(connection, &read.address)?;
        let is_utf8 = connection.encoding()? == "UTF-8";
        let source = match column.open(connection, false)? {
            Some(blob) if is_utf8 || column.value_type(connection)? == "blob" => {
                BlobSource::Stored(blob)
            }
            _ => BlobSource::Computed(column.compute(connection)?),
        };
        let length = match &source {
            BlobSource::Stored(blob) => blob.length(),
            BlobSource::Computed(bytes) => bytes.len(),
        } as u64;
        let (start, given_end) = read.range;
        let end = given_end.unwrap_or(length);
        if start > end || end > length {
            let end = given_end.map_or("the end".to_owned(), |it| it.to_string());
            return Err(Error::argument(format!(
                "The range from {start} to {end} is outside the blob, whose length is {length}."
            )));
        }
        let left = start as usize..end as usize;
        Ok(Self { source, left })
    }

    /// Puts the next chunk into `output`; true if more follow.
    pub fn advance(&mut self, output: &mut Output) -> Result<bool> {
        let (start, length) = (self.left.start, self.left.len().min(BLOB_CHUNK_BYTES));
        let chunk = output.room(length)?;
        match &self.source {
            BlobSource::Stored(blob) => blob.read(chunk, start)?,
            BlobSource::Computed(bytes) => chunk.copy_from_slice(&bytes[start..][..length]),
        }
        self.left.start += length;
        Ok(!self.left.is_empty())
    }
}
