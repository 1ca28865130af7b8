//! The re-runs that wait for a reader, ordered so that slow ones delay no quick one.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::client::shrink_if_drained;
use crate::subscriptions::Rerun;

#[derive(Default)]
pub struct Reruns {
    /// Those that are not known to be slow, in order of arrival.
    quick: VecDeque<Rerun>,
    /// The slow ones, ordered by when each would end if all shared one reader evenly, then by arrival.
    slow: BTreeMap<(Duration, u64), Rerun>,
    /// How long each slow one would have run by now, under that sharing.
    share: Duration,
    arrivals: u64,
    is_slow_turn: bool,
}

impl Reruns {
    pub fn push(&mut self, rerun: Rerun) {
        if rerun.is_slow() {
            self.arrivals += 1;
            let end = self.share + rerun.cost.unwrap_or_default();
            self.slow.insert((end, self.arrivals), rerun);
        } else {
            self.quick.push_back(rerun);
        }
    }

    pub fn has_next(&self, allows_slow: bool) -> bool {
        !self.quick.is_empty() || allows_slow && !self.slow.is_empty()
    }

    fn is_slow_next(&self, allows_slow: bool) -> bool {
        allows_slow && !self.slow.is_empty() && (self.is_slow_turn || self.quick.is_empty())
    }

    /// The one that [`Self::pop`] would give, unless that is slow.
    pub fn next_quick(&self, allows_slow: bool) -> Option<&Rerun> {
        self.quick
            .front()
            .filter(|_| !self.is_slow_next(allows_slow))
    }

    pub fn pop(&mut self, allows_slow: bool) -> Option<Rerun> {
        let is_slow = self.is_slow_next(allows_slow);
        self.is_slow_turn = !is_slow;
        if !is_slow {
            let next = self.quick.pop_front();
            shrink_if_drained(&mut self.quick);
            return next;
        }
        let sharers = self.slow.len() as u32;
        let (_, rerun) = self.slow.pop_first()?;
        self.share += rerun.cost.unwrap_or_default() / sharers;
        Some(rerun)
    }

    pub fn take_slow(&mut self) -> impl Iterator<Item = Rerun> + use<> {
        std::mem::take(&mut self.slow).into_values()
    }
}
