use std::sync::Arc;

use super::columns::Columns;
use super::interest::{Interest, TableInterest, table_key};
use super::key::{Probe, ValueHash};
use super::rank::{Rank, Span};
use super::region::{TableRegion, Values};
use super::summary::Summary;
use crate::sqlite::{Operation, PreUpdate, Value};

/// A table's further row versions are only summed up.
pub(super) const MAX_ROW_VERSIONS: usize = 4096;

/// What one transaction has changed.
#[derive(Default)]
pub struct ChangeSet {
    interest: Arc<Interest>,
    /// In the order first touched. Those from `count` on are kept for their memory.
    tables: Vec<TableChanges>,
    count: usize,
    /// The table that the last row was in.
    latest: usize,
    cause: u64,
}

#[derive(Default)]
pub(super) struct TableChanges {
    pub schema: Vec<u8>,
    pub name: Vec<u8>,
    pub key: Vec<u8>,
    /// What was captured; `None` if nothing was, and so everything counts as changed.
    pub interest: Option<Arc<TableInterest>>,
    changed: Columns,
    /// The statements that added to `changed`, each with what it added.
    causes: Vec<(Columns, u64)>,
    pub first_cause: u64,
    /// Whether `versions` and `summary` hold every changed row between them.
    pub knows_rows: bool,
    versions: Vec<Version>,
    /// For each version, one per keyed probe of `interest`, and one per ranked probe.
    keys: Vec<ValueHash>,
    ranks: Vec<Rank>,
    pub summary: Option<Summary>,
}

#[derive(Clone, Copy)]
struct Version {
    changed: Columns,
    cause: u64,
}

/// A row as it was before a change, or as it is after.
pub(super) struct RowVersion<'a> {
    pub changed: Columns,
    pub keys: &'a [ValueHash],
    pub ranks: &'a [Rank],
    pub cause: u64,
}

impl ChangeSet {
    /// Applies to the tables that are first touched from now on.
    pub fn set_interest(&mut self, interest: Arc<Interest>) {
        self.interest = interest;
    }

    /// Names the statement that makes the next changes.
    pub fn set_cause(&mut self, cause: u64) {
        self.cause = cause;
    }

    #[inline]
    pub fn record(&mut self, update: &PreUpdate<'_>) {
        let cause = self.cause;
        let table = self.table(update.schema(), update.table());
        if table.knows_rows || table.changed != Columns::ALL {
            table.record(update, cause);
        }
    }

    /// Counts every row of a table as changed.
    pub fn touch(&mut self, schema: &str, table: &str) {
        let cause = self.cause;
        let table = self.table(schema.as_bytes(), table.as_bytes());
        table.widen(Columns::ALL, cause);
        table.knows_rows = false;
    }

    pub fn mark(&self) -> usize {
        self.count
    }

    /// Drops the tables first touched after `mark`. Undone changes to other tables still count.
    pub fn forget_tables_since(&mut self, mark: usize) {
        for table in self.tables[..self.count].iter_mut().skip(mark) {
            table.summary = None;
        }
        self.count = self.count.min(mark);
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn clear(&mut self) {
        self.forget_tables_since(0);
    }

    pub(super) fn tables(&self) -> &[TableChanges] {
        &self.tables[..self.count]
    }

    /// The statement to name when no particular change is the reason.
    pub(super) fn general_cause(&self) -> u64 {
        let first = self.tables().first();
        first.map_or(self.cause, |table| table.first_cause)
    }

    #[inline]
    fn table(&mut self, schema: &[u8], name: &[u8]) -> &mut TableChanges {
        let latest = self.tables().get(self.latest);
        if !latest.is_some_and(|table| table.is(schema, name)) {
            self.latest = self.find_or_add(schema, name);
        }
        &mut self.tables[self.latest]
    }

    fn find_or_add(&mut self, schema: &[u8], name: &[u8]) -> usize {
        if let Some(at) = self.tables().iter().position(|at| at.is(schema, name)) {
            return at;
        }
        if self.count == self.tables.len() {
            self.tables.push(TableChanges::default());
        }
        self.tables[self.count].reset(schema, name, &self.interest, self.cause);
        self.count += 1;
        self.count - 1
    }
}

impl TableChanges {
    #[inline]
    fn is(&self, schema: &[u8], name: &[u8]) -> bool {
        self.name == name && self.schema == schema
    }

    fn reset(&mut self, schema: &[u8], name: &[u8], interest: &Interest, cause: u64) {
        schema.clone_into(&mut self.schema);
        name.clone_into(&mut self.name);
        self.key.clear();
        self.key.extend(table_key(schema, name));
        self.interest = interest.tables.get(&self.key[..]).cloned();
        self.knows_rows = self.interest.as_ref().is_some_and(|at| at.wants_rows());
        self.changed = Columns::NONE;
        self.first_cause = cause;
        self.causes.clear();
        self.versions.clear();
        self.keys.clear();
        self.ranks.clear();
        if self.interest.is_none() {
            self.widen(Columns::ALL, cause);
        }
    }

    fn widen(&mut self, changed: Columns, cause: u64) {
        if !self.changed.contains(changed) {
            self.causes.push((changed, cause));
            self.changed |= changed;
        }
    }

    fn record(&mut self, update: &PreUpdate<'_>, cause: u64) {
        let operation = update.operation();
        let keeps_rowid = operation == Operation::Update && update.old_rowid == update.new_rowid;
        let changed = match &self.interest {
            Some(interest) if keeps_rowid && self.knows_rows => compare(update, interest.columns),
            Some(interest) if keeps_rowid => {
                compare(update, interest.columns.without(self.changed))
            }
            _ => Columns::ALL,
        };
        self.widen(changed, cause);
        if self.knows_rows && changed != Columns::NONE {
            let version = Version { changed, cause };
            let probed = |at: &Arc<TableInterest>| changed.intersects(at.probed_columns());
            let keeps_keys = keeps_rowid && !self.interest.as_ref().is_some_and(probed);
            self.knows_rows = operation != Operation::BlobWrite
                && (operation == Operation::Insert
                    || self
                        .capture(version, update.old_rowid, |at| update.old_value(at))
                        .is_some())
                && (operation == Operation::Delete
                    || keeps_keys
                    || self
                        .capture(version, update.new_rowid, |at| update.new_value(at))
                        .is_some());
        }
    }

    /// `None` if the version could not be read.
    fn capture<'a>(
        &mut self,
        version: Version,
        rowid: i64,
        read: impl Fn(usize) -> Option<Value<'a>>,
    ) -> Option<()> {
        let interest = self.interest.as_deref()?;
        let read = |probe: Probe| probe.column().map_or(Some(Value::Integer(rowid)), &read);
        let (keys, ranks) = (self.keys.len(), self.ranks.len());
        for &probe in &interest.keyed {
            self.keys.push(probe.key(read(probe)?));
        }
        for &probe in &interest.ranked {
            self.ranks.push(Rank::of(probe, read(probe)?));
        }
        if self.versions.len() < MAX_ROW_VERSIONS {
            self.versions.push(version);
        } else {
            let summary = self.summary.get_or_insert_with(|| Summary::new(interest));
            summary.add(version.changed, &self.keys[keys..], &self.ranks[ranks..]);
            self.keys.truncate(keys);
            self.ranks.truncate(ranks);
        }
        Some(())
    }

    /// The first statement that changed one of `columns`.
    pub fn cause_of(&self, columns: Columns) -> Option<u64> {
        let mut causes = self.causes.iter();
        causes.find_map(|&(changed, cause)| changed.intersects(columns).then_some(cause))
    }

    pub fn row_versions(&self) -> impl ExactSizeIterator<Item = RowVersion<'_>> {
        let interest = self.interest.as_deref();
        let (keys, ranks) = interest.map_or((0, 0), |at| (at.keyed.len(), at.ranked.len()));
        let versions = self.versions.iter().enumerate();
        versions.map(move |(at, version)| RowVersion {
            changed: version.changed,
            keys: &self.keys[at * keys..][..keys],
            ranks: &self.ranks[at * ranks..][..ranks],
            cause: version.cause,
        })
    }
}

impl RowVersion<'_> {
    pub fn matters_to(&self, watch: &TableRegion, interest: &TableInterest) -> bool {
        watch.matches(self.changed, interest, |values, at| match values {
            Values::Keys(keys) => keys.binary_search(&self.keys[at]).is_ok(),
            Values::Spans(_) => values.meets(Span::at(self.ranks[at])),
        })
    }
}

/// Those of `columns` that an update changes, in type or in any bit.
fn compare(update: &PreUpdate<'_>, columns: Columns) -> Columns {
    let differs = |&column: &usize| update.changes(column);
    (columns & Columns::SHARED) | columns.iter().filter(differs).collect()
}
