use std::sync::Arc;

use super::columns::Columns;
use super::interest::{Interest, TableInterest, table_key};
use super::key::{Probe, ValueHash};
use super::watch::TableWatch;
use crate::sqlite::{Operation, PreUpdate, Value};

/// A table with more row versions than this is tracked by column only.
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
    /// Whether `versions` holds every changed row.
    pub knows_rows: bool,
    versions: Vec<Version>,
    /// For each version, one key per probe of `interest`.
    keys: Vec<ValueHash>,
}

#[derive(Clone, Copy)]
struct Version {
    changed: Columns,
    rowid: i64,
    cause: u64,
}

/// A row as it was before a change, or as it is after.
pub(super) struct RowVersion<'a> {
    pub changed: Columns,
    probes: &'a [Probe],
    pub keys: &'a [ValueHash],
    pub rowid: i64,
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
        self.count = self.count.min(mark);
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn clear(&mut self) {
        self.count = 0;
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
        self.knows_rows = self.interest.as_ref().is_some_and(|at| at.wants_rows);
        self.changed = Columns::NONE;
        self.first_cause = cause;
        self.causes.clear();
        self.versions.clear();
        self.keys.clear();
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
            let version = |rowid| Version {
                changed,
                rowid,
                cause,
            };
            let keeps_keys = keeps_rowid && !changed.intersects(self.probed_columns());
            self.knows_rows = operation != Operation::BlobWrite
                && (operation == Operation::Insert
                    || self.capture(version(update.old_rowid), |at| update.old_value(at)))
                && (operation == Operation::Delete
                    || keeps_keys
                    || self.capture(version(update.new_rowid), |at| update.new_value(at)));
        }
    }

    fn probed_columns(&self) -> Columns {
        let columns = probes(&self.interest)
            .iter()
            .filter_map(|probe| match probe {
                Probe::Column(column, _) => Some(*column),
                Probe::Rowid => None,
            });
        columns.collect()
    }

    /// False if the version could not be kept.
    fn capture<'a>(&mut self, version: Version, read: impl Fn(usize) -> Option<Value<'a>>) -> bool {
        if self.versions.len() == MAX_ROW_VERSIONS {
            return false;
        }
        for &probe in probes(&self.interest) {
            let value = match probe {
                Probe::Rowid => Some(Value::Integer(version.rowid)),
                Probe::Column(column, _) => read(column),
            };
            let Some(value) = value else { return false };
            self.keys.push(probe.key(value));
        }
        self.versions.push(version);
        true
    }

    /// The first statement that changed one of `columns`.
    pub fn cause_of(&self, columns: Columns) -> Option<u64> {
        let mut causes = self.causes.iter();
        causes.find_map(|&(changed, cause)| changed.intersects(columns).then_some(cause))
    }

    pub fn row_versions(&self) -> impl ExactSizeIterator<Item = RowVersion<'_>> {
        let probes = probes(&self.interest);
        let versions = self.versions.iter().enumerate();
        versions.map(move |(at, version)| RowVersion {
            changed: version.changed,
            probes,
            keys: &self.keys[at * probes.len()..][..probes.len()],
            rowid: version.rowid,
            cause: version.cause,
        })
    }
}

impl RowVersion<'_> {
    pub fn matters_to(&self, watch: &TableWatch) -> bool {
        self.changed.intersects(watch.columns)
            && watch.rowids.contains(&self.rowid)
            && watch.terms.iter().all(|term| {
                let captured = self.probes.iter().position(|&probe| probe == term.probe);
                captured.is_none_or(|at| term.keys.binary_search(&self.keys[at]).is_ok())
            })
    }
}

fn probes(interest: &Option<Arc<TableInterest>>) -> &[Probe] {
    interest.as_ref().map_or(&[], |interest| &interest.probes)
}

/// Those of `columns` that an update changes, in type or in any bit.
fn compare(update: &PreUpdate<'_>, columns: Columns) -> Columns {
    let differs = |&column: &usize| match (update.old_value(column), update.new_value(column)) {
        (Some(Value::Real(old)), Some(Value::Real(new))) => old.to_bits() != new.to_bits(),
        (Some(old), Some(new)) => old != new,
        _ => true,
    };
    (columns & Columns::SHARED) | columns.iter().filter(differs).collect()
}
