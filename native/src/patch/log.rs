//! The rows that a commit has changed, as far as patches need to know them.

use std::sync::Arc;

use super::route::Route;
use crate::sqlite::{CommitNumber, Operation, PreUpdate, Value};
use crate::tuning::MAX_LOGGED_ROWS;
use crate::wire::parameters::{next_member, write_value};

/// Every change sets this bit. It also stands for the columns that have none.
pub const ANY_COLUMN: u64 = 1 << 63;

pub fn column_bit(column: usize) -> u64 {
    1 << column.min(63)
}

/// What to record, by table of the main file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Needs(Vec<TableNeeds>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct TableNeeds {
    name: String,
    /// Whether an update changes these.
    compared: u64,
    /// The values of these, beside the rowid.
    columns: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct Log {
    /// It holds the commits after the first of these, up to the second.
    pub commits: (CommitNumber, CommitNumber),
    needs: Option<Arc<Needs>>,
    /// One for each table of `needs`.
    tables: Vec<TableLog>,
}

#[derive(Clone, Default)]
struct TableLog {
    /// For each row, before and after a change: the bits of the changed columns, the rowid and the values.
    rows: Vec<u8>,
    count: usize,
    is_incomplete: bool,
}

impl Needs {
    pub(super) fn of(routes: &[Route]) -> Self {
        let mut needs = Self::default();
        for route in routes {
            needs.add(&route.table, route.relevant, route.columns.iter().flatten());
        }
        needs
    }

    pub fn union<'a>(all: impl Iterator<Item = &'a Self>) -> Self {
        let mut needs = Self::default();
        for table in all.flat_map(|it| &it.0) {
            needs.add(&table.name, table.compared, table.columns.iter());
        }
        needs
    }

    fn add<'a>(&mut self, name: &str, compared: u64, columns: impl Iterator<Item = &'a usize>) {
        let at = self.position(name.as_bytes()).unwrap_or_else(|| {
            self.0.push(TableNeeds {
                name: name.to_owned(),
                compared: 0,
                columns: Vec::new(),
            });
            self.0.len() - 1
        });
        let table = &mut self.0[at];
        table.compared |= compared;
        table.columns.extend(columns);
        table.columns.sort_unstable();
        table.columns.dedup();
    }

    #[inline]
    fn position(&self, name: &[u8]) -> Option<usize> {
        self.0.iter().position(|it| it.name.as_bytes() == name)
    }
}

impl Log {
    pub fn after(commit: CommitNumber) -> Self {
        Self {
            commits: (commit, commit),
            ..Self::default()
        }
    }

    /// Call while it is empty.
    pub fn set_needs(&mut self, needs: Option<Arc<Needs>>) {
        self.tables.resize(
            needs.as_ref().map_or(0, |it| it.0.len()),
            TableLog::default(),
        );
        self.needs = needs;
    }

    pub fn clear(&mut self) {
        for table in &mut self.tables {
            table.rows.clear();
            (table.count, table.is_incomplete) = (0, false);
        }
    }

    /// A change that is undone later stays: its rows are only read again for nothing.
    #[inline]
    pub fn record(&mut self, update: &PreUpdate<'_>) {
        if let Some(needs) = &self.needs
            && let Some(at) = needs.position(update.table())
            && !self.tables[at].is_incomplete
            && update.schema() == b"main"
        {
            let table = &mut self.tables[at];
            if table.record(update, &needs.0[at]).is_none() {
                (table.rows, table.count, table.is_incomplete) = (Vec::new(), 0, true);
            }
        }
    }

    /// How many rows it has of the tables in `needs`. `None` if it lacks anything of them.
    pub fn weight(&self, needs: &Needs) -> Option<usize> {
        let weight = |wanted: &TableNeeds| {
            let (known, table) = self.table(&wanted.name)?;
            let is_covered = wanted.compared & !known.compared == 0
                && wanted.columns.iter().all(|it| known.columns.contains(it));
            (is_covered && !table.is_incomplete).then_some(table.count)
        };
        needs.0.iter().map(weight).sum()
    }

    fn table(&self, name: &str) -> Option<(&TableNeeds, &TableLog)> {
        let needs = self.needs.as_ref()?;
        let at = needs.position(name.as_bytes())?;
        Some((&needs.0[at], &self.tables[at]))
    }

    pub fn bytes(&self) -> usize {
        self.tables.iter().map(|it| it.rows.len()).sum()
    }

    /// The values of `route`'s columns in each row that matters to it, encoded. It must have a weight.
    pub(super) fn values(&self, route: &Route) -> impl Iterator<Item = Vec<u8>> {
        let (needs, table) = self.table(&route.table).expect("it has a weight");
        let (columns, mut rest, mut row) = (&needs.columns, &table.rows[..], Vec::new());
        (0..table.count).filter_map(move |_| {
            let changed = next_member(&mut rest)?.integer()? as u64;
            row.clear();
            row.extend((0..=columns.len()).filter_map(|_| next_member(&mut rest)));
            (changed & route.relevant != 0 || changed == u64::MAX).then(|| {
                let mut values = Vec::new();
                for column in &route.columns {
                    let place =
                        column.map_or(0, |it| 1 + columns.partition_point(|&known| known < it));
                    write_value(&mut values, row[place]);
                }
                values
            })
        })
    }
}

impl TableLog {
    /// `None` if the row cannot be read, or there is no room for it.
    fn record(&mut self, update: &PreUpdate<'_>, needs: &TableNeeds) -> Option<()> {
        let operation = update.operation();
        let is_in_place = operation == Operation::Update && update.old_rowid == update.new_rowid;
        let differs = |&column: &usize| update.changes(column);
        let changed = match is_in_place {
            true => (0..63)
                .filter(|&column| needs.compared & column_bit(column) != 0)
                .filter(differs)
                .fold(ANY_COLUMN, |bits, column| bits | column_bit(column)),
            false => u64::MAX,
        };
        if is_in_place && changed & needs.compared == 0 {
            return Some(());
        }
        if operation == Operation::BlobWrite || self.count >= MAX_LOGGED_ROWS {
            return None;
        }
        if operation != Operation::Insert {
            self.push(
                changed,
                update.old_rowid,
                needs.columns.iter().map(|&at| update.old_value(at)),
            )?;
        }
        if operation != Operation::Delete && (!is_in_place || needs.columns.iter().any(differs)) {
            self.push(
                changed,
                update.new_rowid,
                needs.columns.iter().map(|&at| update.new_value(at)),
            )?;
        }
        Some(())
    }

    fn push<'a>(
        &mut self,
        changed: u64,
        rowid: i64,
        values: impl Iterator<Item = Option<Value<'a>>>,
    ) -> Option<()> {
        const LONGEST_KEY: usize = 1 << 10;
        self.count += 1;
        write_value(&mut self.rows, Value::Integer(changed as i64));
        write_value(&mut self.rows, Value::Integer(rowid));
        for value in values {
            match value? {
                Value::Text(bytes) | Value::Blob(bytes) if bytes.len() > LONGEST_KEY => {
                    return None;
                }
                value => write_value(&mut self.rows, value),
            }
        }
        Some(())
    }
}
