//! Adds reals without rounding, so that the order does not matter and a value can be taken out again.

use smallvec::SmallVec;

/// A sum as a few reals of rising magnitude whose bits do not overlap, after Shewchuk.
/// The caller keeps the values far enough from the largest real that no sum overflows.
#[derive(Clone, Default, PartialEq)]
pub struct ExactSum(pub SmallVec<[f64; 2]>);

impl ExactSum {
    #[inline]
    pub fn add(&mut self, mut value: f64) {
        let mut kept = 0;
        for at in 0..self.0.len() {
            let lost;
            (value, lost) = two_sum(value, self.0[at]);
            if lost != 0.0 {
                self.0[kept] = lost;
                kept += 1;
            }
        }
        self.0.truncate(kept);
        if value != 0.0 {
            self.0.push(value);
        }
    }

    /// A real holds only 53 bits, so the integer goes in two halves.
    pub fn add_integer(&mut self, value: i64) {
        let low = value % (1 << 32);
        self.add((value - low) as f64);
        self.add(low as f64);
    }

    /// The real that is nearest to the sum.
    pub fn rounded(&self) -> f64 {
        let (mut falling, mut sum) = (self.0.iter().rev(), 0.0);
        while let Some(&next) = falling.next() {
            let lost;
            (sum, lost) = two_sum(sum, next);
            if lost != 0.0 {
                // If exactly half a unit was lost, the smaller values decide which way it goes.
                let other = sum + 2.0 * lost;
                let leans = falling.next().is_some_and(|it| (*it < 0.0) == (lost < 0.0));
                return if leans && other - sum == 2.0 * lost {
                    other
                } else {
                    sum
                };
            }
        }
        sum
    }
}

/// The rounded sum, and what the rounding lost.
#[inline]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{RngAlgorithm, TestRng};

    use super::ExactSum;

    #[test]
    fn it_is_the_nearest_real_after_any_additions_and_removals() {
        let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        // These values are whole, so 128 bits hold their exact sum. Few bits make ties likely.
        for bits in [1, 3, 53] {
            let (mut sum, mut exact, mut held) = (ExactSum::default(), 0, Vec::<i128>::new());
            for _ in 0..20_000 {
                let digits = i128::from(random.next_u64() as i64 >> (63 - bits));
                let mut value = digits << (random.next_u32() % (118 - bits));
                match held.len() > random.next_u32() as usize % 9 {
                    true => value = -held.remove(0),
                    false => held.push(value),
                }
                sum.add(value as f64);
                exact += value;
                assert_eq!(sum.rounded(), exact as f64, "{held:?}");
            }
        }
    }
}
