//! What SQLite's compiled program opens and reads. Unlike the SQL, it has
//! views, USING columns and generated columns already spelt out.

use std::collections::{BTreeMap, BTreeSet};

use crate::sqlite::{Connection, Result};

/// A b-tree: the number of its schema, and its root page.
pub type Root = (usize, i64);

#[derive(Default)]
pub struct Program {
    pub trees: BTreeMap<Root, TreeUse>,
    /// Addresses, which mean something only on the connection that gave them.
    pub virtual_tables: BTreeSet<String>,
    pub aggregates: bool,
    /// Calls a function that reads tables by itself.
    pub has_hidden_reads: bool,
}

#[derive(Default)]
pub struct TreeUse {
    /// Positions in its records.
    pub fields: BTreeSet<usize>,
    /// False if its entries are only counted.
    pub is_scanned: bool,
}

#[derive(Default)]
struct Cursor {
    roots: Vec<Root>,
    fields: BTreeSet<usize>,
    is_counted: bool,
}

impl Program {
    pub fn explain(connection: &Connection, sql: &str) -> Result<Self> {
        let mut program = Self::default();
        let mut cursors = BTreeMap::<i64, Cursor>::new();
        connection.query(&format!("EXPLAIN {sql}"), &[], |row| {
            let [p1, p2, p3] = [2, 3, 4].map(|at| row.get(at).integer().unwrap_or(0));
            let p4 = row.get(5).lossy_text();
            match &*row.get(1).lossy_text() {
                "OpenRead" | "ReopenIdx" => {
                    cursors.entry(p1).or_default().roots.push((p3 as usize, p2));
                }
                "Column" | "Offset" => {
                    cursors.entry(p1).or_default().fields.insert(p2 as usize);
                }
                "IsType" if p1 >= 0 => {
                    cursors.entry(p1).or_default().fields.insert(p3 as usize);
                }
                "Count" => cursors.entry(p1).or_default().is_counted = true,
                "VOpen" => {
                    program.virtual_tables.insert(p4.into_owned());
                }
                "AggStep" => program.aggregates = true,
                "Function" if p4.starts_with("rtreecheck(") => program.has_hidden_reads = true,
                _ => {}
            }
        })?;
        for cursor in cursors.into_values() {
            for root in cursor.roots {
                let tree = program.trees.entry(root).or_default();
                tree.fields.extend(&cursor.fields);
                tree.is_scanned |= !cursor.is_counted;
            }
        }
        Ok(program)
    }
}
