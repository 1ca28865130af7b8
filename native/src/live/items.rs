//! A result as the rows that are its own, between the runs that it shares with another.

use std::ops::Range;

use crate::sqlite::Result;
use crate::wire::rows::{Cell, Rows};
use crate::wire::segments::Segments;

/// One row, or a whole shared run.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    /// The number of its first row.
    pub row: u32,
    pub length: u32,
    /// How many runs come before it.
    pub gap: u32,
    /// Where a single row is.
    place: Option<(&'a Rows, usize)>,
}

impl<'a> Item<'a> {
    pub fn is_run(&self) -> bool {
        self.place.is_none()
    }

    pub fn cell(&self, column: usize) -> Option<Cell<'a>> {
        self.place.map(|(rows, at)| rows.cell(at, column))
    }

    /// A run has none.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'a>> + use<'a> {
        self.place.into_iter().flat_map(|(rows, at)| rows.row(at))
    }
}

/// `runs` are ranges of its segments, in order.
pub fn items<'a>(
    result: &'a Segments,
    runs: impl Iterator<Item = &'a Range<usize>>,
) -> Result<Vec<Item<'a>>> {
    let (mut items, mut row, mut next) = (Vec::new(), 0, 0);
    let end = result.0.len()..result.0.len();
    for (gap, run) in (0..).zip(runs.cloned().chain([end])) {
        for rows in &result.0[next..run.start] {
            items.try_reserve(rows.row_count() + 1)?;
            for at in 0..rows.row_count() {
                items.push(Item {
                    row,
                    length: 1,
                    gap,
                    place: Some((rows, at)),
                });
                row += 1;
            }
        }
        next = run.end;
        if !run.is_empty() {
            let length = result.0[run].iter().map(Rows::row_count).sum::<usize>() as u32;
            items.push(Item {
                row,
                length,
                gap,
                place: None,
            });
            row += length;
        }
    }
    Ok(items)
}
