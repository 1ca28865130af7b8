use super::journals::patched;
use super::*;
use crate::scheduler::tests::rig::now;

const RUN: Duration = millis(10);
const REST: Duration = millis(10 * FULL_RUN_SHARE as u64);

/// Makes the next run a full one of `work`. Returns false if it has to wait.
fn run_in_full(rig: &mut Rig, work: Duration) -> bool {
    let Some(mut run) = rig.try_start() else {
        return false;
    };
    (run.start.full_work, run.start.upkeep.is_costly) = (work, true);
    rig.finish(run);
    true
}

fn watch_in_full(rig: &mut Rig) {
    rig.start_watcher(1);
    rig.read(1, A);
    let crate::subscriptions::loans::Loan::Granted(mut start) = rig.borrow(1, Purpose::AllRows)
    else {
        panic!("no loan")
    };
    start.upkeep.is_costly = true;
    rig.give_back(start);
    let report = WatchReport {
        full_work: RUN,
        ..WatchReport::default()
    };
    rig.report(1, report);
    rig.acknowledge(1);
}

/// Has listener 1, whose second change waits for the pacer.
fn held() -> Rig {
    let mut rig = Rig::new();
    rig.listen(1, A);
    for shown in ["1: 0", "1: 1"] {
        assert!(run_in_full(&mut rig, RUN));
        rig.expect([shown]);
        rig.acknowledge(1);
        rig.write(ADD_TO_A);
    }
    assert!(!run_in_full(&mut rig, RUN));
    rig
}

#[test]
fn a_first_change_shows_at_once_and_the_last_arrives_after_a_rest() {
    let mut rig = held();
    rig.write(ADD_TO_A);
    rig.pass(REST - millis(1));
    rig.expect_quiet();
    rig.pass(millis(1));
    assert!(run_in_full(&mut rig, RUN));
    rig.expect(["1: 3"]);
    rig.acknowledge(1);

    rig.pass(REST);
    rig.expect_quiet();
    assert!(rig.pauses.is_empty());
    rig.write(ADD_TO_A);
    assert!(run_in_full(&mut rig, RUN));
}

#[test]
fn neither_settled_nor_a_new_listener_waits() {
    let hurries: [fn(&mut Rig); 2] = [|rig| rig.settle(9), |rig| rig.listen(2, A)];
    for hurry in hurries {
        let mut rig = held();
        hurry(&mut rig);
        assert!(run_in_full(&mut rig, RUN));
        assert!(rig.events().contains(&"1: 2".into()));
    }
}

#[test]
fn nor_does_settled_wait_for_the_debt_of_a_run_under_way() {
    let mut rig = Rig::with_listener(A);
    rig.write(ADD_TO_A);
    let mut run = rig.start();
    (run.start.full_work, run.start.upkeep.is_costly) = (RUN, true);
    rig.write(ADD_TO_A);
    rig.settle(9);
    rig.finish(run);
    assert!(run_in_full(&mut rig, RUN));
}

#[test]
fn the_first_change_of_one_query_does_not_wait_for_the_debt_of_another() {
    let mut rig = held();
    rig.listen(2, B);
    rig.run();
    rig.write(ADD_TO_B);
    assert!(run_in_full(&mut rig, RUN));
}

#[test]
fn steady_writes_cost_all_queries_together_a_fifth_in_equal_shares() {
    let (mut rig, costs) = (Rig::new(), [1, 7, 30, 200].map(millis));
    for id in 0..4 {
        rig.listen(id, &format!("SELECT v + {id} FROM t"));
        rig.run();
    }
    let (start, mut work) = (now(), [Duration::ZERO; 4]);
    while now() - start < millis(30_000) {
        rig.write(ADD_TO_A);
        while let Some(at) = rig.queue.front().map(|it| it.id as usize - 1) {
            if run_in_full(&mut rig, costs[at]) {
                work[at] += costs[at];
            }
        }
        rig.pass(millis(10));
    }
    // The last run of each has not been paid for yet.
    let paid = work.iter().sum::<Duration>() - costs.iter().sum::<Duration>();
    assert!((millis(5700)..=millis(6000)).contains(&paid), "{work:?}");
    assert!(work.iter().all(|it| *it > millis(900)), "{work:?}");
}

#[test]
fn a_patch_does_not_wait_unless_the_last_turned_out_a_full_run() {
    let (mut rig, _) = patched();
    for has_to_wait in [false, false, true] {
        rig.write(ADD_TO_A);
        assert_eq!(!run_in_full(&mut rig, RUN), has_to_wait);
    }
    rig.pass(2 * REST);
    assert!(run_in_full(&mut rig, RUN));
    rig.write_with(ADD_TO_A, |news| news.is_incomplete = true);
    assert!(!run_in_full(&mut rig, RUN));
}

#[test]
fn a_watcher_is_paced_as_a_stream_is() {
    let mut rig = Rig::new();
    rig.watch(1);
    for _ in 0..2 {
        rig.expect(["1: run"]);
        watch_in_full(&mut rig);
        rig.write(ADD_TO_A);
    }
    rig.pass(REST - millis(1));
    rig.expect_quiet();
    rig.pass(millis(1));
    rig.expect(["1: run"]);
    watch_in_full(&mut rig);
    rig.write(ADD_TO_A);
    rig.expect_quiet();
    rig.settle(9);
    rig.expect(["9: [1]", "1: run"]);
}

#[test]
fn a_watcher_in_debt_runs_at_once_for_a_change_to_a_cheap_query() {
    let mut rig = Rig::with_watcher(&[A]);
    rig.write(ADD_TO_A);
    rig.start_watcher(1);
    rig.read(1, B);
    let report = WatchReport {
        full_work: RUN,
        ..WatchReport::default()
    };
    rig.report(1, report);
    rig.acknowledge(1);
    rig.expect(["1: run"]);
    rig.write(ADD_TO_B);
    rig.expect(["1: run"]);
}
