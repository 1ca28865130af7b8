//! The edits that turn one result into the next.

use foldhash::{HashMap, HashMapExt};

use crate::sqlite::{Error, Result};
use crate::wire::reply::Change;
use crate::wire::rows::{Cell, Rows};

/// Matches rows by the column `key`, and gives removals, then inserts and the
/// fewest moves, then updates.
pub fn diff(previous: Option<&Rows>, current: &Rows, key: &str) -> Result<Vec<Change>> {
    let rows_by_key = index_by_key(current, key)?;
    // For each current row, the previous row that it was.
    let mut origins = vec![None; current.row_count()];
    let mut is_kept = Vec::new();
    if let Some(previous) = previous {
        let column = key_column(previous, key)?;
        for previous_row in 0..previous.row_count() {
            let row = rows_by_key.get(&previous.cell(previous_row, column));
            let row = row.filter(|&&row| origins[row].is_none());
            is_kept.push(row.is_some());
            if let Some(&row) = row {
                origins[row] = Some(previous_row);
            }
        }
    }
    let removed = (0..is_kept.len() as u32).rev();
    let mut changes: Vec<Change> = removed
        .filter(|&row| !is_kept[row as usize])
        .map(|index| Change::Removed {
            index,
            previous_row: index,
        })
        .collect();
    add_inserts_and_moves(&origins, &is_kept, &mut changes);
    if let Some(previous) = previous {
        add_updates(previous, current, &origins, &mut changes);
    }
    Ok(changes)
}

/// Of columns that share a name, the first counts.
fn key_column(rows: &Rows, key: &str) -> Result<usize> {
    let columns = rows.columns();
    columns
        .iter()
        .rposition(|name| *name == key)
        .ok_or_else(|| {
            Error::argument(format!(
                "The result has no column \"{key}\" to use as the key. Its columns are: {}.",
                columns.join(", ")
            ))
        })
}

fn index_by_key<'a>(rows: &'a Rows, key: &str) -> Result<HashMap<Cell<'a>, usize>> {
    let column = key_column(rows, key)?;
    let mut index = HashMap::new();
    index.try_reserve(rows.row_count())?;
    for row in 0..rows.row_count() {
        let cell = rows.cell(row, column);
        if cell == Cell::Null {
            return Err(Error::argument(format!(
                "The key column \"{key}\" is null in row {row}. Every row needs a key."
            )));
        }
        if let Some(first) = index.insert(cell, row) {
            return Err(Error::argument(format!(
                "The key column \"{key}\" has a repeated value, in rows {first} and {row}. \
                 Keys must be unique."
            )));
        }
    }
    Ok(index)
}

/// Puts each row that cannot stay where it is right after its predecessor.
fn add_inserts_and_moves(origins: &[Option<usize>], is_kept: &[bool], changes: &mut Vec<Change>) {
    let stays = longest_increasing_run(origins);
    // Slot 0 is the list's front. Slot `n + 1` is previous row `n` and the rows put after it.
    let mut slots = PrefixSums::new(is_kept.len() + 1);
    for (previous_row, &is_kept) in is_kept.iter().enumerate() {
        slots.add(previous_row + 1, is_kept.into());
    }
    let mut anchor = 0;
    for (row, &origin) in origins.iter().enumerate() {
        if let Some(origin) = origin.filter(|_| stays[row]) {
            anchor = origin + 1;
            continue;
        }
        let from = origin.map(|origin| {
            slots.add(origin + 1, -1);
            slots.sum_through(origin)
        });
        let (to, row) = (slots.sum_through(anchor), row as u32);
        slots.add(anchor, 1);
        changes.push(match from {
            Some(from) => Change::Moved { from, to, row },
            None => Change::Inserted { index: to, row },
        });
    }
}

fn add_updates(old: &Rows, new: &Rows, origins: &[Option<usize>], changes: &mut Vec<Change>) {
    let is_reshaped = old.columns() != new.columns();
    let columns = 0..new.column_count();
    for (row, origin) in origins.iter().enumerate() {
        let Some(origin) = *origin else { continue };
        let differs = |column| old.cell(origin, column) != new.cell(row, column);
        if is_reshaped || columns.clone().any(differs) {
            let row = row as u32;
            changes.push(Change::Updated { index: row, row });
        }
    }
}

/// Marks a longest subsequence of rows whose origins increase.
fn longest_increasing_run(origins: &[Option<usize>]) -> Vec<bool> {
    // For each length, the row with the least origin that ends such a subsequence.
    let mut ends = Vec::<usize>::new();
    let mut predecessors = vec![None; origins.len()];
    for row in (0..origins.len()).filter(|&row| origins[row].is_some()) {
        let length = ends.partition_point(|&end| origins[end] < origins[row]);
        predecessors[row] = length.checked_sub(1).map(|shorter| ends[shorter]);
        match ends.get_mut(length) {
            Some(end) => *end = row,
            None => ends.push(row),
        }
    }
    let mut is_marked = vec![false; origins.len()];
    for row in std::iter::successors(ends.last().copied(), |&row| predecessors[row]) {
        is_marked[row] = true;
    }
    is_marked
}

/// A Fenwick tree.
struct PrefixSums(Vec<i32>);

impl PrefixSums {
    fn new(length: usize) -> Self {
        Self(vec![0; length])
    }

    fn add(&mut self, mut at: usize, amount: i32) {
        while let Some(sum) = self.0.get_mut(at) {
            *sum += amount;
            at |= at + 1;
        }
    }

    fn sum_through(&self, at: usize) -> u32 {
        let nodes = std::iter::successors(Some(at), |&at| (at & (at + 1)).checked_sub(1));
        nodes.map(|at| self.0[at]).sum::<i32>() as u32
    }
}
