use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::changes::{ChangeSet, TableChanges};
use super::columns::Columns;
use super::interest::{Interest, TableInterest, TableKey};
use super::key::{Probe, ValueHash};
use super::ranges::Ranges;
use super::watch::{TableWatch, Term, Watch};

/// A term whose keys already lead to this many queries tells few of them apart.
const CROWDED: usize = 32;

/// The watches of all live queries.
#[derive(Default)]
pub struct Index {
    tables: HashMap<TableKey, TableIndex>,
    tables_by_query: HashMap<u64, SmallVec<[TableKey; 1]>>,
    watching_everything: HashSet<u64>,
    /// `None` once it is out of date.
    interest: Option<Arc<Interest>>,
}

/// The watches on one table. Each is filed in one way, and checked in full when found.
#[derive(Default)]
struct TableIndex {
    watches: HashMap<u64, (TableWatch, Filing)>,
    by_key: BTreeSet<(ValueHash, u64)>,
    by_rowid: Ranges,
    by_columns: HashMap<Columns, HashSet<u64>>,
    /// How many watches read each set of columns, and how many terms use each probe.
    column_uses: BTreeMap<Columns, usize>,
    probe_uses: BTreeMap<Probe, usize>,
    filtered_count: usize,
    ranged_count: usize,
    interest: Option<Arc<TableInterest>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Filing {
    Term(usize),
    Range,
    Columns,
}

impl Index {
    /// Sets the watch of a query.
    pub fn insert(&mut self, id: u64, watch: Watch) {
        self.remove(id);
        let Some(tables) = watch.0 else {
            self.watching_everything.insert(id);
            return;
        };
        let names = tables.iter().map(|(name, _)| name.clone()).collect();
        self.tables_by_query.insert(id, names);
        for (name, watch) in tables {
            let table = self.tables.entry(name).or_default();
            table.insert(id, watch);
            if table.interest.is_none() {
                self.interest = None;
            }
        }
    }

    pub fn remove(&mut self, id: u64) {
        self.watching_everything.remove(&id);
        for name in self.tables_by_query.remove(&id).unwrap_or_default() {
            let Some(table) = self.tables.get_mut(&name) else {
                continue;
            };
            table.remove(id);
            if table.interest.is_none() {
                self.interest = None;
            }
            if table.watches.is_empty() {
                self.tables.remove(&name);
            }
        }
    }

    pub fn interest(&mut self) -> Arc<Interest> {
        let interest = self.interest.get_or_insert_with(|| {
            let tables = self.tables.iter_mut();
            let tables = tables.map(|(name, table)| (name.clone(), table.interest()));
            Arc::new(Interest {
                tables: tables.collect(),
            })
        });
        interest.clone()
    }

    /// Reports each query that a commit may have changed, with a statement that
    /// caused it. A query may be reported more than once.
    pub fn affected(&self, changes: &ChangeSet, mut report: impl FnMut(u64, u64)) {
        for &id in &self.watching_everything {
            report(id, changes.general_cause());
        }
        for table in changes.tables() {
            if let Some(index) = self.tables.get(&table.key[..]) {
                index.affected(table, &mut report);
            }
        }
    }
}

impl TableIndex {
    fn insert(&mut self, id: u64, watch: TableWatch) {
        let filing = self.choose_filing(&watch);
        match filing {
            Filing::Term(at) => {
                let keys = watch.terms[at].keys.iter();
                self.by_key.extend(keys.map(|&key| (key, id)));
            }
            Filing::Range => self.by_rowid.insert(&watch.rowids, id),
            Filing::Columns => {
                self.by_columns.entry(watch.columns).or_default().insert(id);
            }
        }
        self.count_uses(&watch, filing, 1);
        self.watches.insert(id, (watch, filing));
    }

    fn remove(&mut self, id: u64) {
        let Some((watch, filing)) = self.watches.remove(&id) else {
            return;
        };
        match filing {
            Filing::Term(at) => {
                for &key in &watch.terms[at].keys {
                    self.by_key.remove(&(key, id));
                }
            }
            Filing::Range => self.by_rowid.remove(&watch.rowids, id),
            Filing::Columns => {
                let ids = self.by_columns.entry(watch.columns).or_default();
                ids.remove(&id);
                if ids.is_empty() {
                    self.by_columns.remove(&watch.columns);
                }
            }
        }
        self.count_uses(&watch, filing, -1);
    }

    /// In `done = 0 AND owner = ?`, it is the owner that keeps a look-up short.
    fn choose_filing(&self, watch: &TableWatch) -> Filing {
        let crowd = |term: &Term| {
            let keys = term.keys.iter().take(CROWDED);
            keys.flat_map(|&key| self.with_key(key))
                .take(CROWDED)
                .count()
        };
        match watch.terms.iter().map(crowd).zip(0..).min() {
            Some((crowd, at)) if crowd < CROWDED || !watch.has_range() => Filing::Term(at),
            _ if watch.has_range() => Filing::Range,
            _ => Filing::Columns,
        }
    }

    /// Drops the interest if a kind of use has begun or ended.
    fn count_uses(&mut self, watch: &TableWatch, filing: Filing, step: isize) {
        let wanted_rows = self.filtered_count > 0;
        if filing != Filing::Columns {
            self.filtered_count = self.filtered_count.saturating_add_signed(step);
        }
        if watch.has_range() {
            self.ranged_count = self.ranged_count.saturating_add_signed(step);
        }
        let mut is_outdated = wanted_rows != (self.filtered_count > 0);
        is_outdated |= count(&mut self.column_uses, watch.columns, step);
        for term in &watch.terms {
            is_outdated |= count(&mut self.probe_uses, term.probe, step);
        }
        if is_outdated {
            self.interest = None;
        }
    }

    fn interest(&mut self) -> Arc<TableInterest> {
        let interest = self.interest.get_or_insert_with(|| {
            let sets = self.column_uses.keys();
            Arc::new(TableInterest {
                columns: sets.fold(Columns::NONE, |all, &columns| all | columns),
                probes: self.probe_uses.keys().copied().collect(),
                wants_rows: self.filtered_count > 0,
            })
        });
        interest.clone()
    }

    fn with_key(&self, key: ValueHash) -> impl Iterator<Item = u64> {
        let entries = self.by_key.range((key, 0)..=(key, u64::MAX));
        entries.map(|&(_, id)| id)
    }

    fn affected(&self, changes: &TableChanges, report: &mut dyn FnMut(u64, u64)) {
        // A watch that is newer than the transaction may ask about what was not captured.
        if let Some(captured) = &changes.interest
            && self.interest != changes.interest
        {
            for (&id, (watch, _)) in &self.watches {
                if !captured.covers(watch) {
                    report(id, changes.first_cause);
                }
            }
        }
        for (&columns, ids) in &self.by_columns {
            if let Some(cause) = changes.cause_of(columns) {
                ids.iter().for_each(|&id| report(id, cause));
            }
        }
        if changes.knows_rows {
            self.affected_by_rows(changes, report);
        } else if self.filtered_count > 0 {
            for (&id, (watch, filing)) in &self.watches {
                if *filing != Filing::Columns
                    && let Some(cause) = changes.cause_of(watch.columns)
                {
                    report(id, cause);
                }
            }
        }
    }

    fn affected_by_rows(&self, changes: &TableChanges, report: &mut dyn FnMut(u64, u64)) {
        let versions = changes.row_versions();
        // A lone row's few repeats cost less than a set would.
        let skips_repeats = versions.len() > 2;
        let mut reported = HashSet::default();
        let mut seen = HashSet::default();
        let has_ranges = self.ranged_count > 0;
        for version in versions {
            // Rows that no watch can tell apart are matched once, however many there are.
            let likeness = (
                version.changed,
                version.keys,
                has_ranges.then_some(version.rowid),
            );
            if skips_repeats && !seen.insert(likeness) {
                continue;
            }
            let by_key = version.keys.iter().flat_map(|&key| self.with_key(key));
            for id in by_key.chain(self.by_rowid.containing(version.rowid)) {
                if !reported.contains(&id) && version.matters_to(&self.watches[&id].0) {
                    report(id, version.cause);
                    if skips_repeats {
                        reported.insert(id);
                    }
                }
            }
            if reported.len() == self.filtered_count {
                break;
            }
        }
    }
}

/// Steps the count of `item`, and says whether it appeared or disappeared.
fn count<T: Ord + Copy>(counts: &mut BTreeMap<T, usize>, item: T, step: isize) -> bool {
    let count = counts.entry(item).or_default();
    let was_absent = *count == 0;
    *count = count.saturating_add_signed(step);
    if *count == 0 {
        counts.remove(&item);
        return true;
    }
    was_absent
}
