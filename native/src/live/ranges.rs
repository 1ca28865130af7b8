use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// Ranges of rowids, found by a rowid that they contain.
///
/// A range's level is that of the smallest aligned block of 2^level rowids that
/// holds it. It spans that block's middle, so it contains a rowid of the block
/// exactly if its end in the same half lies at or beyond that rowid.
#[derive(Default)]
pub struct Ranges {
    /// Level, one end, and the range's id.
    ends: BTreeSet<(u32, u64, u64)>,
}

/// Keeps the order.
fn unsigned(rowid: i64) -> u64 {
    rowid as u64 ^ (1 << 63)
}

fn ends(range: &RangeInclusive<i64>, id: u64) -> [(u32, u64, u64); 2] {
    let (low, high) = (unsigned(*range.start()), unsigned(*range.end()));
    let level = u64::BITS - (low ^ high).leading_zeros();
    [(level, low, id), (level, high, id)]
}

impl Ranges {
    /// The range must not be empty.
    pub fn insert(&mut self, range: &RangeInclusive<i64>, id: u64) {
        self.ends.extend(ends(range, id));
    }

    pub fn remove(&mut self, range: &RangeInclusive<i64>, id: u64) {
        for end in ends(range, id) {
            self.ends.remove(&end);
        }
    }

    pub fn containing(&self, rowid: i64) -> impl Iterator<Item = u64> {
        let point = unsigned(rowid);
        let level_from = |level: u32| self.ends.range((level, 0, 0)..).next().map(|end| end.0);
        std::iter::successors(level_from(0), move |level| level_from(level + 1))
            .flat_map(move |level| {
                let within_block = u64::MAX.checked_shr(u64::BITS - level).unwrap_or(0);
                let (from, to) = if point & within_block <= within_block / 2 {
                    (point & !within_block, point)
                } else {
                    (point, point | within_block)
                };
                self.ends.range((level, from, 0)..=(level, to, u64::MAX))
            })
            .map(|&(_, _, id)| id)
    }
}
