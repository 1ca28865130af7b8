//! What a transaction has changed, table by table.

use std::sync::Arc;

use super::interest::Interest;
use super::table::{Occasion, TableChanges};
use crate::sqlite::PreUpdate;

#[derive(Default)]
pub struct Changes {
    pub(super) interest: Arc<Interest>,
    /// They are in the order of their first changes. Those from `count` on are empty, and kept for their memory.
    tables: Vec<TableChanges>,
    count: usize,
    /// The place of the table that the last row was in.
    latest: usize,
    /// The occasion of the next change.
    pub(super) next: Occasion,
}

impl Changes {
    #[inline]
    pub(super) fn record(&mut self, update: &PreUpdate<'_>) {
        let (schema, name) = (update.schema(), update.table());
        let latest = self.tables().get(self.latest);
        if !latest.is_some_and(|table| table.is(schema, name)) {
            self.latest = self.find_or_add(schema, name);
        }
        let table = &mut self.tables[self.latest];
        if !table.is_saturated() {
            table.record(update, self.next);
        }
        self.next.moment += 1;
    }

    /// Counts every row of a table as changed, as after a change of its schema.
    pub fn touch(&mut self, schema: &str, table: &str) {
        let at = self.find_or_add(schema.as_bytes(), table.as_bytes());
        self.tables[at].touch(self.next);
        self.next.moment += 1;
    }

    /// Forgets the changes from `moment` on.
    pub(super) fn undo_from(&mut self, moment: u64) {
        let tables = &mut self.tables[..self.count];
        self.count = tables.partition_point(|it| it.first.moment < moment);
        tables.iter_mut().for_each(|it| it.undo_from(moment));
    }

    pub fn tables(&self) -> &[TableChanges] {
        &self.tables[..self.count]
    }

    /// How many rows have changed, including those that were undone.
    pub fn row_count(&self) -> u64 {
        self.next.moment
    }

    /// The trace id of the latest statement.
    pub fn latest_cause(&self) -> u64 {
        self.next.cause
    }

    /// The statement to name when no particular change is the reason for a re-run.
    pub fn general_cause(&self) -> u64 {
        (self.tables().first()).map_or(self.next.cause, TableChanges::first_cause)
    }

    #[inline(never)]
    fn find_or_add(&mut self, schema: &[u8], name: &[u8]) -> usize {
        if let Some(at) = self.tables().iter().position(|it| it.is(schema, name)) {
            return at;
        }
        if self.count == self.tables.len() {
            self.tables.push(TableChanges::default());
        }
        self.tables[self.count].open(schema, name, &self.interest, self.next);
        self.count += 1;
        self.count - 1
    }
}
