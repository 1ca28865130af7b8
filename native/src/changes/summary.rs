//! The rows of a large commit, in a fixed amount of memory: which values each
//! probe has met, but not in which rows.

use super::bloom::Bloom;
use super::columns::Columns;
use super::interest::TableInterest;
use super::probe::ValueHash;
use super::rank::{Rank, RankSpan};

/// A filter for so many keys takes 256 KB.
const EXPECTED_KEYS: usize = 1 << 17;

pub struct Summary {
    pub changed: Columns,
    /// The hashes that each keyed probe has met.
    pub keys: Vec<Bloom>,
    /// For each ranked probe, the least and greatest value of each type.
    extents: Vec<[Option<RankSpan>; Rank::TYPE_COUNT]>,
}

impl Summary {
    pub fn new(interest: &TableInterest) -> Self {
        Self {
            changed: Columns::NONE,
            keys: vec![Bloom::with_capacity(EXPECTED_KEYS); interest.keyed.len()],
            extents: vec![Default::default(); interest.ranked.len()],
        }
    }

    pub fn add(&mut self, changed: Columns, keys: &[ValueHash], ranks: &[Rank]) {
        self.changed |= changed;
        for (filter, &key) in self.keys.iter_mut().zip(keys) {
            filter.add(key);
        }
        for (extents, &rank) in self.extents.iter_mut().zip(ranks) {
            let (extent, point) = (&mut extents[rank.kind()], RankSpan::at(rank));
            *extent = Some(extent.map_or(point, |extent| extent.hull(point)));
        }
    }

    /// Spans that hold all that the ranked probe at this place has met.
    pub fn extents(&self, probe: usize) -> impl Iterator<Item = RankSpan> {
        self.extents[probe].into_iter().flatten()
    }
}
