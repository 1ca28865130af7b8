//! The rows of a large commit, in a fixed amount of memory: which values each
//! probe has met, but not in which rows.

use super::columns::Columns;
use super::interest::TableInterest;
use super::probe::ValueHash;
use super::rank::{Rank, RankSpan};

/// 256 KB. With 100,000 distinct keys, about one in 400 others passes for one of them.
const WORDS: usize = 1 << 15;

pub struct Summary {
    pub changed: Columns,
    /// For each keyed probe.
    keys: Vec<KeySet>,
    /// For each ranked probe, the least and greatest value of each type.
    extents: Vec<[Option<RankSpan>; Rank::TYPE_COUNT]>,
}

/// A Bloom filter that keeps each key in one word.
struct KeySet(Vec<u64>);

impl Summary {
    pub fn new(interest: &TableInterest) -> Self {
        Self {
            changed: Columns::NONE,
            keys: interest
                .keyed
                .iter()
                .map(|_| KeySet(vec![0; WORDS]))
                .collect(),
            extents: vec![Default::default(); interest.ranked.len()],
        }
    }

    pub fn add(&mut self, changed: Columns, keys: &[ValueHash], ranks: &[Rank]) {
        self.changed |= changed;
        for (set, &key) in self.keys.iter_mut().zip(keys) {
            let (word, bits) = KeySet::place(key);
            set.0[word] |= bits;
        }
        for (extents, &rank) in self.extents.iter_mut().zip(ranks) {
            let (extent, point) = (&mut extents[rank.kind()], RankSpan::at(rank));
            *extent = Some(extent.map_or(point, |extent| extent.hull(point)));
        }
    }

    /// Whether the keyed probe at this place may have met `key`.
    pub fn may_hold(&self, probe: usize, key: ValueHash) -> bool {
        self.keys[probe].may_hold(key)
    }

    /// Spans that hold all that the ranked probe at this place has met.
    pub fn extents(&self, probe: usize) -> impl Iterator<Item = RankSpan> {
        self.extents[probe].into_iter().flatten()
    }
}

impl KeySet {
    fn place(key: ValueHash) -> (usize, u64) {
        let bits = [32, 40, 48, 56].map(|shift| 1 << (key >> shift & 63));
        (
            key as usize % WORDS,
            bits.into_iter().fold(0, |all, bit| all | bit),
        )
    }

    fn may_hold(&self, key: ValueHash) -> bool {
        let (word, bits) = Self::place(key);
        self.0[word] & bits == bits
    }
}
