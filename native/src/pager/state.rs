//! What a pager keeps between its runs, and how one run changes that.

use std::sync::Arc;

use super::order::PagedQuery;
use super::ranges::Direction::{Backward, Forward};
use super::seeker::{PageWriter, Seeker};
use super::statements::PagerStatements;
use super::window::PagerWindow;
use crate::patch::Reading;
use crate::sql::Sql;
use crate::sqlite::{CommitNumber, Result, Value, Versions};
use crate::wire::paging::{Bookmark, Move, Paging, SortValues};
use crate::wire::segments::Segments;

pub struct PagerState {
    key: Arc<str>,
    page_size: usize,
    max_rows: usize,
    pub bookmark: Bookmark,
    /// They hold for this version of the schema.
    statements: Option<(i64, PagerStatements)>,
    window: Option<PagerWindow>,
    writer: PageWriter,
    /// When the window was read. It is `None` if time alone can change its rows.
    pub read_at: Option<Moment>,
    /// The query and the parameters that the region in the index was made from.
    pub extent: Option<(Arc<Sql>, Vec<u8>)>,
}

/// What tells one snapshot from another.
#[derive(Clone, Copy)]
pub struct Moment {
    /// How much news had been published before it.
    pub news: u64,
    /// Its last commit, if the query reads only the main file, and that has a WAL.
    pub commit: Option<CommitNumber>,
    /// The number of its connection, and what that had noticed of commits to any file.
    pub versions: (usize, Versions),
}

/// The outcome of a run, which takes effect through [`PagerState::keep`].
pub struct Advance {
    window: PagerWindow,
    bookmark: Bookmark,
    pub rows: Segments,
    /// Whether it has read only the page that was asked for, if any.
    pub has_kept_rows: bool,
    /// A query and its parameters that give the window's region.
    pub extent: (Arc<Sql>, Vec<u8>),
}

impl PagerState {
    pub fn new(paging: Paging) -> Self {
        Self {
            key: paging.key,
            page_size: paging.page_size,
            max_rows: paging.max_rows,
            bookmark: paging.bookmark,
            statements: None,
            window: None,
            writer: PageWriter::default(),
            read_at: None,
            extent: None,
        }
    }

    /// Forgets all but the bookmark.
    pub fn reset(&mut self) {
        (self.statements, self.window, self.read_at, self.extent) = (None, None, None, None);
    }

    /// Plans `sql` unless that has been done.
    pub fn plan(&mut self, reading: &mut Reading<'_>, sql: &Sql) -> Result<&PagedQuery> {
        let version = reading.schema_version;
        if self.statements.as_ref().is_none_or(|it| it.0 != version) {
            self.reset();
            reading.runner.look_at_files()?;
            self.statements = Some((
                version,
                PagerStatements::new(reading, sql.text(), &self.key)?,
            ));
        }
        Ok(&self.statements.as_ref().expect("it is planned").1.order)
    }

    /// Brings the window up to the snapshot unless it `is_current`, and makes `step`.
    /// Call [`Self::plan`] first.
    pub fn advance(
        &mut self,
        reading: &mut Reading<'_>,
        step: Option<&Move>,
        is_current: bool,
    ) -> Result<Advance> {
        if let Some(Move::Hold(values)) = step {
            self.hold(values);
        }
        let (given, page_size) = (reading.arguments, self.page_size);
        let statements = &mut self.statements.as_mut().expect("it is planned").1;
        let seeker = &mut Seeker {
            reading,
            statements,
            writer: &mut self.writer,
            page_size,
        };
        let jump = step.and_then(Bookmark::before_jump);
        let kept = self
            .window
            .as_ref()
            .filter(|_| is_current && jump.is_none());
        let from = jump.as_ref().unwrap_or(&self.bookmark);
        let mut window = match kept {
            Some(window) => window.clone(),
            None => PagerWindow::read(seeker, from, self.max_rows, self.window.as_ref())?,
        };
        let mut went_forward = from.went_forward;
        let side = match step {
            Some(Move::LoadAfter) => Some(Forward),
            Some(Move::LoadBefore) => Some(Backward),
            _ => None,
        };
        if let Some(side) = side
            && window.extend(
                seeker,
                side,
                page_size.min(window.room(side, &from.held, self.max_rows)),
            )?
        {
            window.trim(side.opposite(), self.max_rows)?;
            went_forward = side == Forward;
        }
        let bookmark = Bookmark {
            moves: self.bookmark.moves,
            has_before: !window.before.is_empty(),
            has_after: !window.after.is_empty(),
            is_read: true,
            is_from_end: from.is_from_end,
            went_forward,
            length: window.len(),
            first: window.edge(Backward),
            last: window.edge(Forward),
            held: from.held.clone(),
            holds_in_commits: from.holds_in_commits,
        };
        Ok(Advance {
            rows: window.segments(seeker)?,
            has_kept_rows: kept.is_some(),
            extent: seeker
                .statements
                .extent(given, &window.before, &window.after),
            window,
            bookmark,
        })
    }

    /// Looks for the row in the window that Dart has, so a commit that waits cannot drop it first.
    fn hold(&mut self, values: &SortValues) {
        let (_, statements) = self.statements.as_ref().expect("it is planned");
        let mut values = values.values();
        let held = (values.next().zip(self.window.as_ref()))
            .and_then(|(key, window)| window.find(statements.order.key_column, key));
        self.bookmark.holds_in_commits = held.is_some() && values.next() == Some(Value::Integer(1));
        self.bookmark.held = held.unwrap_or_default();
    }

    pub fn keep(&mut self, advance: Advance) -> Segments {
        (self.window, self.extent) = (Some(advance.window), Some(advance.extent));
        self.bookmark = advance.bookmark;
        advance.rows
    }
}
