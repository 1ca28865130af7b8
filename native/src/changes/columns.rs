//! Sets of columns.

use std::ops::{BitAnd, BitOr, BitOrAssign};

/// A set of one table's columns, and a bit for the presence of its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Columns(u128);

impl Columns {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u128::MAX);
    /// Every query reads it; only an insert, a delete or a new rowid changes it.
    pub const PRESENCE: Self = Self(1 << 127);
    const FIRST_SHARED: usize = 126;
    /// Every update changes this bit. It stands for the columns that have none of their own.
    pub const SHARED: Self = Self(1 << Self::FIRST_SHARED);

    pub fn of(column: usize) -> Self {
        Self(1 << column.min(Self::FIRST_SHARED))
    }

    pub fn intersects(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The columns that have a bit to themselves.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut rest = self.without(Self::PRESENCE | Self::SHARED).0;
        std::iter::from_fn(move || {
            let column = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(column)
        })
    }
}

impl BitOr for Columns {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Columns {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Columns {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl FromIterator<usize> for Columns {
    fn from_iter<I: IntoIterator<Item = usize>>(columns: I) -> Self {
        columns
            .into_iter()
            .fold(Self::NONE, |set, column| set | Self::of(column))
    }
}
