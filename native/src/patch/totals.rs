//! Counts, sums, averages and extremes of a whole table or of its groups, and DISTINCT.
//!
//! ```sql
//! SELECT substr(date, 1, 7) AS month, -sum(amount) FROM entry GROUP BY month HAVING count(*) > 9
//! ```
//!
//! `ranges` keeps `sum(amount)` and `count(*)` for each month, and the rowid of one *sample* entry
//! of it. When these change, SQLite works out the month's row from the app's own SQL, so every
//! column keeps its affinity and collation:
//!
//! ```sql
//! SELECT substr(date, 1, 7) AS month, -(?3) FROM entry WHERE rowid = ?1 AND … AND (?4) > 9
//! ```
//!
//! A `list` puts that row in its place. With no GROUP BY, the statement needs no FROM.

use std::sync::Arc;

use super::axis::Bounds;
use super::list::{ListParts, ListShape};
use super::own_sql::OwnSql;
use super::ranges::Ranges;
use super::reading::Reading;
use super::setback::{Attempt, Setback};
use super::shape::{Effect, Parts, Shape};
use super::tally::TallyShape;
use crate::changes::Log;
use crate::tuning::LARGE_GROUP_ROWS;
use crate::wire::encoder::RowsEncoder;
use crate::wire::parameters::List;
use crate::wire::rows::Rows;
use crate::wire::segments::Segments;

/// The shape of a query with aggregates and no GROUP BY.
pub struct TotalShape {
    pub tally: Arc<TallyShape>,
    /// This selects the app's columns, with a parameter in place of each aggregate.
    pub result: OwnSql,
    /// The encoded names of the app's columns.
    pub header: Vec<u8>,
    pub is_slow_to_read: bool,
}

/// The shape of a query with a GROUP BY or a DISTINCT.
pub struct GroupsShape {
    pub tally: Arc<TallyShape>,
    /// Its part takes a group's sample, the values of its GROUP BY, and its aggregates.
    pub list: Arc<ListShape>,
    /// If another shape can read a group at a time: how many columns of the axis make a group.
    /// This shape then gives way, unless one of the groups is large.
    pub group_depth: Option<usize>,
    pub is_slow_to_read: bool,
}

struct TotalParts {
    shape: Arc<TotalShape>,
    ranges: Ranges,
}

struct GroupsParts {
    shape: Arc<GroupsShape>,
    ranges: Ranges,
    rows: ListParts,
}

impl Shape for TotalShape {
    fn read(self: Arc<Self>, reading: &mut Reading<'_>) -> Attempt<Box<dyn Parts>> {
        let mut ranges = Ranges::new(self.tally.clone());
        ranges.cover(reading, Bounds::default())?;
        ranges.groups.settle();
        Ok(Box::new(TotalParts {
            ranges,
            shape: self,
        }))
    }

    fn is_slow_to_read(&self) -> bool {
        self.is_slow_to_read
    }
}

impl Parts for TotalParts {
    fn patch(&mut self, reading: &mut Reading<'_>, logs: &[Arc<Log>]) -> Attempt<Effect> {
        let effect = self.ranges.patch(reading, logs)?;
        self.ranges.groups.settle();
        Ok(effect)
    }

    fn result(&self, reading: &mut Reading<'_>) -> Attempt<Segments> {
        let values = self.ranges.values(self.ranges.groups.find(&[]))?;
        let (mut encoder, mut bytes) = (RowsEncoder::default(), Vec::new());
        encoder.begin(&mut bytes, &self.shape.header)?;
        reading.each_row(&self.shape.result, values, |row| {
            Ok(encoder.push(&mut bytes, row)?)
        })?;
        encoder.finish(&mut bytes);
        Ok(Rows(bytes.into()).into())
    }

    fn bytes(&self) -> usize {
        self.ranges.bytes()
    }
}

impl Shape for GroupsShape {
    fn read(self: Arc<Self>, reading: &mut Reading<'_>) -> Attempt<Box<dyn Parts>> {
        if let Some(depth) = self.group_depth
            && !(self.tally.axis).has_large_prefix(reading, depth, LARGE_GROUP_ROWS)?
        {
            return Err(Setback::ManyGroups);
        }
        let mut parts = GroupsParts {
            ranges: Ranges::new(self.tally.clone()),
            rows: ListParts::empty(self.list.clone()),
            shape: self,
        };
        parts.ranges.cover(reading, Bounds::default())?;
        parts.show_changed_groups(reading)?;
        Ok(Box::new(parts))
    }

    fn is_slow_to_read(&self) -> bool {
        self.is_slow_to_read
    }
}

impl Parts for GroupsParts {
    /// A group counts as changed until its row has been replaced, so a patch can be stopped.
    fn patch(&mut self, reading: &mut Reading<'_>, logs: &[Arc<Log>]) -> Attempt<Effect> {
        Ok(match self.ranges.patch(reading, logs)? {
            Effect::Patched if self.show_changed_groups(reading)? == Effect::Outdated => {
                Effect::Outdated
            }
            effect => effect,
        })
    }

    fn result(&self, reading: &mut Reading<'_>) -> Attempt<Segments> {
        self.rows.result(reading)
    }

    fn bytes(&self) -> usize {
        self.ranges.bytes() + self.rows.bytes()
    }
}

impl GroupsParts {
    fn show_changed_groups(&mut self, reading: &mut Reading<'_>) -> Attempt<Effect> {
        self.ranges.find_samples(reading)?;
        let (ranges, mut runs) = (&self.ranges, Vec::new());
        let changed = || ranges.groups.changed_groups().map(|it| it.1);
        for group in changed().filter(|it| it.rows > 0) {
            let grouped = List(&group.shared).members();
            let grouped = grouped.take(self.shape.tally.groups.len());
            let sample = List(&group.sample).members();
            runs.push(sample.chain(grouped).chain(ranges.values(Some(group))?));
        }
        let keys = changed().map(|it| it.label.to_vec()).collect();
        let effect = self.rows.replace(reading, &keys, runs)?;
        self.ranges.groups.settle();
        Ok(effect)
    }
}
