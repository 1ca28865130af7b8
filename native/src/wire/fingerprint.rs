//! A hash of rows that is the same however they are cut into segments.
//!
//! It is the polynomial whose coefficients are the hashes of the rows, at a random point, modulo
//! a prime. So that of a result follows from those of its segments, without a look at their rows.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use super::rows::Rows;

const PRIME: u64 = (1 << 61) - 1;

/// The key is random, so that no data can be made to collide.
static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
static POINT: LazyLock<u64> = LazyLock::new(|| hash("point") % PRIME);

pub fn hash(value: impl Hash) -> u64 {
    KEY.hash_one(value)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    value: u64,
    /// The point, raised to the number of rows.
    power: u64,
}

impl Fingerprint {
    pub const EMPTY: Self = Self { value: 0, power: 1 };

    pub fn of(rows: &Rows) -> Self {
        let of_row = |at| {
            let mut hasher = KEY.build_hasher();
            rows.row(at).for_each(|cell| cell.hash(&mut hasher));
            Self {
                value: hasher.finish() % PRIME,
                power: *POINT,
            }
        };
        (0..rows.row_count())
            .map(of_row)
            .fold(Self::EMPTY, Self::then)
    }

    /// The fingerprint of these rows with the `next` after them.
    pub fn then(self, next: Self) -> Self {
        Self {
            value: (multiply(self.value, next.power) + next.value) % PRIME,
            power: multiply(self.power, next.power),
        }
    }
}

fn multiply(first: u64, second: u64) -> u64 {
    let product = u128::from(first) * u128::from(second);
    // 2⁶¹ leaves a remainder of 1, so the high bits count as low ones do.
    ((product as u64 & PRIME) + (product >> 61) as u64) % PRIME
}
