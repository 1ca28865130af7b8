//! Splits the rows beyond some sort values into ranges that an index can seek.

use smallvec::SmallVec;

use super::order::SeekTerm;
use crate::sqlite::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Forward,
    Backward,
}

/// The rows that tie with the given values up to the term `at`, and pass `test` there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SeekRange {
    pub at: usize,
    pub test: RangeTest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RangeTest {
    /// The value comes after the given one, and neither is null.
    Beyond,
    Null,
    NotNull,
}

pub type SeekRanges = SmallVec<[SeekRange; 6]>;

impl Direction {
    pub fn opposite(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }

    /// Whether the values of `term` fall in this direction.
    pub fn descends(self, term: &SeekTerm) -> bool {
        term.is_descending == (self == Self::Forward)
    }

    pub fn meets_nulls_first(self, term: &SeekTerm) -> bool {
        term.has_nulls_first == (self == Self::Forward)
    }
}

/// The ranges that hold all rows beyond `values`, nearest first.
pub fn ranges_beyond(terms: &[SeekTerm], values: &[Value<'_>], direction: Direction) -> SeekRanges {
    let mut ranges = SeekRanges::new();
    for (at, (term, value)) in terms.iter().zip(values).enumerate().rev() {
        let tests: &[RangeTest] = match (value, direction.meets_nulls_first(term)) {
            (Value::Null, true) => &[RangeTest::NotNull],
            (Value::Null, false) => &[],
            (_, false) if term.may_be_null => &[RangeTest::Beyond, RangeTest::Null],
            _ => &[RangeTest::Beyond],
        };
        ranges.extend(tests.iter().map(|&test| SeekRange { at, test }));
    }
    ranges
}
