//! The rows of a large commit, in a fixed amount of memory: which values each
//! probe has met, but not in which rows.

use super::columns::Columns;
use super::interest::TableInterest;
use super::key::ValueHash;
use super::rank::{Rank, Span};
use super::region::{TableRegion, Values};

/// 256 KB. With 100,000 distinct keys, about one in 400 others passes for one of them.
const WORDS: usize = 1 << 15;

pub struct Summary {
    changed: Columns,
    /// For each keyed probe.
    keys: Vec<KeySet>,
    /// For each ranked probe, the least and greatest value of each type.
    extents: Vec<[Option<Span>; Rank::TYPE_COUNT]>,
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
            let (extent, point) = (&mut extents[rank.kind()], Span::at(rank));
            *extent = Some(extent.map_or(point, |extent| extent.hull(point)));
        }
    }

    pub fn matters_to(&self, region: &TableRegion, interest: &TableInterest) -> bool {
        region.matches(self.changed, interest, |values, at| match values {
            Values::Keys(keys) => keys.iter().any(|&key| self.keys[at].may_hold(key)),
            Values::Spans(_) => {
                (self.extents[at].iter().flatten()).any(|&extent| values.meets(extent))
            }
        })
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
