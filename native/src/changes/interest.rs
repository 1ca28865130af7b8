//! What live queries need to know of the rows that change.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::columns::Columns;
use super::probe::Probe;

/// A schema's name and a table's, as [`table_key`] joins them.
pub type TableKey = Arc<[u8]>;

/// Gives the same bytes for all spellings of one table's name.
pub fn table_key<'a>(schema: &'a [u8], table: &'a [u8]) -> impl Iterator<Item = u8> {
    let joined = schema.iter().chain(&[0]).chain(table);
    joined.map(u8::to_ascii_lowercase)
}

/// What to capture of each table. Of any other, the capture notes only that it has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interest {
    pub tables: BTreeMap<TableKey, Arc<TableInterest>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TableInterest {
    /// The columns that are compared on each update.
    pub columns: Columns,
    /// Narrowing takes a hash from each row with these probes, and a rank with those.
    pub keyed: Vec<Probe>,
    pub ranked: Vec<Probe>,
    /// Patching takes the values of these columns. `None` is the rowid.
    pub copied: Vec<Option<usize>>,
}

impl Interest {
    /// Widens the interest in one table.
    pub fn add(&mut self, table: TableKey, wanted: &TableInterest) {
        fn merge<T: Copy + Ord>(known: &mut Vec<T>, wanted: &[T]) {
            known.extend(wanted);
            known.sort_unstable();
            known.dedup();
        }
        let known = Arc::make_mut(self.tables.entry(table).or_default());
        known.columns |= wanted.columns;
        merge(&mut known.keyed, &wanted.keyed);
        merge(&mut known.ranked, &wanted.ranked);
        merge(&mut known.copied, &wanted.copied);
    }

    pub fn union<'a>(all: impl Iterator<Item = &'a Self>) -> Self {
        let mut union = Self::default();
        for (table, wanted) in all.flat_map(|it| &it.tables) {
            union.add(table.clone(), wanted);
        }
        union
    }
}

impl TableInterest {
    /// Whether a capture that was made with this interest holds all that `other` asks for.
    pub fn covers(&self, other: &Self) -> bool {
        self.columns.contains(other.columns)
            && other.keyed.iter().all(|it| self.keyed.contains(it))
            && other.ranked.iter().all(|it| self.ranked.contains(it))
            && other.copied.iter().all(|it| self.copied.contains(it))
    }

    pub(super) fn has_probes(&self) -> bool {
        !self.keyed.is_empty() || !self.ranked.is_empty()
    }

    /// The columns from which a row's version takes a hash, a rank or a value.
    pub(super) fn taken_columns(&self) -> Columns {
        let probed = self.keyed.iter().chain(&self.ranked).map(|it| it.column());
        probed
            .chain(self.copied.iter().copied())
            .flatten()
            .collect()
    }
}
