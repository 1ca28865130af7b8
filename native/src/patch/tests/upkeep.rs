//! When a query is worth patching, and when a patch gives up. Every time here is made up.

use std::time::Duration;

use super::Rig;
use crate::patch::{PatchBudget, Upkeep};
use crate::platform::clock;
use crate::platform::work_timer::Allowance;
use crate::sql::Sql;
use crate::tuning::{
    COSTLY_RUN, COSTLY_STEPS, MIN_PATCH_STEPS, MIN_PATCH_TIME, SLOW_RUNS, STEPS_PER_PATCHED_ROW,
    UNTIMED_WORK,
};

const INSTANT: Duration = Duration::from_nanos(1);

fn upkeep_of(sql: &str) -> Upkeep {
    let mut upkeep = Upkeep::default();
    upkeep.note_whole_read(&Sql::new(sql));
    upkeep
}

/// The upkeep of a costly query whose proof has been sought.
fn proven(sql: &str) -> Upkeep {
    let mut upkeep = upkeep_of(sql);
    upkeep.note_plain_run(COSTLY_STEPS, INSTANT);
    upkeep.proof = Some(Rig::new("CREATE TABLE t(v)").proof(sql));
    upkeep
}

/// Fails an attempt, and counts the plain runs until the next.
fn pause_after_failure(upkeep: &mut Upkeep) -> usize {
    upkeep.note_failure();
    let is_over = |_| {
        let is_over = upkeep.wants_parts();
        upkeep.note_plain_run(1, INSTANT);
        is_over
    };
    (0..1000).position(is_over).unwrap()
}

#[test]
fn one_run_of_many_steps_makes_a_query_costly_for_good() {
    let mut upkeep = upkeep_of("SELECT v FROM t");
    upkeep.note_plain_run(COSTLY_STEPS - 1, INSTANT);
    assert!(!upkeep.wants_parts());
    upkeep.note_plain_run(COSTLY_STEPS, INSTANT);
    assert!(upkeep.wants_parts());
    upkeep.note_plain_run(1, INSTANT);
    assert!(upkeep.wants_parts());
}

#[test]
fn slow_runs_count_only_in_a_row() {
    let mut upkeep = upkeep_of("SELECT v FROM t");
    for (last, is_costly) in [(COSTLY_RUN - INSTANT, false), (COSTLY_RUN, true)] {
        for _ in 1..SLOW_RUNS {
            upkeep.note_plain_run(1, COSTLY_RUN);
            assert!(!upkeep.wants_parts());
        }
        upkeep.note_plain_run(1, last);
        assert_eq!(upkeep.wants_parts(), is_costly);
    }
}

#[test]
fn a_join_or_a_subquery_is_costly_from_the_start() {
    assert!(upkeep_of("SELECT 1 FROM t JOIN u").wants_parts());
    assert!(upkeep_of("SELECT (SELECT 1 FROM u) FROM t").wants_parts());
    assert!(!upkeep_of("SELECT 'JOIN' FROM t").wants_parts());
}

#[test]
fn a_bare_count_is_read_only_after_a_slow_run() {
    assert!(proven("SELECT sum(v) FROM t").wants_parts());
    let mut upkeep = proven("SELECT count(*) FROM t");
    assert!(!upkeep.wants_parts());
    upkeep.note_plain_run(1, COSTLY_RUN);
    assert!(upkeep.wants_parts());
}

#[test]
fn a_refusal_lasts_until_the_schema_changes() {
    let sql = "SELECT v FROM t ORDER BY random()";
    let mut upkeep = proven(sql);
    upkeep.note_plain_run(COSTLY_STEPS, COSTLY_RUN);
    assert!(!upkeep.wants_parts());
    upkeep.adapt_to(1);
    assert!(upkeep.wants_parts());
}

#[test]
fn the_pause_after_a_failure_doubles_until_a_patch_succeeds() {
    let mut upkeep = upkeep_of("SELECT 1 FROM t JOIN u");
    let pauses = [(); 9].map(|()| pause_after_failure(&mut upkeep));
    assert_eq!(pauses, [0, 1, 3, 7, 15, 31, 63, 63, 63]);
    upkeep.note_patch();
    assert_eq!(pause_after_failure(&mut upkeep), 0);
}

#[test]
fn a_patch_may_take_half_the_steps_and_all_the_time_of_a_large_run() {
    let second = Duration::from_secs(1);
    let budget = PatchBudget::after_full_run(2000 * STEPS_PER_PATCHED_ROW, second);
    assert_eq!(budget.0.steps, 1000 * STEPS_PER_PATCHED_ROW);
    assert_eq!(budget.0.time, Some(second));
    assert!(budget.allows(999) && !budget.allows(1000));
}

#[test]
fn the_budget_of_a_small_run_has_floors() {
    let PatchBudget(budget) = PatchBudget::after_full_run(1, INSTANT);
    assert_eq!(budget.steps, MIN_PATCH_STEPS);
    assert!(budget.time >= Some(MIN_PATCH_TIME));
}

#[test]
fn waiting_for_a_core_uses_up_no_budget() {
    let (start, millis) = (clock::now(), Duration::from_millis);
    let unread = || panic!("the stopwatch was read before the time could be up");
    let mut allowance = Allowance::new(millis(10), start);
    assert!(!allowance.is_spent(start + UNTIMED_WORK - INSTANT, unread));
    assert!(!allowance.is_spent(start + millis(500), || millis(4)));
    assert!(!allowance.is_spent(start + millis(505), unread));
    assert!(!allowance.is_spent(start + millis(506), || millis(9)));
    assert!(allowance.is_spent(start + millis(507), || millis(10)));
}
