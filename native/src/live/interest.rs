use std::sync::Arc;

use foldhash::HashMap;

use super::columns::Columns;
use super::key::Probe;
use super::region::{TableRegion, Term, Values};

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
    /// The keys to take from each row, and the ranks.
    pub keyed: Vec<Probe>,
    pub ranked: Vec<Probe>,
}

impl TableInterest {
    /// Whether any region tells rows apart.
    pub fn wants_rows(&self) -> bool {
        !self.keyed.is_empty() || !self.ranked.is_empty()
    }

    pub fn probed_columns(&self) -> Columns {
        let probes = self.keyed.iter().chain(&self.ranked);
        probes.filter_map(|probe| probe.column()).collect()
    }

    /// Which of a row's keys, or of its ranks, a term asks about.
    pub fn place_of(&self, term: &Term) -> Option<usize> {
        let probes = match term.values {
            Values::Keys(_) => &self.keyed,
            Values::Spans(_) => &self.ranked,
        };
        probes.iter().position(|&probe| probe == term.probe)
    }

    /// Whether a capture made with this interest holds all that `region` asks about.
    pub fn covers(&self, region: &TableRegion) -> bool {
        self.columns.contains(region.all_columns())
            && region.terms().all(|term| self.place_of(term).is_some())
    }
}
