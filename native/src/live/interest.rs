use std::sync::Arc;

use foldhash::HashMap;

use super::columns::Columns;
use super::key::Probe;
use super::watch::TableWatch;

/// A schema's name and a table's, as [`table_key`] joins them.
pub(super) type TableKey = Arc<[u8]>;

/// Equal for all spellings of one table's name.
pub(super) fn table_key<'a>(schema: &'a [u8], table: &'a [u8]) -> impl Iterator<Item = u8> {
    let joined = schema.iter().chain(&[0]).chain(table);
    joined.map(u8::to_ascii_lowercase)
}

/// What is worth capturing when a row changes.
#[derive(Debug, Default)]
pub struct Interest {
    pub(super) tables: HashMap<TableKey, Arc<TableInterest>>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct TableInterest {
    /// Compared on each update.
    pub columns: Columns,
    /// The keys to take from each row.
    pub probes: Vec<Probe>,
    /// Whether any watch tells rows apart.
    pub wants_rows: bool,
}

impl TableInterest {
    /// Whether a capture made with this interest holds all that `watch` asks about.
    pub fn covers(&self, watch: &TableWatch) -> bool {
        let mut probes = watch.terms.iter().map(|term| &term.probe);
        self.columns.contains(watch.columns) && probes.all(|probe| self.probes.contains(probe))
    }
}
