//! Reads the rows beyond some sort values, on one snapshot.

use std::ops;
use std::sync::Arc;

use super::ranges::{Direction, ranges_beyond};
use super::statements::{PagerStatements, each_row};
use crate::patch::Reading;
use crate::sqlite::{Result, Row, Value};
use crate::wire::buffer::Buffer;
use crate::wire::encoder::RowsEncoder;
use crate::wire::paging::SortValues;
use crate::wire::parameters::write_value;
use crate::wire::rows::Rows;

/// Some rows in the order of the result, with their sort values. There is one at least.
pub struct Page {
    pub rows: Rows,
    /// The sort values of all rows, and where those of each lie.
    values: Vec<u8>,
    places: Vec<ops::Range<usize>>,
}

/// What a read has found.
#[derive(Default)]
pub struct Found {
    /// The nearest comes first.
    pub pages: Vec<Page>,
    /// The sort values of the row that it stopped before, if there is one.
    pub next: SortValues,
}

pub struct Seeker<'a, 'b> {
    pub reading: &'a mut Reading<'b>,
    pub statements: &'a mut PagerStatements,
    pub writer: &'a mut PageWriter,
    pub page_size: usize,
}

impl Page {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn sort_values(&self, row: usize) -> SortValues {
        SortValues(self.values[self.places[row].clone()].to_vec())
    }

    pub fn slice(&self, rows: ops::Range<usize>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            rows: self.rows.slice(rows.clone())?,
            values: self.values.clone(),
            places: self.places[rows].to_vec(),
        }))
    }
}

impl Seeker<'_, '_> {
    /// The sort values of the nearest row beyond `from`, if there is one.
    pub fn neighbour(&mut self, from: &SortValues, direction: Direction) -> Result<SortValues> {
        Ok(self.read(from, direction, 0, &SortValues::default())?.next)
    }

    /// Reads up to `limit` rows beyond `from`, or from the very end if that is empty. It also
    /// stops before the row that has the sort values `stop`.
    pub fn read(
        &mut self,
        from: &SortValues,
        direction: Direction,
        limit: usize,
        stop: &SortValues,
    ) -> Result<Found> {
        let mut values = self.statements.values(from, Value::Null);
        let given = &values[..from.values().count().min(values.len())];
        let ranges = ranges_beyond(&self.statements.order.terms, given, direction);
        let together = if self.statements.reads_all_rows {
            ranges.len().max(1)
        } else {
            1
        };
        let whole = from.is_empty().then_some(&[][..]);
        let (mut found, page, mut left) = (Found::default(), &mut *self.writer, limit);
        page.values.clear();
        page.places.clear();
        for ranges in ranges.chunks(together).chain(whole) {
            let own = self.statements.seek(direction, ranges, &values);
            let (order, header) = (&self.statements.order, &self.statements.header);
            values[order.terms.len() + 1] = Value::Integer(left as i64 + 1);
            each_row(self.reading, &own, &values, |row| {
                let start = page.values.len();
                for term in &order.terms {
                    write_value(&mut page.values, row.get(term.column));
                }
                if left == 0 || page.values[start..] == stop.0 {
                    found.next = SortValues(page.values.split_off(start));
                    return Ok(false);
                }
                page.push(header, row, order.names.len(), start)?;
                left -= 1;
                if page.places.len() == self.page_size {
                    found.pages.push(page.finish(header, direction)?);
                }
                Ok(true)
            })?;
            if !found.next.is_empty() {
                break;
            }
        }
        if !page.places.is_empty() {
            found
                .pages
                .push(page.finish(&self.statements.header, direction)?);
        }
        Ok(found)
    }

    /// A result with the app's columns, and no rows.
    pub fn no_rows(&mut self) -> Result<Rows> {
        let page = &mut *self.writer;
        page.encoder
            .begin(&mut page.bytes, &self.statements.header)?;
        page.take_rows()
    }
}

/// Builds pages. It lasts from run to run, so that its buffers need not grow each time.
#[derive(Default)]
pub struct PageWriter {
    encoder: RowsEncoder,
    bytes: Vec<u8>,
    values: Vec<u8>,
    places: Vec<ops::Range<usize>>,
}

impl PageWriter {
    /// Adds the first `width` columns of `row`, whose sort values have been written from `start`.
    fn push(&mut self, header: &[u8], row: &Row<'_>, width: usize, start: usize) -> Result<()> {
        if self.places.is_empty() {
            self.encoder.begin(&mut self.bytes, header)?;
        }
        self.places.push(start..self.values.len());
        self.encoder
            .push_values(&mut self.bytes, row.values().take(width))
    }

    /// Ends a page whose rows were pushed in `direction`, and starts the next.
    fn finish(&mut self, header: &[u8], direction: Direction) -> Result<Page> {
        let (mut rows, mut places) = (self.take_rows()?, self.places.split_off(0));
        if direction == Direction::Backward {
            self.encoder.begin(&mut self.bytes, header)?;
            for row in (0..places.len()).rev() {
                self.encoder.copy(&mut self.bytes, &rows, row..row + 1)?;
            }
            rows = self.take_rows()?;
            places.reverse();
        }
        let values = self.values.split_off(0);
        Ok(Page {
            rows,
            values,
            places,
        })
    }

    fn take_rows(&mut self) -> Result<Rows> {
        self.encoder.finish(&mut self.bytes);
        Buffer::take(&mut self.bytes).map(Rows)
    }
}
