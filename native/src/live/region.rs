//! The rows and columns that one live query reads, with its arguments filled in.

use super::affinity::convert;
use super::facts::Comparison;
use super::filters::Filter;
use crate::changes::{
    Columns, Probe, Rank, RankSpan, RowVersion, Summary, TableInterest, TableKey, ValueHash,
};
use crate::sqlite::{Connection, Value};
use crate::wire::parameters::Argument;

/// The changes that can matter to one statement with one set of arguments.
/// It holds `None` if every commit can.
#[derive(Debug)]
pub struct Region(pub(super) Option<Vec<(TableKey, TableRegion)>>);

#[derive(Debug)]
pub(super) struct TableRegion {
    /// These matter in any row.
    pub wide_columns: Columns,
    /// These matter in a row that meets a clause, before or after its change.
    pub columns: Columns,
    pub clauses: Box<[Clause]>,
}

/// A row meets a clause by meeting all its criteria, of which there is at least one.
/// The index files the clause under the first of them.
pub(super) type Clause = Box<[Criterion]>;

#[derive(Clone, Debug)]
pub(super) struct Criterion {
    pub probe: Probe,
    pub values: Values,
}

#[derive(Clone, Debug)]
pub(super) enum Values {
    /// The hashes are sorted, and have no repeats.
    Keys(Box<[ValueHash]>),
    Spans(Box<[RankSpan]>),
}

impl TableRegion {
    /// Covers `wide_columns` in any row, and `columns` in the rows that meet one of the clauses.
    pub fn new(wide_columns: Columns, columns: Columns, mut clauses: Vec<Clause>) -> Self {
        clauses.retain(|clause| clause.iter().all(|it| !it.values.is_empty()));
        // Every row meets a clause that has no criteria.
        let is_wide = clauses.iter().any(|it| it.is_empty());
        clauses.retain(|_| !is_wide);
        let only_if = |is_so| if is_so { columns } else { Columns::NONE };
        Self {
            wide_columns: wide_columns | only_if(is_wide),
            columns: only_if(!clauses.is_empty()),
            clauses: clauses.into(),
        }
    }

    /// A copy in which `more` matter wherever a row's presence does, unless they do already.
    pub fn widened(&self, more: Columns) -> Option<Self> {
        let widen = |it: Columns| match it.contains(Columns::PRESENCE) {
            true => it | more,
            false => it,
        };
        let (wide_columns, columns) = (widen(self.wide_columns), widen(self.columns));
        ((wide_columns, columns) != (self.wide_columns, self.columns)).then(|| Self {
            wide_columns,
            columns,
            clauses: self.clauses.clone(),
        })
    }

    pub fn all_columns(&self) -> Columns {
        self.wide_columns | self.columns
    }

    pub fn criteria(&self) -> impl Iterator<Item = &Criterion> {
        self.clauses.iter().flatten()
    }

    /// Whether a capture that was made with this interest holds all that it asks about.
    pub fn is_covered_by(&self, captured: &TableInterest) -> bool {
        let has_place = |it: &Criterion| it.place_in(captured).is_some();
        captured.columns.contains(self.all_columns()) && self.criteria().all(has_place)
    }

    pub fn has_version(&self, row: &RowVersion<'_>, captured: &TableInterest) -> bool {
        self.matches(row.changed, captured, |values, at| match values {
            Values::Keys(keys) => keys.binary_search(&row.keys[at]).is_ok(),
            Values::Spans(_) => values.meets(RankSpan::at(row.ranks[at])),
        })
    }

    pub fn meets_summary(&self, rows: &Summary, captured: &TableInterest) -> bool {
        self.matches(rows.changed, captured, |values, at| match values {
            Values::Keys(keys) => keys.iter().any(|&key| rows.keys[at].may_have(key)),
            Values::Spans(_) => rows.extents(at).any(|extent| values.meets(extent)),
        })
    }

    /// Whether a change meets a clause. `has` gets a criterion's values, and the
    /// place of its probe in `captured`. What was not captured may be anything.
    fn matches(
        &self,
        changed: Columns,
        captured: &TableInterest,
        has: impl Fn(&Values, usize) -> bool,
    ) -> bool {
        let meets = |it: &Criterion| it.place_in(captured).is_none_or(|at| has(&it.values, at));
        changed.intersects(self.columns) && self.clauses.iter().any(|it| it.iter().all(meets))
    }
}

impl Criterion {
    /// Which of a row's hashes, or of its ranks, it asks about.
    fn place_in(&self, captured: &TableInterest) -> Option<usize> {
        let probes = match self.values {
            Values::Keys(_) => &captured.keyed,
            Values::Spans(_) => &captured.ranked,
        };
        probes.iter().position(|&probe| probe == self.probe)
    }
}

impl Values {
    fn is_empty(&self) -> bool {
        match self {
            Self::Keys(keys) => keys.is_empty(),
            Self::Spans(spans) => spans.is_empty(),
        }
    }

    /// Whether one of its spans overlaps `other`.
    pub fn meets(&self, other: RankSpan) -> bool {
        matches!(self, Self::Spans(spans) if spans.iter().any(|span| span.overlap(other).is_some()))
    }
}

/// Fills in the arguments of one alternative. Leaves out the filters whose values leave a doubt.
pub(super) fn clause(
    connection: &Connection,
    filters: &[Filter],
    given: &[Argument<'_>],
) -> Clause {
    let mut criteria = Vec::<Criterion>::with_capacity(filters.len());
    for filter in filters {
        let Some(values) = values(connection, filter, given) else {
            continue;
        };
        let probe = filter.probe;
        let is_bound =
            |it: &&mut Criterion| it.probe == probe && matches!(it.values, Values::Spans(_));
        match (
            criteria.iter_mut().find(is_bound).map(|it| &mut it.values),
            values,
        ) {
            // Two bounds make one short span, which the index can find.
            (Some(Values::Spans(known)), Values::Spans(spans)) => {
                let within =
                    |&one: &RankSpan| spans.iter().filter_map(move |span| span.overlap(one));
                *known = known.iter().flat_map(within).collect();
            }
            (_, values) => criteria.push(Criterion { probe, values }),
        }
    }
    criteria.into()
}

fn values(connection: &Connection, filter: &Filter, given: &[Argument<'_>]) -> Option<Values> {
    let operands = filter.operands(given)?;
    if filter.is_ordered() {
        return spans(connection, filter, &operands).map(|spans| Values::Spans(spans.into()));
    }
    let mut keys = Vec::with_capacity(operands.len());
    for operand in operands {
        convert(connection, filter.affinity, operand, &mut |value| {
            keys.push(filter.probe.key(value));
        })?;
    }
    keys.sort_unstable();
    keys.dedup();
    Some(Values::Keys(keys.into()))
}

fn spans(
    connection: &Connection,
    filter: &Filter,
    operands: &[Value<'_>],
) -> Option<Vec<RankSpan>> {
    let from = |low| RankSpan::new(low, Rank::LAST);
    let up_to = |high| RankSpan::new(Rank::FIRST_NUMBER, high);
    let bound = || {
        let [operand] = *operands else { return None };
        let mut bound = None::<RankSpan>;
        convert(connection, filter.affinity, operand, &mut |value| {
            let point = RankSpan::at(Rank::of(filter.probe, value));
            bound = Some(bound.map_or(point, |bound| bound.hull(point)));
        })?;
        bound
    };
    Some(match filter.test.comparison {
        Comparison::NotNull => vec![from(Rank::FIRST_NUMBER)],
        Comparison::Truth { value, or_null } => {
            let zero = Rank::of(filter.probe, Value::Integer(0));
            // A text or a blob may spell any number.
            let mut spans = match value {
                true => vec![up_to(zero.below()), from(zero.above())],
                false => vec![RankSpan::at(zero), from(Rank::FIRST_TEXT)],
            };
            spans.extend(or_null.then_some(RankSpan::at(Rank::NULL)));
            spans
        }
        order => match (order, bound()?) {
            (_, bound) if bound.high == Rank::NULL => Vec::new(),
            (Comparison::Less, bound) => vec![up_to(bound.high.below())],
            (Comparison::LessOrEqual, bound) => vec![up_to(bound.high)],
            (Comparison::Greater, bound) => vec![from(bound.low.above())],
            (Comparison::GreaterOrEqual, bound) => vec![from(bound.low)],
            _ => return None,
        },
    })
}
