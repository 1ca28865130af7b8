//! What a connection's schema says about its tables.
//!
//! These use PRAGMA statements, because a user's table can hide `pragma_*` functions.

use std::ptr;

pub use super::strings::quote;
use super::strings::{c_string, copy_text};
use super::{Connection, Result, Row, Value, sys};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelationKind {
    Table,
    View,
    Virtual,
    /// A table that holds the data of a virtual table.
    Shadow,
}

/// A table or a view, with its names spelt as declared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    pub schema: String,
    pub name: String,
    pub kind: RelationKind,
    pub has_rowid: bool,
    is_strict: bool,
}

/// How a column converts what it is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Affinity {
    None,
    Text,
    /// INTEGER or NUMERIC, which compare alike.
    Numeric,
    Real,
}

#[derive(Debug)]
pub struct Column {
    pub name: String,
    pub affinity: Affinity,
    pub collation: String,
    /// The column is generated when it is read, and so is in no record.
    pub is_virtual: bool,
    pub is_primary_key: bool,
}

#[derive(Debug)]
pub struct TableIndex {
    pub name: String,
    /// These are in the index's order, without the rowid. `None` is an expression.
    pub columns: Vec<Option<usize>>,
    pub is_partial: bool,
    is_primary_key: bool,
}

/// The layout of an ordinary or a shadow table.
#[derive(Debug)]
pub struct Table {
    pub relation: Relation,
    pub columns: Vec<Column>,
    pub indexes: Vec<TableIndex>,
    /// The INTEGER PRIMARY KEY column.
    pub rowid_alias: Option<usize>,
    /// The column in each field of a record.
    pub record: Vec<usize>,
}

/// What a root page belongs to.
pub struct Tree {
    pub table: String,
    pub index: Option<String>,
}

fn text(row: &Row<'_>, column: usize) -> String {
    row.get(column).lossy_text().into_owned()
}

fn number(row: &Row<'_>, column: usize) -> i64 {
    row.get(column).integer().unwrap_or(0)
}

fn relation(row: &Row<'_>) -> Relation {
    Relation {
        schema: text(row, 0),
        name: text(row, 1),
        kind: match &*row.get(2).lossy_text() {
            "table" => RelationKind::Table,
            "shadow" => RelationKind::Shadow,
            "virtual" => RelationKind::Virtual,
            _ => RelationKind::View,
        },
        has_rowid: number(row, 4) == 0,
        is_strict: number(row, 5) != 0,
    }
}

/// The tables and views of every schema.
pub fn relations(connection: &Connection) -> Result<Vec<Relation>> {
    connection.query("PRAGMA table_list", &[], relation)
}

/// What a name means in SQL: TEMP comes first, then main, then attached files in order.
pub fn find(connection: &Connection, schema: Option<&str>, name: &str) -> Result<Option<Relation>> {
    let sql = format!("PRAGMA table_list({})", quote(name));
    Ok(connection
        .query(&sql, &[], relation)?
        .into_iter()
        .filter(|found| schema.is_none_or(|schema| schema.eq_ignore_ascii_case(&found.schema)))
        .min_by_key(|found| found.schema != "temp"))
}

pub fn tree_at(connection: &Connection, schema: &str, root_page: i64) -> Result<Option<Tree>> {
    let sql = format!(
        "SELECT tbl_name, name, type = 'index' FROM {}.sqlite_master WHERE rootpage = ?",
        quote(schema)
    );
    let mut trees = connection.query(&sql, &[Value::Integer(root_page)], |row| Tree {
        table: text(row, 0),
        index: (number(row, 2) != 0).then(|| text(row, 1)),
    })?;
    Ok(trees.pop())
}

/// The statement that created a table or an index; empty if SQLite made it.
pub fn definition(connection: &Connection, schema: &str, name: &str) -> Result<String> {
    let sql = format!(
        "SELECT sql FROM {}.sqlite_master WHERE name = ? AND type <> 'trigger'",
        quote(schema)
    );
    let mut found = connection.query(&sql, &[name.into()], |row| text(row, 0))?;
    Ok(found.pop().unwrap_or_default())
}

/// The columns that `*` stands for, of a view or a virtual table too.
pub fn column_names(connection: &Connection, relation: &Relation) -> Result<Vec<String>> {
    const HIDDEN: i64 = 1;
    let (schema, name) = (quote(&relation.schema), quote(&relation.name));
    let names = connection.query(
        &format!("PRAGMA {schema}.table_xinfo({name})"),
        &[],
        |row| (number(row, 6) != HIDDEN).then(|| text(row, 1)),
    )?;
    Ok(names.into_iter().flatten().collect())
}

/// The name, in lower case, and the path of each attached file, in order.
pub fn attachments(connection: &Connection) -> Result<Vec<(String, String)>> {
    let mut all = connection.query("PRAGMA database_list", &[], |row| {
        (text(row, 1).to_ascii_lowercase(), text(row, 2))
    })?;
    all.retain(|(schema, _)| schema != "main" && schema != "temp");
    Ok(all)
}

/// Whether one file is open under two schema names.
pub fn has_aliased_file(connection: &Connection) -> Result<bool> {
    if !connection.has_attachments() {
        return Ok(false);
    }
    let files = connection.query("PRAGMA database_list", &[], |row| text(row, 2))?;
    Ok((0..files.len()).any(|at| !files[at].is_empty() && files[..at].contains(&files[at])))
}

impl Relation {
    pub fn quoted(&self) -> String {
        format!("{}.{}", quote(&self.schema), quote(&self.name))
    }

    pub fn has_records(&self) -> bool {
        matches!(self.kind, RelationKind::Table | RelationKind::Shadow)
    }

    /// The name of a shadow table's virtual table.
    pub fn owner(&self) -> Option<&str> {
        let (owner, _) = self.name.rsplit_once('_')?;
        (self.kind == RelationKind::Shadow).then_some(owner)
    }
}

impl Table {
    pub fn describe(connection: &Connection, relation: Relation) -> Result<Self> {
        let schema = quote(&relation.schema);
        let pragma = |pragma, name: &str| format!("PRAGMA {schema}.{pragma}({})", quote(name));
        let columns = connection
            .query(&pragma("table_xinfo", &relation.name), &[], |row| {
                describe_column(connection, &relation, row)
            })?
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        let mut indexes = connection.query(&pragma("index_list", &relation.name), &[], |row| {
            TableIndex {
                name: text(row, 1),
                columns: Vec::new(),
                is_primary_key: text(row, 3) == "pk",
                is_partial: number(row, 4) != 0,
            }
        })?;
        for index in &mut indexes {
            const ROWID: i64 = -1;
            index.columns = connection
                .query(&pragma("index_xinfo", &index.name), &[], |row| {
                    number(row, 1)
                })?
                .into_iter()
                .filter(|&column| column != ROWID)
                .map(|column| usize::try_from(column).ok())
                .collect();
        }
        // A primary key has an index of its own unless it is the rowid.
        let key_index = indexes.iter().position(|index| index.is_primary_key);
        let rowid_alias = columns
            .iter()
            .position(|column| column.is_primary_key && key_index.is_none());
        let record = match key_index.filter(|_| !relation.has_rowid) {
            // Without rowids, that index is the table.
            Some(at) => indexes.remove(at).columns.into_iter().flatten().collect(),
            None => (0..columns.len())
                .filter(|&at| !columns[at].is_virtual)
                .collect(),
        };
        Ok(Self {
            relation,
            columns,
            indexes,
            rowid_alias,
            record,
        })
    }

    pub fn column_named(&self, name: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.name.eq_ignore_ascii_case(name))
    }
}

/// Completes a row of `table_xinfo`, which has no collation.
fn describe_column(connection: &Connection, table: &Relation, row: &Row<'_>) -> Result<Column> {
    const VIRTUAL: i64 = 2;
    let name = text(row, 1);
    let schema_name = c_string(&table.schema, "A name")?;
    let table_name = c_string(&table.name, "A name")?;
    let column_name = c_string(&name, "A name")?;
    let (mut declared_type, mut collation) = (ptr::null(), ptr::null());
    // SAFETY: the names are NUL-terminated, unwanted outputs may be null, and
    // both strings are copied before the next call on the connection.
    let (declared_type, collation) = unsafe {
        connection.check(sys::sqlite3_table_column_metadata(
            connection.raw(),
            schema_name.as_ptr(),
            table_name.as_ptr(),
            column_name.as_ptr(),
            &mut declared_type,
            &mut collation,
            ptr::null_mut(),
            ptr::null_mut(),
            ptr::null_mut(),
        ))?;
        (copy_text(declared_type), copy_text(collation))
    };
    Ok(Column {
        name,
        affinity: declared_type.map_or(Affinity::None, |name| affinity(&name, table.is_strict)),
        collation: collation.unwrap_or_default(),
        is_virtual: number(row, 6) == VIRTUAL,
        is_primary_key: number(row, 5) != 0,
    })
}

/// Applies SQLite's rules for a declared type, in their order.
fn affinity(declared_type: &str, is_strict: bool) -> Affinity {
    let declared_type = declared_type.to_ascii_uppercase();
    let has = |parts: &[&str]| parts.iter().any(|part| declared_type.contains(part));
    if has(&["INT"]) {
        Affinity::Numeric
    } else if has(&["CHAR", "CLOB", "TEXT"]) {
        Affinity::Text
    } else if has(&["BLOB"]) || is_strict && declared_type == "ANY" {
        Affinity::None
    } else if has(&["REAL", "FLOA", "DOUB"]) {
        Affinity::Real
    } else {
        Affinity::Numeric
    }
}
