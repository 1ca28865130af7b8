//! Cuts a result into the *items* that a diff compares. A run of segments that it shares with the
//! other result is one item, so a diff need not look at those rows. Each other row is an item too.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use crate::sqlite::Result;
use crate::wire::rows::{Cell, Rows};
use crate::wire::segments::Segments;

/// One row, or a whole shared run. Rows are equal if their cells are, wherever they stand.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    /// The position of the item's first row in the result.
    pub row: u32,
    pub length: u32,
    /// How many shared runs come before the item.
    pub gap: u32,
    /// The segment that holds a single row, and the row's position there.
    place: Option<(&'a Rows, usize)>,
}

impl<'a> Item<'a> {
    pub fn is_run(&self) -> bool {
        self.place.is_none()
    }

    pub fn cell(&self, column: usize) -> Option<Cell<'a>> {
        self.place.map(|(rows, at)| rows.cell(at, column))
    }

    /// The cells of a single row. A shared run gives none.
    fn cells(&self) -> impl Iterator<Item = Cell<'a>> + use<'a> {
        self.place.into_iter().flat_map(|(rows, at)| rows.row(at))
    }
}

impl PartialEq for Item<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cells().eq(other.cells())
    }
}

impl Eq for Item<'_> {}

impl Hash for Item<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.cells().for_each(|cell| cell.hash(state));
    }
}

/// `runs` are the ranges of `result`'s segments that are shared, in order.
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
