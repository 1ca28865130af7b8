//! Shares a fifth of a core among the queries and watches that run in full while writes go on.
//!
//! A full run of 10 ms leaves a *debt* of 10 ms, and its owner's next run waits until that is paid.
//! All debts together are paid at a fifth of real time, in equal shares. So this one takes 50 ms
//! alone, and 100 ms beside that of a run which took a second. Whoever has no debt runs at once.

use std::collections::BTreeSet;
use std::time::Duration;

use foldhash::HashMap;

use super::cycle::CycleId;
use crate::platform::clock::Instant;
use crate::tuning::FULL_RUN_SHARE;

#[derive(Default)]
pub struct Pacer {
    debts: HashMap<CycleId, Debt>,
    by_end: BTreeSet<(Duration, CycleId)>,
    /// How much a debtor would have paid who had been one from the start, and when that was so.
    paid: Duration,
    paid_at: Option<Instant>,
    /// The earliest call of [`Self::ring`] that has been asked for.
    alarm: Option<Instant>,
}

struct Debt {
    /// The debt is paid when [`Pacer::paid`] gets here.
    end: Duration,
    /// Whether it is for more than one run, because one that looked like a patch was not.
    has_grown: bool,
}

impl Pacer {
    /// Notes a full run that has just ended. Returns the wait until [`Self::ring`] has to be called,
    /// unless an earlier call has been asked for.
    pub fn charge(&mut self, id: CycleId, work: Duration, now: Instant) -> Option<Duration> {
        self.pay(now);
        let known = self.debts.get(&id).map(|it| it.end);
        self.forgive(id);
        let end = known.unwrap_or_default().max(self.paid) + work;
        let has_grown = known.is_some();
        self.debts.insert(id, Debt { end, has_grown });
        self.by_end.insert((end, id));
        self.next_alarm(now)
    }

    /// Whether the next run of `id` has to wait. One that will probably be a patch need not.
    #[inline]
    pub fn holds(&self, id: CycleId, looks_like_patch: impl FnOnce() -> bool) -> bool {
        !self.debts.is_empty()
            && (self.debts.get(&id)).is_some_and(|it| it.has_grown || !looks_like_patch())
    }

    pub fn forgive(&mut self, id: CycleId) {
        if let Some(debt) = self.debts.remove(&id) {
            self.by_end.remove(&(debt.end, id));
        }
    }

    /// Returns those who have paid, and a wait as [`Self::charge`] does.
    pub fn ring(&mut self, now: Instant) -> (Vec<CycleId>, Option<Duration>) {
        self.alarm.take_if(|alarm| *alarm <= now);
        self.pay(now);
        let is_paid = |(end, _): &&(Duration, CycleId)| *end <= self.paid;
        let free: Vec<_> = (self.by_end.iter().take_while(is_paid).map(|it| it.1)).collect();
        free.iter().for_each(|&id| self.forgive(id));
        (free, self.next_alarm(now))
    }

    /// Shares the time since the last call among those who still owed something.
    fn pay(&mut self, now: Instant) {
        let since = self.paid_at.replace(now).unwrap_or(now);
        let mut left = now.saturating_duration_since(since);
        for (index, (end, _)) in self.by_end.iter().enumerate() {
            let slowness = FULL_RUN_SHARE * (self.by_end.len() - index) as u32;
            let Some(rest) = left.checked_sub(end.saturating_sub(self.paid) * slowness) else {
                self.paid += left / slowness;
                return;
            };
            (self.paid, left) = (self.paid.max(*end), rest);
        }
    }

    fn next_alarm(&mut self, now: Instant) -> Option<Duration> {
        let owed = self.by_end.first()?.0.saturating_sub(self.paid);
        let wait = owed * FULL_RUN_SHARE * self.by_end.len() as u32;
        let is_sooner = self.alarm.is_none_or(|alarm| now + wait < alarm);
        is_sooner.then(|| {
            self.alarm = Some(now + wait);
            wait
        })
    }
}
