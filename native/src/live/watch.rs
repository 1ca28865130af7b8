use std::ops::RangeInclusive;

use super::columns::Columns;
use super::filters::Filter;
use super::interest::TableKey;
use super::key::{Probe, ValueHash};
use super::outline::Comparison;
use crate::sqlite::{Connection, Value};
use crate::wire::parameters::{Argument, List};

const ALL_ROWIDS: RangeInclusive<i64> = i64::MIN..=i64::MAX;

/// The changes that can matter to one statement with one set of arguments.
#[derive(Debug)]
pub struct Watch(pub(super) Option<Vec<(TableKey, TableWatch)>>);

impl Watch {
    /// Affected by every commit.
    pub fn everything() -> Self {
        Self(None)
    }
}

/// A row matters if it is in the range and meets every term, before or after its change.
#[derive(Debug)]
pub(super) struct TableWatch {
    pub columns: Columns,
    pub rowids: RangeInclusive<i64>,
    pub terms: Vec<Term>,
}

#[derive(Debug)]
pub(super) struct Term {
    pub probe: Probe,
    /// Sorted, without repeats.
    pub keys: Box<[ValueHash]>,
}

impl TableWatch {
    pub fn new(columns: Columns) -> Self {
        Self {
            columns,
            rowids: ALL_ROWIDS,
            terms: Vec::new(),
        }
    }

    /// Whether no row can matter.
    pub fn is_empty(&self) -> bool {
        self.rowids.is_empty() || self.terms.iter().any(|term| term.keys.is_empty())
    }

    pub fn has_range(&self) -> bool {
        self.rowids != ALL_ROWIDS
    }

    /// Applies a filter, unless its values leave a doubt.
    pub fn restrict(&mut self, connection: &Connection, filter: &Filter, given: &[Argument<'_>]) {
        let mut operands: Vec<Value<'_>> = List(&filter.literals).members().collect();
        for &parameter in &filter.parameters {
            match given.get(parameter) {
                Some(Argument::Value(value)) => operands.push(*value),
                Some(Argument::List(list)) => operands.extend(list.members()),
                None => return,
            }
        }
        if filter.comparison == Comparison::Equal {
            self.add_term(connection, filter, &operands);
        } else if let [operand] = operands[..] {
            self.add_bound(filter.comparison, operand);
        }
    }

    fn add_term(&mut self, connection: &Connection, filter: &Filter, operands: &[Value<'_>]) {
        let probe = filter.probe;
        let mut keys = Vec::with_capacity(operands.len());
        let mut add_keys =
            |&operand| probe.add_keys(connection, filter.affinity, operand, &mut keys);
        if operands.iter().all(|operand| add_keys(operand).is_some()) {
            keys.sort_unstable();
            keys.dedup();
            let keys = keys.into();
            self.terms.reserve_exact(1);
            self.terms.push(Term { probe, keys });
        }
    }

    fn add_bound(&mut self, comparison: Comparison, operand: Value<'_>) {
        let Some((floor, ceiling)) = neighbouring_integers(operand) else {
            return;
        };
        let (low, high) = match comparison {
            Comparison::Greater => (floor.saturating_add(1), i64::MAX),
            Comparison::GreaterOrEqual => (ceiling, i64::MAX),
            Comparison::Less => (i64::MIN, ceiling.saturating_sub(1)),
            Comparison::LessOrEqual => (i64::MIN, floor),
            Comparison::Equal | Comparison::Is => (ceiling, floor),
        };
        self.rowids = low.max(*self.rowids.start())..=high.min(*self.rowids.end());
    }
}

/// The floor and the ceiling of an operand that is surely compared as a number.
fn neighbouring_integers(operand: Value<'_>) -> Option<(i64, i64)> {
    let integer = match operand {
        Value::Integer(value) => value,
        Value::Text(text) => str::from_utf8(text).ok()?.parse().ok()?,
        Value::Real(value) if value.abs() < 1e15 => {
            return Some((value.floor() as i64, value.ceil() as i64));
        }
        _ => return None,
    };
    Some((integer, integer))
}
