//! What a transaction has changed in one table.

use std::sync::Arc;

use super::columns::Columns;
use super::interest::{Interest, TableInterest, table_key};
use super::probe::ValueHash;
use super::rank::Rank;
use super::summary::Summary;
use crate::sqlite::{Operation, PreUpdate, Value};
use crate::tuning::{LONGEST_COPIED_VALUE, MAX_ROW_VERSIONS};
use crate::wire::parameters::write_value;

/// When a change was made, and by which statement.
#[derive(Clone, Copy, Default)]
pub(super) struct Occasion {
    /// How many changes came before it. A rollback drops all changes from some moment on.
    pub moment: u64,
    /// The trace id of its statement.
    pub cause: u64,
}

#[derive(Default)]
pub struct TableChanges {
    pub(super) schema: Vec<u8>,
    pub(super) name: Vec<u8>,
    pub key: Vec<u8>,
    /// What was captured. It is `None` if nothing was, and then everything counts as changed.
    pub interest: Option<Arc<TableInterest>>,
    /// The columns from which a version takes something.
    taken: Columns,
    pub(super) first: Occasion,
    changed: Columns,
    /// The changes that added to `changed`, each with its columns.
    widenings: Vec<(Columns, Occasion)>,
    versions: Vec<Version>,
    /// Each version has a hash for each keyed probe, a rank for each ranked one, and its copied values.
    keys: Vec<ValueHash>,
    ranks: Vec<Rank>,
    pub(super) values: Vec<u8>,
    /// It stands for the versions past the limit, the first of which came at that moment.
    summary: Option<(Summary, u64)>,
    /// The moment from which changed rows are in neither `versions` nor `summary`.
    rows_lost_at: Option<u64>,
    /// The moment from which their values are not in `values`.
    values_lost_at: Option<u64>,
}

/// What is stored of a [`RowVersion`], apart from what the lists beside it hold.
struct Version {
    changed: Columns,
    occasion: Occasion,
    values_start: usize,
}

/// A row as it was before a change, or as it is after.
pub struct RowVersion<'a> {
    pub changed: Columns,
    pub keys: &'a [ValueHash],
    pub ranks: &'a [Rank],
    pub cause: u64,
}

impl TableChanges {
    #[inline]
    pub(super) fn is(&self, schema: &[u8], name: &[u8]) -> bool {
        self.name == name && self.schema == schema
    }

    /// Makes an empty record stand for a table, whose first change is about to come.
    pub(super) fn open(
        &mut self,
        schema: &[u8],
        name: &[u8],
        interest: &Interest,
        first: Occasion,
    ) {
        if !self.is(schema, name) {
            schema.clone_into(&mut self.schema);
            name.clone_into(&mut self.name);
            self.key.clear();
            self.key.extend(table_key(schema, name));
        }
        self.first = first;
        self.interest = interest.tables.get(&self.key[..]).cloned();
        match &self.interest {
            Some(it) if it.has_probes() || !it.copied.is_empty() => self.taken = it.taken_columns(),
            Some(_) => self.rows_lost_at = Some(first.moment),
            None => self.touch(first),
        }
    }

    /// Counts every row as changed.
    pub(super) fn touch(&mut self, occasion: Occasion) {
        self.widen(Columns::ALL, occasion);
        self.rows_lost_at.get_or_insert(occasion.moment);
    }

    fn widen(&mut self, changed: Columns, occasion: Occasion) {
        if !self.changed.contains(changed) {
            self.widenings.push((changed, occasion));
            self.changed |= changed;
        }
    }

    /// Whether further changes can add nothing to what is known.
    #[inline]
    pub(super) fn is_saturated(&self) -> bool {
        !self.knows_rows() && self.changed == Columns::ALL
    }

    pub(super) fn record(&mut self, update: &PreUpdate<'_>, occasion: Occasion) {
        let operation = update.operation();
        let is_in_place = operation == Operation::Update && update.old_rowid == update.new_rowid;
        let changed = match &self.interest {
            Some(it) if is_in_place && self.knows_rows() => compare(update, it.columns),
            Some(it) if is_in_place => compare(update, it.columns - self.changed),
            _ => Columns::ALL,
        };
        self.widen(changed, occasion);
        if !self.knows_rows() || changed == Columns::NONE {
            return;
        }
        let has_old = operation != Operation::Insert;
        // The old version also stands for the new one, if all that they would hold is the same.
        let has_new =
            operation != Operation::Delete && (!is_in_place || changed.intersects(self.taken));
        let (old, new) = (|at| update.old_value(at), |at| update.new_value(at));
        let is_known = (!has_old || self.add(changed, occasion, update.old_rowid, old).is_some())
            && (!has_new || self.add(changed, occasion, update.new_rowid, new).is_some());
        if !is_known {
            self.rows_lost_at = Some(occasion.moment);
        }
    }

    /// Adds a version of a row. Returns `None` if it cannot be read, or has no place.
    fn add<'a>(
        &mut self,
        changed: Columns,
        occasion: Occasion,
        rowid: i64,
        read: impl Fn(usize) -> Option<Value<'a>>,
    ) -> Option<()> {
        let interest = self.interest.as_deref()?;
        let read = |column: Option<usize>| column.map_or(Some(Value::Integer(rowid)), &read);
        let (keys, ranks) = (self.keys.len(), self.ranks.len());
        for &probe in &interest.keyed {
            self.keys.push(probe.key(read(probe.column())?));
        }
        for &probe in &interest.ranked {
            self.ranks.push(Rank::of(probe, read(probe.column())?));
        }
        if self.versions.len() == MAX_ROW_VERSIONS {
            let start = || (Summary::new(interest), occasion.moment);
            let (summary, _) = interest
                .has_probes()
                .then(|| self.summary.get_or_insert_with(start))?;
            summary.add(changed, &self.keys[keys..], &self.ranks[ranks..]);
            self.keys.truncate(keys);
            self.ranks.truncate(ranks);
            return Some(());
        }
        self.versions.push(Version {
            changed,
            occasion,
            values_start: self.values.len(),
        });
        for &column in &interest.copied {
            match read(column).filter(|&it| is_short(it)) {
                Some(value) if self.values_lost_at.is_none() => {
                    write_value(&mut self.values, value)
                }
                _ => self.values_lost_at = self.values_lost_at.or(Some(occasion.moment)),
            }
        }
        Some(())
    }

    /// Forgets the changes from `moment` on. A summary that began earlier has to keep them.
    pub(super) fn undo_from(&mut self, moment: u64) {
        self.widenings
            .retain(|(_, occasion)| occasion.moment < moment);
        self.changed = self.widenings.iter().map(|it| it.0).collect();
        let is_earlier = |it: &Version| it.occasion.moment < moment;
        let kept = self.versions.partition_point(is_earlier);
        if let Some(first_undone) = self.versions.get(kept) {
            self.values.truncate(first_undone.values_start);
        }
        let (keys, ranks) = self.probe_counts();
        self.versions.truncate(kept);
        self.keys.truncate(kept * keys);
        self.ranks.truncate(kept * ranks);
        self.summary.take_if(|(_, began)| *began >= moment);
        self.rows_lost_at.take_if(|at| *at >= moment);
        self.values_lost_at.take_if(|at| *at >= moment);
    }

    fn probe_counts(&self) -> (usize, usize) {
        (self.interest.as_ref()).map_or((0, 0), |it| (it.keyed.len(), it.ranked.len()))
    }

    /// Whether its row versions and its summary hold every changed row between them.
    pub fn knows_rows(&self) -> bool {
        self.rows_lost_at.is_none()
    }

    /// Whether every changed row has its versions, and each of those its values.
    pub(super) fn knows_values(&self) -> bool {
        self.knows_rows() && self.summary.is_none() && self.values_lost_at.is_none()
    }

    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref().map(|(summary, _)| summary)
    }

    pub fn first_cause(&self) -> u64 {
        self.first.cause
    }

    /// The first statement that changed one of `columns`.
    pub fn cause_of(&self, columns: Columns) -> Option<u64> {
        let mut widenings = self.widenings.iter();
        widenings
            .find_map(|(changed, occasion)| changed.intersects(columns).then_some(occasion.cause))
    }

    pub fn row_versions(&self) -> impl ExactSizeIterator<Item = RowVersion<'_>> {
        let (keys, ranks) = self.probe_counts();
        let versions = self.versions.iter().enumerate();
        versions.map(move |(at, version)| RowVersion {
            changed: version.changed,
            keys: &self.keys[at * keys..][..keys],
            ranks: &self.ranks[at * ranks..][..ranks],
            cause: version.occasion.cause,
        })
    }
}

/// Those of `columns` that an update changes, in type or in any bit.
fn compare(update: &PreUpdate<'_>, columns: Columns) -> Columns {
    let differs = |&column: &usize| update.changes(column);
    (columns & Columns::SHARED) | columns.positions().filter(differs).collect()
}

fn is_short(value: Value<'_>) -> bool {
    !matches!(value, Value::Text(it) | Value::Blob(it) if it.len() > LONGEST_COPIED_VALUE)
}
