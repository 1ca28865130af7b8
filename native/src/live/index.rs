//! Finds the live queries whose regions a commit touches, without looking at each of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::ranges::Ranges;
use super::region::{Criterion, Region, TableRegion, Values};
use crate::changes::{
    Changes, Columns, Interest, Probe, TableChanges, TableInterest, TableKey, ValueHash,
};

/// A criterion whose values already lead to this many queries tells few of them apart.
const CROWDED: usize = 32;

/// The regions of all live queries.
#[derive(Default)]
pub struct Index {
    tables: HashMap<TableKey, TableRegions>,
    tables_by_query: HashMap<u64, SmallVec<[TableKey; 1]>>,
    /// Every commit affects these queries.
    unbounded: HashSet<u64>,
    /// This is `None` once it is out of date.
    interest: Option<Arc<Interest>>,
}

/// The regions on one table. Each clause is filed under one of its criteria, and
/// its region is checked in full when found.
#[derive(Default)]
struct TableRegions {
    regions: HashMap<u64, TableRegion>,
    by_key: BTreeSet<(ValueHash, u64)>,
    by_rank: Ranges,
    by_columns: HashMap<Columns, HashSet<u64>>,
    /// How many regions read each set of columns, and how many criteria use each probe.
    column_uses: BTreeMap<Columns, usize>,
    keyed_uses: BTreeMap<Probe, usize>,
    ranked_uses: BTreeMap<Probe, usize>,
    /// So many of the regions have clauses.
    filtered_count: usize,
    interest: Option<Arc<TableInterest>>,
}

impl Index {
    /// Sets the region of a query.
    pub fn insert(&mut self, id: u64, region: Region) {
        self.remove(id);
        let Some(tables) = region.0 else {
            self.unbounded.insert(id);
            return;
        };
        let names = tables.iter().map(|(name, _)| name.clone()).collect();
        self.tables_by_query.insert(id, names);
        for (name, region) in tables {
            let table = self.tables.entry(name).or_default();
            table.insert(id, region);
            if table.interest.is_none() {
                self.interest = None;
            }
        }
    }

    /// Has a query also hear of changes to the columns that a patch of it goes by. A count reads
    /// none of an index's columns, but has to know when a row moves to another range of it.
    /// Returns whether it did not hear of them all before.
    pub fn widen(&mut self, id: u64, needs: &Interest) -> bool {
        let mut has_grown = false;
        for (name, wanted) in &needs.tables {
            let copied: Columns = wanted.copied.iter().flatten().copied().collect();
            if let Some(table) = self.tables.get_mut(name)
                && let Some(region) = table.regions.get(&id).and_then(|it| it.widened(copied))
            {
                table.remove(id);
                table.insert(id, region);
                (self.interest, has_grown) = (None, true);
            }
        }
        has_grown
    }

    pub fn remove(&mut self, id: u64) {
        self.unbounded.remove(&id);
        for name in self.tables_by_query.remove(&id).unwrap_or_default() {
            let Some(table) = self.tables.get_mut(&name) else {
                continue;
            };
            table.remove(id);
            if table.interest.is_none() {
                self.interest = None;
            }
            if table.regions.is_empty() {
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
    pub fn affected(&self, changes: &Changes, mut report: impl FnMut(u64, u64)) {
        for &id in &self.unbounded {
            report(id, changes.general_cause());
        }
        for table in changes.tables() {
            if let Some(index) = self.tables.get(&table.key[..]) {
                index.affected(table, &mut report);
            }
        }
    }
}

impl TableRegions {
    fn insert(&mut self, id: u64, mut region: TableRegion) {
        for clause in &mut region.clauses {
            clause.swap(0, self.least_crowded(clause));
            let Criterion { probe, values } = &clause[0];
            match values {
                Values::Keys(keys) => self.by_key.extend(keys.iter().map(|&key| (key, id))),
                Values::Spans(spans) => {
                    (spans.iter()).for_each(|&it| self.by_rank.insert(*probe, it, id))
                }
            }
        }
        if region.wide_columns != Columns::NONE {
            let ids = self.by_columns.entry(region.wide_columns).or_default();
            ids.insert(id);
        }
        self.count_uses(&region, 1);
        self.regions.insert(id, region);
    }

    fn remove(&mut self, id: u64) {
        let Some(region) = self.regions.remove(&id) else {
            return;
        };
        for clause in &region.clauses {
            let Criterion { probe, values } = &clause[0];
            match values {
                Values::Keys(keys) => {
                    for &key in keys {
                        self.by_key.remove(&(key, id));
                    }
                }
                Values::Spans(spans) => {
                    (spans.iter()).for_each(|&it| self.by_rank.remove(*probe, it, id));
                }
            }
        }
        if let Some(ids) = self.by_columns.get_mut(&region.wide_columns) {
            ids.remove(&id);
            if ids.is_empty() {
                self.by_columns.remove(&region.wide_columns);
            }
        }
        self.count_uses(&region, -1);
    }

    /// Which criterion to file a clause under. In `done = 0 AND owner = ?`, it is
    /// the owner that keeps a look-up short.
    fn least_crowded(&self, criteria: &[Criterion]) -> usize {
        if criteria.len() == 1 {
            return 0;
        }
        let crowd = |criterion: &Criterion| match &criterion.values {
            Values::Keys(keys) => {
                let found = keys.iter().take(CROWDED).flat_map(|&it| self.with_key(it));
                let crowd = found.take(CROWDED).count();
                (crowd == CROWDED, crowd)
            }
            // A span may cover far more than its ends show, so it only replaces a crowded key.
            Values::Spans(spans) => {
                let ends = spans.iter().flat_map(|span| [span.low, span.high]);
                let found = ends.flat_map(|end| self.by_rank.containing(criterion.probe, end));
                (true, found.take(CROWDED).count())
            }
        };
        let least = (0..criteria.len()).min_by_key(|&at| crowd(&criteria[at]));
        least.unwrap_or(0)
    }

    /// Drops the interest if a kind of use has begun or ended.
    fn count_uses(&mut self, region: &TableRegion, step: isize) {
        if !region.clauses.is_empty() {
            self.filtered_count = self.filtered_count.saturating_add_signed(step);
        }
        let mut is_outdated = count(&mut self.column_uses, region.all_columns(), step);
        for criterion in region.criteria() {
            let uses = match criterion.values {
                Values::Keys(_) => &mut self.keyed_uses,
                Values::Spans(_) => &mut self.ranked_uses,
            };
            is_outdated |= count(uses, criterion.probe, step);
        }
        if is_outdated {
            self.interest = None;
        }
    }

    fn interest(&mut self) -> Arc<TableInterest> {
        let interest = self.interest.get_or_insert_with(|| {
            Arc::new(TableInterest {
                columns: self.column_uses.keys().copied().collect(),
                keyed: self.keyed_uses.keys().copied().collect(),
                ranked: self.ranked_uses.keys().copied().collect(),
                copied: Vec::new(),
            })
        });
        interest.clone()
    }

    fn with_key(&self, key: ValueHash) -> impl Iterator<Item = u64> {
        let entries = self.by_key.range((key, 0)..=(key, u64::MAX));
        entries.map(|&(_, id)| id)
    }

    fn affected(&self, changes: &TableChanges, report: &mut dyn FnMut(u64, u64)) {
        // A region that is newer than the transaction may ask about what was not captured.
        if let Some(captured) = &changes.interest
            && !self.interest.as_ref().is_some_and(|it| captured.covers(it))
        {
            for (&id, region) in &self.regions {
                if !region.is_covered_by(captured) {
                    report(id, changes.first_cause());
                }
            }
        }
        for (&columns, ids) in &self.by_columns {
            if let Some(cause) = changes.cause_of(columns) {
                ids.iter().for_each(|&id| report(id, cause));
            }
        }
        let captured = changes.interest.as_deref().filter(|_| changes.knows_rows());
        if let Some(captured) = captured {
            self.affected_by_rows(changes, captured, report);
        }
        let summary = changes.summary().zip(captured);
        if self.filtered_count == 0 || captured.is_some() && summary.is_none() {
            return;
        }
        for (&id, region) in &self.regions {
            if let Some(cause) = changes.cause_of(region.columns)
                && summary.is_none_or(|(summary, captured)| region.meets_summary(summary, captured))
            {
                report(id, cause);
            }
        }
    }

    fn affected_by_rows(
        &self,
        changes: &TableChanges,
        captured: &TableInterest,
        report: &mut dyn FnMut(u64, u64),
    ) {
        let versions = changes.row_versions();
        // A lone row's few repeats cost less than a set would.
        let skips_repeats = versions.len() > 2;
        let mut reported = HashSet::default();
        let mut seen = HashSet::default();
        for version in versions {
            // Rows that no region can tell apart are matched once, however many there are.
            let likeness = (version.changed, version.keys, version.ranks);
            if skips_repeats && !seen.insert(likeness) {
                continue;
            }
            let by_key = version.keys.iter().flat_map(|&key| self.with_key(key));
            let ranks = captured.ranked.iter().zip(version.ranks);
            let by_rank = ranks.flat_map(|(&probe, &rank)| self.by_rank.containing(probe, rank));
            for id in by_key.chain(by_rank) {
                if !reported.contains(&id) && self.regions[&id].has_version(&version, captured) {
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
