//! Decides whether patching a query pays, going by its runs so far.
//!
//! A query starts with a plain run. Once it proves costly, a full run also reads its [`Parts`],
//! which are kept until a patch fails. Each further failure doubles the number of plain runs
//! before the next attempt. Nothing here reads a clock: the caller says what each run took.

use std::time::Duration;

use super::proof::Verdict;
use super::shape::Parts;
use crate::platform::work_timer::COUNTS_ONLY_WORK;
use crate::sql::Sql;
use crate::sql::tokens::tokens;
use crate::sqlite::{Budget, CommitNumber};
use crate::tuning::{
    COSTLY_FIRST_RUN, COSTLY_RUN, COSTLY_STEPS, MAX_PAUSE_DOUBLINGS, MIN_PATCH_ELAPSED_TIME,
    MIN_PATCH_STEPS, MIN_PATCH_TIME, SLOW_RUNS, STEPS_PER_PATCHED_ROW,
};
use crate::wire::segments::Segments;

/// What one live query carries from each run to the next.
#[derive(Default)]
pub struct Upkeep {
    /// The schema epoch that it holds for.
    epoch: Option<u64>,
    /// The query's proof or its refusal, once a run has worked that out.
    pub proof: Option<Verdict>,
    pub kept: Option<Box<Kept>>,
    /// The result of a costly query that has no parts, if watchers follow it.
    pub plain: Option<Box<PlainResult>>,
    pub is_costly: bool,
    pub has_run: bool,
    /// Whether anyone has asked for more than its first row.
    pub is_read_whole: bool,
    /// Whether its result has turned out too long to keep for the sake of the first row.
    pub is_long: bool,
    /// How many plain runs in a row took long. Steps miss some: `count(*)` is a single one.
    slow_runs: u8,
    /// How many attempts in a row were wasted.
    failures: u8,
    /// How many plain runs are left before the next attempt.
    pause: u8,
}

/// The result that the next run can patch.
pub struct Kept {
    pub parts: Box<dyn Parts>,
    /// What the parts gave when they were last read or patched.
    pub rows: Segments,
    /// The parts show one commit, unless a patch was stopped on its way to another.
    pub commits: CommitRange,
    pub budget: PatchBudget,
    /// How long the last patch took.
    pub cost: Duration,
}

/// A result that serves other snapshots too, for as long as no commit concerns its query.
pub struct PlainResult {
    pub rows: Segments,
    pub is_whole: bool,
    pub commit: CommitNumber,
    /// How much news had been published before its snapshot.
    pub news: u64,
}

/// The states of a file from that after one commit to that after another.
#[derive(Clone, Copy)]
pub struct CommitRange {
    pub first: CommitNumber,
    pub last: CommitNumber,
}

impl CommitRange {
    pub fn only(commit: CommitNumber) -> Self {
        Self {
            first: commit,
            last: commit,
        }
    }

    pub fn including(mut self, commit: CommitNumber) -> Self {
        if self.first.is_after(commit) {
            self.first = commit;
        } else if commit.is_after(self.last) {
            self.last = commit;
        }
        self
    }

    /// Whether all commits between its states are known, once this one has been published.
    pub fn is_known_by(self, published: Option<CommitNumber>) -> bool {
        self.first == self.last || published.is_some_and(|it| !self.last.is_after(it))
    }
}

/// The work after which a patch gives way to a full run.
#[derive(Clone, Copy)]
pub struct PatchBudget(pub Budget);

impl PatchBudget {
    /// The budget of a query whose full run took these steps and this time.
    ///
    /// The steps decide nearly always, and no other load affects them. The time is there for work
    /// that takes few steps, such as a slow function, so its floor is far above an ordinary patch.
    pub fn after_full_run(steps: u64, time: Duration) -> Self {
        let floor = match COUNTS_ONLY_WORK {
            true => MIN_PATCH_TIME,
            false => MIN_PATCH_ELAPSED_TIME,
        };
        Self(Budget {
            steps: MIN_PATCH_STEPS.max(steps / 2),
            time: Some(floor.max(time)),
        })
    }

    /// Whether a patch for so many changed rows has a chance to end within the budget.
    pub fn allows(self, rows: usize) -> bool {
        rows as u64 * STEPS_PER_PATCHED_ROW < self.0.steps
    }
}

impl Upkeep {
    /// Forgets all that depends on the schema.
    pub fn reset(&mut self) {
        *self = Self {
            is_costly: self.is_costly,
            has_run: self.has_run,
            is_read_whole: self.is_read_whole,
            slow_runs: self.slow_runs,
            ..Self::default()
        };
    }

    /// Does that unless the schema is still the one of `epoch`.
    #[inline]
    pub fn adapt_to(&mut self, epoch: u64) {
        if self.epoch != Some(epoch) {
            self.reset();
            self.epoch = Some(epoch);
        }
    }

    #[inline]
    pub fn note_whole_read(&mut self, sql: &Sql) {
        if !std::mem::replace(&mut self.is_read_whole, true) {
            // Narrowing cannot tell which rows of a joined table matter, so even a quick join gains.
            let mut later = tokens(sql.text()).skip(1);
            self.is_costly |= later.any(|it| it.is_any(&["JOIN", "SELECT"]));
        }
    }

    /// Whether the next full run should read the query's parts.
    pub fn wants_parts(&self) -> bool {
        let would_pay = match &self.proof {
            None => true,
            Some(Ok(proof)) => self.slow_runs > 0 || !proof.shape.is_slow_to_read(),
            Some(Err(_)) => false,
        };
        self.is_costly && self.pause == 0 && would_pay && (self.is_read_whole || !self.is_long)
    }

    /// Whether it has no parts only because no run has tried to read them yet.
    pub fn lacks_parts(&self) -> bool {
        self.kept.is_none() && self.failures == 0 && self.wants_parts()
    }

    /// Notes the thread's own time for the first run, since no later one may come before a write.
    pub fn note_first_run(&mut self, work: Duration) {
        self.is_costly |= work >= COSTLY_FIRST_RUN;
    }

    pub fn note_plain_run(&mut self, steps: u64, time: Duration) {
        self.slow_runs = if time < COSTLY_RUN {
            0
        } else {
            self.slow_runs.saturating_add(1)
        };
        self.is_costly |= steps >= COSTLY_STEPS || self.slow_runs >= SLOW_RUNS;
        self.pause = self.pause.saturating_sub(1);
    }

    pub fn note_patch(&mut self) {
        self.failures = 0;
    }

    pub fn note_failure(&mut self) {
        self.pause = (1 << self.failures) - 1;
        self.failures = (self.failures + 1).min(MAX_PAUSE_DOUBLINGS);
    }
}
