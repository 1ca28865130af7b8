//! Names that only the writer's connection knows: TEMP tables and views, and
//! files attached through `execute`. Reads that mention one go to the writer.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::platform::sync::RwLock;
use crate::sql::Sql;
use crate::sql::tokens::tokens;
use crate::sqlite::catalog::quote;
use crate::sqlite::{Connection, Result};

/// Whether `name` is a way to look at all that a connection has, or at a table
/// that a parameter names.
fn is_catalogue(name: &str) -> bool {
    const CATALOGUES: [&str; 8] = [
        "sqlite_temp_schema",
        "sqlite_temp_master",
        "database_list",
        "table_list",
        "integrity_check",
        "quick_check",
        "foreign_key_check",
        "dbstat",
    ];
    name.starts_with("pragma_") || CATALOGUES.contains(&name)
}

#[derive(Default)]
pub struct WriterOnly {
    /// Spares readers the lock. They learn of a change through the mailbox's
    /// and the scheduler's locks, so it needs no ordering of its own.
    exists: AtomicBool,
    names: RwLock<Names>,
}

/// All in lower case.
#[derive(Default)]
pub struct Names {
    schemas: HashSet<String>,
    tables: HashSet<String>,
    /// TEMP tables that hide one of the main file's.
    hiding: HashSet<String>,
}

impl Names {
    /// Has a file that `setup` attached count as one that only the writer has, or not.
    pub fn set_shared(&mut self, schema: &str, is_shared: bool) {
        self.schemas.remove(schema);
        self.schemas.extend(is_shared.then(|| schema.to_owned()));
    }

    /// What `connection` has beyond `shared`, which every connection has.
    pub fn read(connection: &Connection, shared: &Self) -> Result<Self> {
        let tables_in = |schema: &str| -> Result<HashSet<String>> {
            let schema = quote(schema);
            let sql = format!("SELECT lower(name) FROM {schema}.sqlite_schema");
            Ok(connection.query_texts(&sql)?.into_iter().collect())
        };
        let mut names = Self::default();
        for schema in connection.schema_names().iter().skip(1) {
            let schema = schema.to_ascii_lowercase();
            let is_temp = schema == "temp";
            if is_temp && !connection.has_temp_schema()
                || !is_temp && shared.schemas.contains(&schema)
            {
                continue;
            }
            let mut tables = tables_in(&schema)?;
            tables.retain(|name| {
                !is_temp || !shared.tables.contains(name) && !shared.hiding.contains(name)
            });
            if is_temp && tables.is_empty() {
                continue;
            }
            let in_main = tables_in("main")?;
            names.tables.extend(tables.difference(&in_main).cloned());
            if is_temp {
                names.hiding.extend(tables.intersection(&in_main).cloned());
            }
            names.schemas.insert(schema);
        }
        Ok(names)
    }
}

impl WriterOnly {
    pub fn set(&self, names: Names) {
        let mut current = self.names.write();
        self.exists
            .store(!names.schemas.is_empty(), Ordering::Relaxed);
        *current = names;
    }

    pub fn is_empty(&self) -> bool {
        !self.exists.load(Ordering::Relaxed)
    }

    /// Whether only the writer can be trusted to run `sql`. A column that is
    /// named like a TEMP table counts too, which costs only parallelism.
    #[inline]
    pub fn needs_writer(&self, sql: &Sql) -> bool {
        sql.traits()
            .is_ok_and(|traits| traits.reads_connection_state)
            || self.mentions(sql, |names, name, is_qualifier| {
                is_qualifier && names.schemas.contains(name)
                    || names.tables.contains(name)
                    || names.hiding.contains(name)
                    || is_catalogue(name)
            })
    }

    /// Whether a reader would silently take another table for one in `sql`.
    pub fn is_misread(&self, sql: &Sql) -> bool {
        self.mentions(sql, |names, name, _| names.hiding.contains(name))
    }

    #[inline]
    fn mentions(&self, sql: &Sql, is_match: impl Fn(&Names, &str, bool) -> bool) -> bool {
        if self.is_empty() {
            return false;
        }
        let (names, mut rest) = (self.names.read(), tokens(sql.text()).peekable());
        while let Some(token) = rest.next() {
            let is_qualifier = rest.peek().is_some_and(|next| next.is("."));
            if is_match(&names, &token.name().to_ascii_lowercase(), is_qualifier) {
                return true;
            }
        }
        false
    }
}
