//! Numbers that sort as SQLite sorts values. Long texts that begin alike share
//! one, which costs a needless re-run, and nothing else.

use super::probe::{Collation, Probe, trim_right};
use crate::sqlite::Value;

/// How much of a text or a blob counts. A timestamp with microseconds fits.
const PREFIX: usize = 30;

/// Its 32 bytes, high half first, hold the type, the value, and the length of a text or a blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rank(u128, u128);

/// A range of ranks that includes both its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RankSpan {
    pub low: Rank,
    pub high: Rank,
}

impl Rank {
    pub const NULL: Self = Self(0, 0);
    pub const FIRST_NUMBER: Self = Self(1 << 120, 0);
    pub const FIRST_TEXT: Self = Self(2 << 120, 0);
    pub const LAST: Self = Self(u128::MAX, u128::MAX);
    pub const TYPE_COUNT: usize = 4;

    /// The rank of a value as it is stored.
    pub fn of(probe: Probe, value: Value<'_>) -> Self {
        match value {
            Value::Integer(value) => {
                let rounded = value as f64;
                Self::of_number(rounded, (i128::from(value) - rounded as i128) as i16)
            }
            Value::Real(value) if !value.is_nan() => Self::of_number(value, 0),
            Value::Text(text) => match probe.collation() {
                Collation::Binary => Self::of_bytes(2, text, |_| {}),
                Collation::NoCase => Self::of_bytes(2, text, <[u8]>::make_ascii_lowercase),
                Collation::RightTrim => Self::of_bytes(2, trim_right(text), |_| {}),
                Collation::Unknown => Self::of_bytes(2, &[0; PREFIX + 1], |_| {}),
            },
            Value::Blob(blob) => Self::of_bytes(3, blob, |_| {}),
            // SQLite binds NaN as NULL.
            Value::Null | Value::Real(_) => Self::NULL,
        }
    }

    /// `excess` is what a wide integer lost by being rounded.
    fn of_number(rounded: f64, excess: i16) -> Self {
        // Adding zero makes 0.0 of -0.0.
        let bits = (rounded + 0.0).to_bits();
        let sortable = if bits >> 63 == 1 {
            !bits
        } else {
            bits | 1 << 63
        };
        let excess = excess as u16 ^ 1 << 15;
        let value = u128::from(sortable) << 16 | u128::from(excess);
        Self(Self::FIRST_NUMBER.0 | value, 0)
    }

    fn of_bytes(kind: u8, value: &[u8], fold: impl Fn(&mut [u8])) -> Self {
        let mut halves = [[0; 16]; 2];
        let bytes = halves.as_flattened_mut();
        let kept = value.len().min(PREFIX);
        bytes[0] = kind;
        bytes[1..=kept].copy_from_slice(&value[..kept]);
        fold(&mut bytes[1..=kept]);
        bytes[PREFIX + 1] = value.len().min(PREFIX + 1) as u8;
        let [high, low] = halves.map(u128::from_be_bytes);
        Self(high, low)
    }

    /// The type of the value that has this rank: 0 for NULL, and then number, text and blob.
    pub fn kind(self) -> usize {
        (self.0 >> 120) as usize
    }

    /// The lowest rank of a greater value.
    pub fn above(self) -> Self {
        // The length leaves room in the last byte.
        Self(self.0, self.1 + u128::from(!self.is_shared()))
    }

    /// The highest rank of a lesser value. NULL has none, so do not ask it.
    pub fn below(self) -> Self {
        let (low, borrows) = self.1.overflowing_sub(u128::from(!self.is_shared()));
        Self(self.0 - u128::from(borrows), low)
    }

    /// Whether it is of a text or a blob that was cut short, so that other values have it too.
    fn is_shared(self) -> bool {
        usize::from(self.1 as u8) > PREFIX
    }

    /// The aligned block of 2^level ranks that holds it.
    pub fn block(self, level: u32) -> RankSpan {
        let ones = |count: u32| u128::MAX.checked_shr(128 - count.min(128)).unwrap_or(0);
        let (high, low) = (ones(level.saturating_sub(128)), ones(level));
        RankSpan::new(
            Self(self.0 & !high, self.1 & !low),
            Self(self.0 | high, self.1 | low),
        )
    }
}

impl RankSpan {
    pub fn new(low: Rank, high: Rank) -> Self {
        Self { low, high }
    }

    pub fn at(rank: Rank) -> Self {
        Self::new(rank, rank)
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        (low <= high).then_some(Self { low, high })
    }

    /// The smallest span that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The level of the smallest [`Rank::block`] that holds it.
    pub fn level(self) -> u32 {
        match self.low.0 ^ self.high.0 {
            0 => 128 - (self.low.1 ^ self.high.1).leading_zeros(),
            high => 256 - high.leading_zeros(),
        }
    }
}
