//! Decides whether patching a query pays, going by its runs so far.
//!
//! A query starts with plain runs. Once it proves costly, a full run also reads its [`Parts`],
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
    COSTLY_RUN, COSTLY_STEPS, MAX_PAUSE_DOUBLINGS, MIN_PATCH_ELAPSED_TIME, MIN_PATCH_STEPS,
    MIN_PATCH_TIME, SLOW_RUNS, STEPS_PER_PATCHED_ROW,
};

/// What one live query carries from each run to the next.
#[derive(Default)]
pub struct Upkeep {
    /// The query's proof or its refusal, once a run has worked that out.
    pub proof: Option<Verdict>,
    pub kept: Option<Box<Kept>>,
    pub is_costly: bool,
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
    /// The last commit that the parts show.
    pub commit: CommitNumber,
    pub budget: PatchBudget,
    /// How long the last patch took.
    pub cost: Duration,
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
    pub fn reset(&mut self, sql: &Sql) {
        // Narrowing cannot tell which rows of a joined table matter, so even a quick join gains.
        let mut later = tokens(sql.text()).skip(1);
        *self = Self {
            is_costly: self.is_costly || later.any(|it| it.is_any(&["JOIN", "SELECT"])),
            slow_runs: self.slow_runs,
            ..Self::default()
        };
    }

    /// Whether the next full run should read the query's parts.
    pub fn wants_parts(&self) -> bool {
        let would_pay = match &self.proof {
            None => true,
            Some(Ok(proof)) => self.slow_runs > 0 || !proof.shape.is_slow_to_read(),
            Some(Err(_)) => false,
        };
        self.is_costly && self.pause == 0 && would_pay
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
