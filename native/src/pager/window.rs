//! A run of a query's rows, and the rules by which it moves and follows commits.

use std::collections::VecDeque;
use std::sync::Arc;

use super::ranges::Direction::{self, Backward, Forward};
use super::seeker::{Found, Page, Seeker};
use crate::sqlite::{Error, Result, Value};
use crate::wire::paging::{Bookmark, SortValues};
use crate::wire::rows::Cell;
use crate::wire::segments::Segments;

#[derive(Clone, Default)]
pub struct PagerWindow {
    pages: VecDeque<Arc<Page>>,
    /// The sort values of its neighbours. Each is empty if the window touches that end.
    pub before: SortValues,
    pub after: SortValues,
}

impl PagerWindow {
    /// Reads the window that `bookmark` describes. Its pages share what they can with `earlier`.
    pub fn read(
        seeker: &mut Seeker<'_, '_>,
        bookmark: &Bookmark,
        max_rows: usize,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let (mut window, mut least) = (Self::default(), seeker.page_size);
        if bookmark.is_read {
            window = Self::read_again(seeker, bookmark, max_rows, earlier)?;
            least = least.min(bookmark.length);
        } else if !bookmark.is_from_end {
            if !bookmark.first.is_empty() {
                window.before = seeker.neighbour(&bookmark.first, Backward)?;
            }
            let found = seeker.read(&window.before, Forward, least, &SortValues::default())?;
            window.add(found, Forward, None);
            // Rows before the jump's target are shown only if there are none from there on.
            least = if window.pages.is_empty() { least } else { 0 };
        } else {
            let found = seeker.read(&window.after, Backward, least, &SortValues::default())?;
            window.add(found, Backward, None);
        }
        for direction in [Forward, Backward] {
            window.extend(seeker, direction, least.saturating_sub(window.len()))?;
        }
        Ok(window)
    }

    /// Reads all that lies between the bookmark's rows now, and out to each end that it touched.
    fn read_again(
        seeker: &mut Seeker<'_, '_>,
        bookmark: &Bookmark,
        max_rows: usize,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let mut gap = Self::default();
        if bookmark.has_before {
            gap.before = seeker.neighbour(&bookmark.first, Backward)?;
        }
        if bookmark.has_after {
            gap.after = seeker.neighbour(&bookmark.last, Forward)?;
        }
        let mut fill = |direction: Direction| -> Result<Self> {
            let (from, stop) = (
                gap.neighbour(direction.opposite()),
                gap.neighbour(direction),
            );
            let mut window = gap.clone();
            window.add(
                seeker.read(from, direction, max_rows, stop)?,
                direction,
                earlier,
            );
            Ok(window)
        };
        // Too many rows may lie there. So it reads from the side that it is to keep: an end that
        // it follows, or else the side that the app last moved toward.
        let window = match (bookmark.has_before, bookmark.has_after) {
            (false, true) => fill(Forward),
            (true, false) => fill(Backward),
            (true, true) if bookmark.went_forward => fill(Backward),
            (false, false) if bookmark.is_from_end => fill(Backward),
            (false, false) if bookmark.went_forward => match fill(Backward)? {
                window if window.before.is_empty() || window.edge(Forward) != bookmark.last => {
                    Ok(window)
                }
                // The rows that made it too long did not come at the end.
                _ => fill(Forward),
            },
            _ => fill(Forward),
        }?;
        if !bookmark.holds_in_commits || (window.before == gap.before && window.after == gap.after)
        {
            return Ok(window);
        }
        // A list has rows on screen, so the window is read around those instead.
        let mut window = Self {
            before: seeker.neighbour(&bookmark.held, Backward)?,
            ..Self::default()
        };
        let count = max_rows - rows_before_held(max_rows);
        let found = seeker.read(&window.before, Forward, count, &gap.after)?;
        window.add(found, Forward, None);
        for direction in [Backward, Forward] {
            window.extend(seeker, direction, max_rows - window.len())?;
        }
        Ok(window)
    }

    /// The sort values of the row that has `key` in `column`.
    pub fn find(&self, column: usize, key: Value<'_>) -> Option<SortValues> {
        self.pages.iter().find_map(|page| {
            let row = (0..page.len()).find(|&row| is_same(page.rows.cell(row, column), key))?;
            Some(page.sort_values(row))
        })
    }

    /// How many rows a load can add on one side before it would drop those around the `held` row.
    pub fn room(&self, side: Direction, held: &SortValues, max_rows: usize) -> usize {
        let mut rows =
            (self.pages.iter()).flat_map(|it| (0..it.len()).map(|row| it.sort_values(row)));
        let Some(position) = (!held.is_empty())
            .then(|| rows.position(|it| it == *held))
            .flatten()
        else {
            return max_rows;
        };
        let before = rows_before_held(max_rows);
        let spare = match side {
            Forward => position.saturating_sub(before),
            Backward => (self.len() - position).saturating_sub(max_rows - before),
        };
        max_rows - self.len() + spare
    }

    /// Adds up to `count` rows on one side. Returns whether there were any.
    pub fn extend(
        &mut self,
        seeker: &mut Seeker<'_, '_>,
        side: Direction,
        count: usize,
    ) -> Result<bool> {
        if count == 0 || self.neighbour(side).is_empty() {
            return Ok(false);
        }
        let found = seeker.read(&self.edge(side), side, count, &SortValues::default())?;
        let nearest = found
            .pages
            .first()
            .map(|page| outermost(page, side.opposite()));
        // A neighbour that ties with the row beside it would be skipped.
        if nearest.as_ref() != Some(self.neighbour(side)) {
            return Err(Error::argument(
                "Two rows have the same key and sort values, or their order changes by itself. \
                 Pass a unique column as the key, and sort by values that stay the same.",
            ));
        }
        self.add(found, side, None);
        Ok(true)
    }

    fn add(&mut self, found: Found, side: Direction, earlier: Option<&Self>) {
        let mut known = earlier.iter().flat_map(|it| &it.pages);
        for mut page in found.pages {
            // A listener is sent only the segments that it lacks.
            let twin = if side == Forward {
                known.next()
            } else {
                known.next_back()
            };
            if let Some(same) = twin.filter(|it| it.rows == page.rows) {
                page.rows = same.rows.clone();
            }
            match side {
                Forward => self.pages.push_back(Arc::new(page)),
                Backward => self.pages.push_front(Arc::new(page)),
            }
        }
        *self.neighbour_mut(side) = found.next;
    }

    /// Drops rows from one side, until at most `max_rows` are left.
    pub fn trim(&mut self, side: Direction, max_rows: usize) -> Result<()> {
        let mut excess = self.len().saturating_sub(max_rows);
        while excess > 0 {
            let at = if side == Forward {
                self.pages.len() - 1
            } else {
                0
            };
            let (page, length) = (self.pages[at].clone(), self.pages[at].len());
            let dropped = excess.min(length);
            let (kept, neighbour) = match side {
                Forward => (0..length - dropped, length - dropped),
                Backward => (dropped..length, dropped - 1),
            };
            *self.neighbour_mut(side) = page.sort_values(neighbour);
            match kept.is_empty() {
                true => drop(self.pages.remove(at)),
                false => self.pages[at] = page.slice(kept)?,
            }
            excess -= dropped;
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.pages.iter().map(|it| it.len()).sum()
    }

    /// The sort values of its outermost row on one side. Without rows, those of the row behind.
    pub fn edge(&self, side: Direction) -> SortValues {
        let page = if side == Forward {
            self.pages.back()
        } else {
            self.pages.front()
        };
        page.map_or_else(
            || self.neighbour(side.opposite()).clone(),
            |it| outermost(it, side),
        )
    }

    fn neighbour(&self, side: Direction) -> &SortValues {
        if side == Forward {
            &self.after
        } else {
            &self.before
        }
    }

    fn neighbour_mut(&mut self, side: Direction) -> &mut SortValues {
        if side == Forward {
            &mut self.after
        } else {
            &mut self.before
        }
    }

    pub fn segments(&self, seeker: &mut Seeker<'_, '_>) -> Result<Segments> {
        match self.pages.is_empty() {
            true => seeker.no_rows().map(Segments::from),
            false => Ok(Segments(
                self.pages.iter().map(|it| it.rows.clone()).collect(),
            )),
        }
    }
}

fn outermost(page: &Page, side: Direction) -> SortValues {
    page.sort_values(if side == Forward { page.len() - 1 } else { 0 })
}

/// How many rows a full window keeps before a held row. Most go after it, where the screen is.
fn rows_before_held(max_rows: usize) -> usize {
    max_rows / 4
}

/// Whether `value` is what Dart sends back when it has read `cell`.
fn is_same(cell: Cell<'_>, value: Value<'_>) -> bool {
    let chars = |text| std::str::from_utf8(text).unwrap_or_default().chars();
    match (cell, value) {
        (Cell::Null, Value::Null) => true,
        (Cell::Integer(cell), Value::Integer(value)) => cell == value,
        (Cell::Real(bits), Value::Real(value)) => bits == value.to_bits(),
        // Under dart2js, a whole double is an int.
        (Cell::Real(bits), Value::Integer(value)) => bits == (value as f64).to_bits(),
        (Cell::Utf8(cell), Value::Text(value)) | (Cell::Blob(cell), Value::Blob(value)) => {
            cell == value
        }
        (Cell::Latin1(cell), Value::Text(text)) => {
            chars(text).eq(cell.iter().map(|&it| char::from(it)))
        }
        (Cell::Utf16(cell), Value::Text(text)) => {
            let units = cell.as_chunks().0.iter().map(|it| u16::from_le_bytes(*it));
            chars(text).map(Ok).eq(char::decode_utf16(units))
        }
        _ => false,
    }
}
