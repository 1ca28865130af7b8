use std::collections::BTreeSet;

use crate::changes::{Rank, RankSpan};

/// Spans of ranks, found by a rank that they contain.
///
/// A span's level is that of the smallest aligned block of 2^level ranks that
/// holds it. It crosses that block's middle, so it contains a rank of the block
/// exactly if its end in the same half lies at or beyond that rank.
#[derive(Default)]
pub struct Ranges {
    /// Each entry has a span's level, one of its ends, and its id.
    ends: BTreeSet<(u32, Rank, u64)>,
}

fn ends(span: RankSpan, id: u64) -> [(u32, Rank, u64); 2] {
    [span.low, span.high].map(|end| (span.level(), end, id))
}

impl Ranges {
    /// The span must not be empty.
    pub fn insert(&mut self, span: RankSpan, id: u64) {
        self.ends.extend(ends(span, id));
    }

    /// Spans with one id may share an end, so remove them all together.
    pub fn remove(&mut self, span: RankSpan, id: u64) {
        for end in ends(span, id) {
            self.ends.remove(&end);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn containing(&self, point: Rank) -> impl Iterator<Item = u64> {
        let level_from = |level: u32| {
            let mut ends = self.ends.range((level, Rank::NULL, 0)..);
            ends.next().map(|end| end.0)
        };
        std::iter::successors(level_from(0), move |level| level_from(level + 1))
            .flat_map(move |level| {
                let block = point.block(level);
                let (from, to) = if point.block(level.saturating_sub(1)).low == block.low {
                    (block.low, point)
                } else {
                    (point, block.high)
                };
                self.ends.range((level, from, 0)..=(level, to, u64::MAX))
            })
            .map(|&(_, _, id)| id)
    }
}
