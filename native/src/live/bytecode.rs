//! What SQLite's compiled program opens and reads. Unlike the SQL, it has
//! views, USING columns and generated columns already spelt out.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::sqlite::{Connection, Result};

/// A b-tree: the number of its schema, and its root page.
pub type TreeRoot = (usize, i64);

/// These functions read what no cursor shows: tables by themselves, or counters that any write moves.
const HIDDEN_READERS: [&str; 4] = [
    "rtreecheck",
    "changes",
    "total_changes",
    "last_insert_rowid",
];

#[derive(Default)]
pub struct Program {
    pub trees: BTreeMap<TreeRoot, TreeUse>,
    /// These are keyed by their addresses, which mean something only on the connection that gave them.
    pub virtual_tables: BTreeMap<String, VirtualUse>,
    /// The program calls one of the [`HIDDEN_READERS`].
    pub has_hidden_reads: bool,
}

#[derive(Default)]
pub struct TreeUse {
    /// The program reads these positions of the tree's records.
    pub fields: BTreeSet<usize>,
    /// This is false if its entries are only counted.
    pub is_scanned: bool,
    /// The cursors that are opened on it, other than for one branch of an OR.
    pub cursors: BTreeSet<i64>,
}

#[derive(Default)]
pub struct VirtualUse {
    pub columns: BTreeSet<usize>,
    /// The bits of every `idxNum` by which its module is asked to search.
    pub plan_bits: i64,
}

#[derive(Default)]
struct CursorUse {
    roots: Vec<TreeRoot>,
    fields: BTreeSet<usize>,
    is_counted: bool,
    addresses: Vec<String>,
    plan_bits: i64,
}

impl Program {
    pub fn explain(connection: &Connection, sql: &str) -> Result<Self> {
        let mut program = Self::default();
        let mut cursors = HashMap::<i64, CursorUse>::default();
        let mut integers = HashMap::default();
        connection.query(&format!("EXPLAIN {sql}"), &[], |row| {
            let [p1, p2, p3] = [2, 3, 4].map(|at| row.get(at).integer().unwrap_or(0));
            let p4 = row.get(5).lossy_text();
            match &*row.get(1).lossy_text() {
                opcode @ ("OpenRead" | "ReopenIdx") => {
                    let root = (p3 as usize, p2);
                    cursors.entry(p1).or_default().roots.push(root);
                    let tree = program.trees.entry(root).or_default();
                    tree.cursors.extend((opcode == "OpenRead").then_some(p1));
                }
                "Column" | "Offset" | "VColumn" => {
                    cursors.entry(p1).or_default().fields.insert(p2 as usize);
                }
                "IsType" if p1 >= 0 => {
                    cursors.entry(p1).or_default().fields.insert(p3 as usize);
                }
                "Count" => cursors.entry(p1).or_default().is_counted = true,
                "VOpen" => cursors.entry(p1).or_default().addresses.push(p4.into()),
                "Integer" => {
                    integers.insert(p2, p1);
                }
                "VFilter" => {
                    cursors.entry(p1).or_default().plan_bits |= integers.get(&p3).unwrap_or(&!0);
                }
                "Function" if let Some((name, _)) = p4.split_once('(') => {
                    program.has_hidden_reads |= HIDDEN_READERS.contains(&name);
                }
                _ => {}
            }
        })?;
        for cursor in cursors.into_values() {
            for address in cursor.addresses {
                let table = program.virtual_tables.entry(address).or_default();
                table.columns.extend(&cursor.fields);
                table.plan_bits |= cursor.plan_bits;
            }
            for root in cursor.roots {
                let tree = program.trees.entry(root).or_default();
                tree.fields.extend(&cursor.fields);
                tree.is_scanned |= !cursor.is_counted;
            }
        }
        Ok(program)
    }
}
