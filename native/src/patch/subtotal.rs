//! The state of one aggregate over some rows, in a form that can be merged in any order.

use super::label::SortTerm;
use super::setback::{Attempt, Setback};
use crate::sqlite::Value;
use crate::wire::parameters::{List, write_value};

#[derive(Clone, Copy)]
pub enum Aggregate {
    Count,
    Sum,
    /// `min` or `max`: the value that the aggregate's term sorts first.
    Extreme,
}

/// Like SQL's aggregates, a subtotal leaves out NULL.
#[derive(Clone, Default)]
pub struct Subtotal {
    count: i64,
    sum: i64,
    /// The sum of the absolute values. While it fits, no order of adding overflows.
    magnitude: i64,
    extreme: Option<Box<Extreme>>,
}

#[derive(Clone)]
struct Extreme {
    /// The value's label, by which it is compared.
    order: Vec<u8>,
    /// The value itself, as an encoded list of one.
    value: Vec<u8>,
    /// Whether an equal value is spelt otherwise, as 1.0 is beside 1.
    has_rival: bool,
}

impl Aggregate {
    /// `None` for a function whose value may depend on the order of the rows.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "count" => Some(Self::Count),
            "sum" => Some(Self::Sum),
            "min" | "max" => Some(Self::Extreme),
            _ => None,
        }
    }
}

impl Subtotal {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// What SQLite's own `aggregate` gives for the same rows.
    pub fn value(&self, aggregate: Aggregate) -> Attempt<Value<'_>> {
        match (aggregate, &self.extreme) {
            (Aggregate::Count, _) => Ok(Value::Integer(self.count)),
            (Aggregate::Sum, _) if self.count > 0 => Ok(Value::Integer(self.sum)),
            (_, Some(it)) if it.has_rival => Err(Setback::AmbiguousExtreme),
            (_, extreme) => Ok(extreme.as_ref().map_or(Value::Null, |it| it.value())),
        }
    }

    /// `order` is a buffer that the caller keeps from row to row.
    #[inline]
    pub fn add_value(
        &mut self,
        (aggregate, term): &(Aggregate, SortTerm),
        value: Value<'_>,
        order: &mut Vec<u8>,
    ) -> Attempt<()> {
        match (aggregate, value) {
            (_, Value::Null) => return Ok(()),
            (Aggregate::Count, _) => {}
            (Aggregate::Sum, Value::Integer(value)) => self.add_sum(value, value.checked_abs())?,
            (Aggregate::Sum, _) => return Err(Setback::SumOfReals),
            (Aggregate::Extreme, _) => {
                order.clear();
                term.append(value, order)?;
                self.add_extreme(order, value, false);
            }
        }
        self.count += 1;
        Ok(())
    }

    pub fn add(&mut self, other: &Self) -> Attempt<()> {
        self.count += other.count;
        if let Some(it) = &other.extreme {
            self.add_extreme(&it.order, it.value(), it.has_rival);
        }
        self.add_sum(other.sum, Some(other.magnitude))
    }

    /// Takes `old` out and puts `new` in. Gives false if the extreme may have left with `old`,
    /// so that the caller has to add all subtotals up again.
    pub fn replace(&mut self, old: &Self, new: &Self) -> Attempt<bool> {
        (self.count, self.sum, self.magnitude) = (
            self.count - old.count,
            self.sum - old.sum,
            self.magnitude - old.magnitude,
        );
        self.add(new)?;
        let (Some(best), Some(lost)) = (&self.extreme, &old.extreme) else {
            return Ok(true);
        };
        let is_back = new
            .extreme
            .as_ref()
            .is_some_and(|it| it.order == best.order)
            && !best.has_rival;
        Ok(lost.order != best.order || is_back)
    }

    fn add_sum(&mut self, sum: i64, magnitude: Option<i64>) -> Attempt<()> {
        match magnitude.and_then(|it| self.magnitude.checked_add(it)) {
            Some(magnitude) => (self.sum, self.magnitude) = (self.sum + sum, magnitude),
            None => return Err(Setback::SumMayOverflow),
        }
        Ok(())
    }

    fn add_extreme(&mut self, order: &[u8], value: Value<'_>, has_rival: bool) {
        match &mut self.extreme {
            Some(known) if *known.order < *order => {}
            Some(known) if known.order == order => {
                known.has_rival |= has_rival || !known.value().is_identical(value)
            }
            slot => {
                let known = slot.get_or_insert_with(|| {
                    Box::new(Extreme {
                        order: Vec::new(),
                        value: Vec::new(),
                        has_rival,
                    })
                });
                order.clone_into(&mut known.order);
                known.value.clear();
                write_value(&mut known.value, value);
                known.has_rival = has_rival;
            }
        }
    }
}

impl Extreme {
    fn value(&self) -> Value<'_> {
        List(&self.value).members().next().unwrap_or(Value::Null)
    }
}
