//! Counts, integer sums and extremes, kept for each range of a table's rowids.
//!
//! A write adds up the range of each changed row again, and the totals follow from the ranges.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::label::SortTerm;
use super::own_sql::OwnSql;
use super::reading::Reading;
use super::route::{self, Route};
use super::setback::Attempt;
use super::shape::{Effect, Parts, Shape};
use super::subtotal::{Aggregate, Subtotal};
use crate::changes::Log;
use crate::sqlite::{Row, Value};
use crate::tuning::RANGE_ROWS;
use crate::wire::encoder::RowsEncoder;
use crate::wire::parameters::List;
use crate::wire::rows::Rows;
use crate::wire::segments::Segments;

pub struct TotalsShape {
    /// This selects each row that counts: its rowid, and the arguments of the aggregates.
    pub whole: OwnSql,
    /// This selects the same between two rowids.
    pub range: OwnSql,
    /// Given a first and a last rowid, this finds where the second range between them starts.
    pub stride: OwnSql,
    /// This gives a row if the table has any between two rowids.
    pub any_row: OwnSql,
    /// This selects the app's columns, with a parameter in place of each aggregate.
    pub result: OwnSql,
    /// Each aggregate's term says which column of `whole` is its argument.
    pub aggregates: Vec<(Aggregate, SortTerm)>,
    /// The encoded names of the app's columns.
    pub header: Vec<u8>,
    pub routes: Vec<Route>,
}

struct TotalsParts {
    shape: Arc<TotalsShape>,
    ranges: Vec<RowidRange>,
    /// Each aggregate's total over all ranges.
    totals: Vec<Subtotal>,
}

struct RowidRange {
    /// A range ends where the next starts.
    start: i64,
    /// How many of its rows have changed since it was cut.
    changes: usize,
    subtotals: Box<[Subtotal]>,
}

impl Shape for TotalsShape {
    fn read(self: Arc<Self>, reading: &mut Reading<'_>) -> Attempt<Box<dyn Parts>> {
        let mut ranges = ranges(reading, &self, i64::MIN, i64::MAX)?;
        add_rows(reading, &self, &self.whole, [], &mut ranges)?;
        let totals = (0..self.aggregates.len()).map(|at| total(&ranges, at));
        Ok(Box::new(TotalsParts {
            totals: totals.collect::<Attempt<_>>()?,
            ranges,
            shape: self,
        }))
    }

    /// Every row has to leave SQLite, which would otherwise add them up itself.
    fn is_slow_to_read(&self) -> bool {
        true
    }
}

impl Parts for TotalsParts {
    /// A range changes only once it has been read to its end, so a patch can be stopped.
    fn patch(&mut self, reading: &mut Reading<'_>, logs: &[Arc<Log>]) -> Attempt<Effect> {
        let Some(keys) = route::keys(reading, &self.shape.routes, logs)? else {
            return Ok(Effect::Outdated);
        };
        let mut stale = BTreeSet::new();
        for rowid in keys
            .iter()
            .filter_map(|it| List(it).members().next()?.integer())
        {
            let at = place(&self.ranges, rowid);
            self.ranges[at].changes += 1;
            stale.insert(at);
        }
        let mut read_from = self.ranges.len();
        for &at in stale.iter().rev() {
            if at < read_from {
                read_from = self.read_again(reading, at)?;
            }
        }
        Ok(if stale.is_empty() {
            Effect::Unconcerned
        } else {
            Effect::Patched
        })
    }

    fn result(&self, reading: &mut Reading<'_>) -> Attempt<Segments> {
        let totals = self.totals.iter().zip(&self.shape.aggregates);
        let values = totals.map(|(total, &(aggregate, _))| total.value(aggregate));
        let values = values.collect::<Attempt<Vec<_>>>()?;
        let (mut encoder, mut bytes) = (RowsEncoder::default(), Vec::new());
        encoder.begin(&mut bytes, &self.shape.header)?;
        reading.each_row(&self.shape.result, values, |row| {
            Ok(encoder.push(&mut bytes, row)?)
        })?;
        encoder.finish(&mut bytes);
        Ok(Rows(bytes.into()).into())
    }

    fn bytes(&self) -> usize {
        self.ranges.len() * (size_of::<RowidRange>() + size_of_val(&*self.ranges[0].subtotals))
    }
}

impl TotalsParts {
    /// Adds up one range again, and gives the position of the first that it has read.
    ///
    /// The ranges follow the rows that the table has now, and not all that it ever had:
    /// an empty one goes, and one that has changed much is cut anew with the one before it.
    fn read_again(&mut self, reading: &mut Reading<'_>, at: usize) -> Attempt<usize> {
        let (shape, changes) = (&*self.shape, self.ranges[at].changes);
        let is_worn = changes >= RANGE_ROWS / 2;
        let first = at.saturating_sub(is_worn.into());
        let start = self.ranges[first].start;
        let last = (self.ranges.get(at + 1)).map_or(i64::MAX, |next| next.start - 1);
        let bounds = [start, last].map(Value::Integer);
        let mut fresh = match is_worn {
            true => ranges(reading, shape, start, last)?,
            false => vec![RowidRange::new(start, changes, shape)],
        };
        add_rows(reading, shape, &shape.range, bounds, &mut fresh)?;
        // The first range stays, so that every rowid has one.
        if first > 0 && fresh[0].subtotals.iter().all(Subtotal::is_empty) {
            let mut has_rows = false;
            reading.each_row(&shape.any_row, bounds, |_| {
                has_rows = true;
                Ok(())
            })?;
            fresh.retain(|_| has_rows);
        }
        let added = first..first + fresh.len();
        let removed: Vec<_> = self.ranges.splice(first..=at, fresh).collect();
        for (index, known) in self.totals.iter_mut().enumerate() {
            let new = total(&self.ranges[added.clone()], index)?;
            if !known.replace(&total(&removed, index)?, &new)? {
                *known = total(&self.ranges, index)?;
            }
        }
        Ok(first)
    }
}

impl RowidRange {
    fn new(start: i64, changes: usize, shape: &TotalsShape) -> Self {
        let subtotals = vec![Subtotal::default(); shape.aggregates.len()].into();
        Self {
            start,
            changes,
            subtotals,
        }
    }
}

fn total(ranges: &[RowidRange], aggregate: usize) -> Attempt<Subtotal> {
    let mut total = Subtotal::default();
    ranges
        .iter()
        .try_for_each(|it| total.add(&it.subtotals[aggregate]))?;
    Ok(total)
}

/// The position of the range that `rowid` falls in.
fn place(ranges: &[RowidRange], rowid: i64) -> usize {
    ranges.partition_point(|it| it.start <= rowid) - 1
}

/// Cuts the rowids from `start` to `last` into ranges that have added up nothing yet.
fn ranges(
    reading: &mut Reading<'_>,
    shape: &TotalsShape,
    start: i64,
    last: i64,
) -> Attempt<Vec<RowidRange>> {
    let (mut ranges, mut next) = (Vec::new(), Some(start));
    while let Some(start) = next.take() {
        ranges.push(RowidRange::new(start, 0, shape));
        reading.each_row(&shape.stride, [start, last].map(Value::Integer), |row| {
            next = row.get(0).integer();
            Ok(())
        })?;
    }
    Ok(ranges)
}

/// Adds each row of `sql` to its range.
fn add_rows<const N: usize>(
    reading: &mut Reading<'_>,
    shape: &TotalsShape,
    sql: &OwnSql,
    bounds: [Value<'static>; N],
    ranges: &mut [RowidRange],
) -> Attempt<()> {
    let mut order = Vec::new();
    reading.each_row(sql, bounds, |row: &Row<'_>| {
        let range = &mut ranges[place(ranges, row.get(0).integer().unwrap_or(i64::MAX))];
        let mut pairs = range.subtotals.iter_mut().zip(&shape.aggregates);
        pairs.try_for_each(|(subtotal, it)| subtotal.add_value(it, row.get(it.1.at), &mut order))
    })
}
