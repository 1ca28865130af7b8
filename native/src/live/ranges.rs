//! Finds the spans of ranks that contain a given rank.
//!
//! A span's level is that of the smallest aligned block of 2^level ranks that
//! holds it. It crosses that block's middle, so it contains a rank of the block
//! exactly if its end in the same half lies at or beyond that rank.

use std::collections::BTreeSet;

use crate::changes::{Probe, Rank, RankSpan};

/// Each entry has a span's probe and level, one of its ends, and its id.
#[derive(Default)]
pub struct Ranges(BTreeSet<(Probe, u32, Rank, u64)>);

impl Ranges {
    /// The span must not be empty.
    pub fn insert(&mut self, probe: Probe, span: RankSpan, id: u64) {
        for end in [span.low, span.high] {
            self.0.insert((probe, span.level(), end, id));
        }
    }

    /// Spans with one id may share an end, so remove them all together.
    pub fn remove(&mut self, probe: Probe, span: RankSpan, id: u64) {
        for end in [span.low, span.high] {
            self.0.remove(&(probe, span.level(), end, id));
        }
    }

    pub fn containing(&self, probe: Probe, point: Rank) -> impl Iterator<Item = u64> {
        let level_from = move |level: u32| {
            let next = self.0.range((probe, level, Rank::NULL, 0)..).next()?;
            (next.0 == probe).then_some(next.1)
        };
        let levels = std::iter::successors(level_from(0), move |level| level_from(level + 1));
        levels.flat_map(move |level| {
            let block = point.block(level);
            let is_in_lower_half = point.block(level.saturating_sub(1)).low == block.low;
            let (from, to) = match is_in_lower_half {
                true => (block.low, point),
                false => (point, block.high),
            };
            let ends = (probe, level, from, 0)..=(probe, level, to, u64::MAX);
            self.0.range(ends).map(|it| it.3)
        })
    }
}
