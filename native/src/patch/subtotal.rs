//! The state of one aggregate over some rows, in a form that can be merged in any order.

use super::exact_sum::ExactSum;
use super::label::SortTerm;
use super::setback::{Attempt, Setback};
use crate::sqlite::{SmallSum, Value};
use crate::wire::parameters::{List, write_value};

/// No sum of a table's worth of smaller reals overflows, in any order.
const LARGEST_REAL: f64 = 1e280;

/// One call of an aggregate function.
#[derive(Clone, Copy)]
pub struct Aggregate {
    pub kind: AggregateKind,
    /// Which column of a row is its argument. An extreme is the value that this term sorts first.
    pub term: SortTerm,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AggregateKind {
    /// `count(*)`, which has no argument.
    Rows,
    Count,
    /// `count(DISTINCT …)`. No subtotal can tell it, so each value is kept as a group of its own.
    Distinct,
    Sum,
    Total,
    Average,
    /// `min` or `max`.
    Extreme,
}

/// Like SQL's aggregates, a subtotal leaves out NULL.
#[derive(Clone, Default, PartialEq)]
pub struct Subtotal {
    pub count: i64,
    integer_sum: i64,
    /// This is at least the sum of the integers' absolute values. While it fits, no order of
    /// adding overflows.
    magnitude: i64,
    /// This is above 0 if there is a real among the values. Several may count as one.
    real_count: i64,
    real_sum: ExactSum,
    extreme: Option<Box<Extreme>>,
}

#[derive(Clone, Default, PartialEq)]
struct Extreme {
    /// The value's label, by which it is compared.
    order: Vec<u8>,
    /// The value itself, as an encoded list of one.
    value: Vec<u8>,
    /// Whether an equal value is spelt otherwise, as 1.0 is beside 1.
    has_rival: bool,
}

impl AggregateKind {
    pub fn of_no_rows(self) -> Value<'static> {
        match self {
            Self::Rows | Self::Count | Self::Distinct => Value::Integer(0),
            Self::Total => Value::Real(0.0),
            Self::Sum | Self::Average | Self::Extreme => Value::Null,
        }
    }
}

impl Subtotal {
    pub fn of_one_row(aggregate: &Aggregate, value: Value<'_>) -> Attempt<Self> {
        let mut it = Self::default();
        it.add_value(aggregate, value, &mut Vec::new())?;
        if aggregate.kind == AggregateKind::Distinct {
            it.count = (value != Value::Null).into();
        }
        Ok(it)
    }

    pub fn of_small_sum(sum: &SmallSum) -> Self {
        let mut real_sum = ExactSum::default();
        sum.reals.iter().flatten().for_each(|&it| real_sum.add(it));
        Self {
            count: sum.count,
            integer_sum: sum.integers,
            magnitude: sum.count.saturating_mul(1 << 31),
            real_count: sum.reals.is_some().into(),
            real_sum,
            extreme: None,
        }
    }

    /// What SQLite's own aggregate gives for the same rows.
    pub fn value(&self, kind: AggregateKind) -> Attempt<Value<'_>> {
        use AggregateKind::*;
        let real = || {
            let mut sum = self.real_sum.clone();
            sum.add_integer(self.integer_sum);
            sum.rounded()
        };
        Ok(match (kind, &self.extreme) {
            (Rows | Count | Distinct, _) => Value::Integer(self.count),
            (Total, _) => Value::Real(real()),
            (Extreme, Some(it)) if it.has_rival => return Err(Setback::AmbiguousExtreme),
            (Extreme, extreme) => extreme.as_ref().map_or(Value::Null, |it| it.value()),
            _ if self.count == 0 => Value::Null,
            (Sum, _) if self.real_count == 0 => Value::Integer(self.integer_sum),
            (Sum, _) => Value::Real(real()),
            (Average, _) => Value::Real(real() / self.count as f64),
        })
    }

    /// Adds one row's argument. `order` is a buffer that the caller keeps from row to row.
    #[inline]
    pub fn add_value(
        &mut self,
        aggregate: &Aggregate,
        value: Value<'_>,
        order: &mut Vec<u8>,
    ) -> Attempt<()> {
        use AggregateKind::*;
        match (aggregate.kind, value) {
            (Rows, _) => {}
            (Distinct, _) | (_, Value::Null) => return Ok(()),
            (Count, _) => {}
            (Extreme, _) => {
                order.clear();
                aggregate.term.append(value, order)?;
                self.add_extreme(order, value, false);
            }
            (_, Value::Integer(value)) => self.add_integers(value, value.checked_abs())?,
            (_, Value::Real(value)) if value.abs() < LARGEST_REAL => {
                self.real_count += 1;
                self.real_sum.add(value);
            }
            (_, Value::Real(_)) => return Err(Setback::SumMayOverflow),
            (_, Value::Text(_) | Value::Blob(_)) => return Err(Setback::SumOfText),
        }
        self.count += 1;
        Ok(())
    }

    pub fn add(&mut self, other: &Self) -> Attempt<()> {
        self.count += other.count;
        self.real_count += other.real_count;
        other
            .real_sum
            .0
            .iter()
            .for_each(|&it| self.real_sum.add(it));
        self.add_extreme_of(other);
        self.add_integers(other.integer_sum, Some(other.magnitude))
    }

    /// Takes out `other`, which was added before. Gives true if the extreme may have left with
    /// it. The caller then has to [`Self::forget_extreme`], and look for it in all subtotals.
    pub fn remove(&mut self, other: &Self) -> bool {
        self.count -= other.count;
        self.integer_sum -= other.integer_sum;
        self.magnitude -= other.magnitude;
        self.real_count -= other.real_count;
        other
            .real_sum
            .0
            .iter()
            .for_each(|&it| self.real_sum.add(-it));
        matches!((&self.extreme, &other.extreme), (Some(own), Some(lost)) if own.order == lost.order)
    }

    /// Whether the extreme of `fresh` makes up for the loss of its own.
    pub fn is_matched_by(&self, fresh: &Self) -> bool {
        matches!((&self.extreme, &fresh.extreme), (Some(own), Some(new))
            if new.order < own.order || own == new && !own.has_rival)
    }

    pub fn forget_extreme(&mut self) {
        self.extreme = None;
    }

    pub fn add_extreme_of(&mut self, other: &Self) {
        if let Some(it) = &other.extreme {
            self.add_extreme(&it.order, it.value(), it.has_rival);
        }
    }

    #[inline]
    fn add_integers(&mut self, sum: i64, magnitude: Option<i64>) -> Attempt<()> {
        match magnitude.and_then(|it| self.magnitude.checked_add(it)) {
            Some(all) => (self.integer_sum, self.magnitude) = (self.integer_sum + sum, all),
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
                let known = slot.get_or_insert_default();
                order.clone_into(&mut known.order);
                known.value.clear();
                write_value(&mut known.value, value);
                known.has_rival = has_rival;
            }
        }
    }

    /// Appends it in as few bytes as its kind allows, since each range keeps one for each group.
    pub fn pack(&self, kind: AggregateKind, out: &mut Vec<u8>) {
        use AggregateKind::*;
        if kind == Distinct {
            return;
        }
        pack_number(self.count, out);
        match (kind, &self.extreme) {
            (Sum | Total | Average, _) => {
                // Where all values have one sign, the magnitude then takes a single byte.
                let excess = self.magnitude - self.integer_sum.abs();
                for number in [self.integer_sum, excess, self.real_count] {
                    pack_number(number, out);
                }
                if self.real_count > 0 {
                    pack_number(self.real_sum.0.len() as i64, out);
                    out.extend(self.real_sum.0.iter().flat_map(|it| it.to_le_bytes()));
                }
            }
            (_, Some(it)) => {
                pack_number(it.has_rival.into(), out);
                for bytes in [&it.order, &it.value] {
                    pack_number(bytes.len() as i64, out);
                    out.extend_from_slice(bytes);
                }
            }
            _ => {}
        }
    }

    /// Takes what [`Self::pack`] wrote off `rest`.
    pub fn unpack(kind: AggregateKind, rest: &mut &[u8]) -> Self {
        use AggregateKind::*;
        let mut it = Self::default();
        if kind == Distinct {
            return it;
        }
        it.count = unpack_number(rest);
        match kind {
            Sum | Total | Average => {
                it.integer_sum = unpack_number(rest);
                it.magnitude = unpack_number(rest) + it.integer_sum.abs();
                it.real_count = unpack_number(rest);
                if it.real_count > 0 {
                    let reals = unpack_bytes(rest, size_of::<f64>()).as_chunks().0;
                    it.real_sum.0 = reals.iter().copied().map(f64::from_le_bytes).collect();
                }
            }
            Extreme if it.count > 0 => {
                it.extreme = Some(Box::new(self::Extreme {
                    has_rival: unpack_number(rest) != 0,
                    order: unpack_bytes(rest, 1).to_vec(),
                    value: unpack_bytes(rest, 1).to_vec(),
                }));
            }
            _ => {}
        }
        it
    }
}

impl Extreme {
    fn value(&self) -> Value<'_> {
        List(&self.value).members().next().unwrap_or(Value::Null)
    }
}

/// Appends a number in 7 bits of each byte, the lowest first. Its sign is the lowest bit.
pub fn pack_number(number: i64, out: &mut Vec<u8>) {
    let mut bits = (number << 1 ^ number >> 63) as u64;
    while bits >= 0x80 {
        out.push(bits as u8 | 0x80);
        bits >>= 7;
    }
    out.push(bits as u8);
}

pub fn unpack_number(rest: &mut &[u8]) -> i64 {
    let (mut bits, mut shift) = (0, 0);
    while let Some(&byte) = rest.split_off_first() {
        bits |= u64::from(byte & 0x7f) << shift;
        shift += 7;
        if byte < 0x80 {
            break;
        }
    }
    (bits >> 1) as i64 ^ -((bits & 1) as i64)
}

/// Takes a count off `rest`, and then so many items of `size` bytes.
fn unpack_bytes<'a>(rest: &mut &'a [u8], size: usize) -> &'a [u8] {
    let length = unpack_number(rest) as usize * size;
    rest.split_off(..length).unwrap_or_default()
}
