//! Live queries whose last run read the clock, and so can change without a commit.
//!
//! Such a query gets a *tick* at the start of a second, which is when most of SQLite's
//! times change. It skips as many as keep it within its share of a core.

use std::time::Duration;

use super::{Rerun, Stage, State, Subscriptions};
use crate::client::ScopeId;
use crate::platform::clock;
use crate::tuning::TICK_SHARE;

/// What a tick is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ticker {
    Query(u64),
    Watcher(ScopeId),
}

/// How long a query that takes `cost` waits, when the time of day is `unix_millis`.
fn wait_for_tick(cost: Duration, unix_millis: u64) -> Duration {
    let earliest = unix_millis + (cost * TICK_SHARE).as_millis() as u64;
    Duration::from_millis((earliest / 1000 + 1) * 1000 - unix_millis)
}

impl State {
    /// Notes the end of a run, with its `cost` if it read the clock. Returns the wait for its tick.
    #[inline]
    pub(super) fn plan_tick(&mut self, ticker: Ticker, cost: Option<Duration>) -> Option<Duration> {
        let Some(cost) = cost else {
            if !self.tickers.is_empty() {
                self.tickers.remove(&ticker);
            }
            return None;
        };
        // The lesser of two, since a run in which the app was suspended seems to take hours.
        let previous = self.tickers.insert(ticker, cost).unwrap_or_default();
        Some(wait_for_tick(
            cost.min(previous),
            clock::unix_millis() as u64,
        ))
    }

    fn outdate(&mut self, ticker: Ticker) -> Option<Rerun> {
        match ticker {
            Ticker::Query(id) => self.queries.get_mut(&id)?.invalidate(id, 0),
            Ticker::Watcher(key) => {
                self.watchers.outdate(key);
                None
            }
        }
    }
}

impl Subscriptions {
    /// Has those of `due` run again that still read the clock. One that is running plans its own tick.
    pub fn tick(&self, mut due: Vec<Ticker>) -> Vec<Rerun> {
        let state = &mut *self.state.lock();
        due.retain(|ticker| {
            let is_idle = match ticker {
                Ticker::Query(id) => state
                    .queries
                    .get(id)
                    .is_some_and(|it| it.stage == Stage::Idle),
                Ticker::Watcher(key) => state.watchers.is_idle(*key),
            };
            is_idle && state.tickers.contains_key(ticker)
        });
        due.into_iter().filter_map(|it| state.outdate(it)).collect()
    }

    /// Has all that read the clock run again, without waiting for their ticks.
    pub fn tick_all(&self) -> Vec<Rerun> {
        let state = &mut *self.state.lock();
        let all: Vec<_> = state.tickers.keys().copied().collect();
        all.into_iter().filter_map(|it| state.outdate(it)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tick_is_at_the_first_second_that_keeps_a_query_within_its_share() {
        let wait = |cost, now| wait_for_tick(Duration::from_millis(cost), now).as_millis();
        assert_eq!(wait(0, 7_000), 1000);
        assert_eq!(wait(0, 7_300), 700);
        assert_eq!(wait(9, 7_009), 991);
        assert_eq!(wait(10, 7_010), 1990);
        assert_eq!(wait(250, 7_250), 25_750);
    }

    #[test]
    fn one_run_that_was_held_up_does_not_put_off_the_tick() {
        let (mut state, hour) = (State::default(), Duration::from_secs(3600));
        let mut wait = |cost| state.plan_tick(Ticker::Query(1), cost);
        for cost in [hour, Duration::ZERO, hour] {
            assert!(wait(Some(cost)).unwrap() <= Duration::from_secs(1));
        }
        assert!(wait(Some(hour)).unwrap() >= TICK_SHARE * hour);
        assert_eq!(wait(None), None);
    }
}
