//! Sets of columns.

/// From this position on, columns have no bit of their own.
const FIRST_SHARED: usize = 126;

bitflags::bitflags! {
    /// A set of one table's columns, and a bit for the presence of its rows.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Columns: u128 {
        const NONE = 0;
        const ALL = u128::MAX;
        /// Every query reads it; only an insert, a delete or a new rowid changes it.
        const PRESENCE = 1 << 127;
        /// Every update changes this bit. It stands for the columns that have none of their own.
        const SHARED = 1 << FIRST_SHARED;
    }
}

impl Columns {
    pub fn of(column: usize) -> Self {
        Self::from_bits_retain(1 << column.min(FIRST_SHARED))
    }

    /// The positions of the columns that have a bit to themselves.
    pub fn positions(self) -> impl Iterator<Item = usize> {
        let mut rest = (self - Self::PRESENCE - Self::SHARED).bits();
        std::iter::from_fn(move || {
            let column = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(column)
        })
    }
}

impl FromIterator<usize> for Columns {
    fn from_iter<I: IntoIterator<Item = usize>>(columns: I) -> Self {
        columns.into_iter().map(Self::of).collect()
    }
}
