use super::*;
use crate::scheduler::tests::rig::new_client;

#[test]
fn a_write_runs_only_the_queries_whose_region_it_touches_and_each_once() {
    let mut rig = Rig::with_listener(A);
    rig.write(ADD_TO_B);
    rig.expect_quiet();
    rig.write(ADD_TO_A);
    rig.write(ADD_TO_A);
    rig.run();
    rig.expect(["1: 2"]);
    rig.expect_quiet();
    assert_eq!(rig.plans, 1);
}

#[test]
fn a_write_during_a_run_queues_another_when_that_ends() {
    let mut rig = Rig::new();
    rig.listen(1, A);
    let run = rig.start();
    rig.write(ADD_TO_A);
    rig.expect_quiet();
    rig.finish(run);
    rig.expect(["1: 0"]);
    rig.acknowledge(1);
    rig.run();
    rig.expect(["1: 1"]);
    rig.expect_quiet();
}

#[test]
fn an_unchanged_result_is_not_sent() {
    let mut rig = Rig::with_listener(A);
    rig.write(REWRITE_A);
    rig.run();
    rig.expect_quiet();
}

#[test]
fn a_listener_gets_one_event_at_a_time_and_skips_to_the_latest() {
    let mut rig = Rig::with_listener(A);
    for _ in 0..3 {
        rig.write(ADD_TO_A);
        rig.run();
    }
    rig.expect(["1: 1"]);
    rig.acknowledge(1);
    rig.expect(["1: 3"]);
    rig.acknowledge(1);
    rig.expect_quiet();
}

#[test]
fn a_dropped_event_is_sent_again_unless_it_has_been_undone() {
    let mut rig = Rig::with_listener(A);
    rig.write(ADD_TO_A);
    rig.run();
    rig.decline(1);
    rig.expect(["1: 1", "1: 1"]);
    rig.write("UPDATE t SET v = 0");
    rig.run();
    rig.decline(1);
    rig.expect_quiet();
}

#[test]
fn listeners_share_runs_but_a_new_one_takes_none_that_began_before_it() {
    let mut rig = Rig::with_listener(A);
    rig.write(ADD_TO_A);
    let run = rig.start();
    rig.listen(2, A);
    rig.finish(run);
    rig.expect(["1: 1"]);
    rig.run();
    rig.expect(["2: 1"]);
    assert_eq!(rig.query_count(), 1);
}

#[test]
fn the_last_listener_to_leave_stops_the_run() {
    let mut rig = Rig::new();
    (1..=3).for_each(|id| rig.listen(id, A));
    let run = rig.start();
    rig.unlisten(1);
    rig.unlisten(3);
    assert!(!run.start.stop.is_raised());
    rig.unlisten(2);
    assert!(run.start.stop.is_raised());
    rig.finish(run);
    rig.write(ADD_TO_A);
    rig.expect_quiet();
    assert_eq!(rig.query_count(), 0);
}

#[test]
fn a_client_that_is_gone_takes_only_its_own_subscribers_along() {
    let mut rig = Rig::with_watcher(&[B]);
    rig.listen(2, A);
    let gone = std::mem::replace(&mut rig.client, new_client());
    rig.listen(2, A);
    rig.subscriptions.lock().forget(&gone);
    rig.run();
    rig.expect(["2: 0"]);
    assert_eq!(rig.query_count(), 1);
    rig.unlisten(2);
    assert!(!rig.subscriptions.has_listeners());
}

#[test]
fn an_unknown_commit_runs_all_and_a_new_schema_plans_them_too() {
    let mut rig = Rig::with_listener(A);
    rig.write_with(ADD_TO_B, |news| news.is_incomplete = true);
    rig.run();
    assert_eq!(rig.plans, 1);
    rig.change_schema();
    rig.run();
    assert_eq!(rig.plans, 2);
}

#[test]
fn a_postponed_run_keeps_its_first_cause_and_its_need_for_a_plan() {
    let mut rig = Rig::with_listener(A);
    rig.write_with("ANALYZE", |it| (it.has_new_schema, it.cause) = (true, 7));
    let mut run = rig.start();
    rig.write_with(ADD_TO_A, |news| news.cause = 8);
    (rig.subscriptions.lock()).postpone(&run.rerun, &mut run.start);
    rig.queue.push_back(run.rerun);
    let run = rig.start();
    assert_eq!((run.start.cause, run.start.needs_plan), (7, true));
    rig.finish(run);
    rig.expect(["1: 1"]);
    rig.expect_quiet();
}

#[test]
fn a_run_is_expected_to_take_as_long_as_the_last_without_its_planning() {
    let mut rig = Rig::new();
    rig.listen(1, A);
    assert_eq!(rig.queue[0].cost, None);
    let mut run = rig.start();
    run.start.planning = millis(3);
    advance(millis(10));
    rig.finish(run);
    rig.write(ADD_TO_A);
    assert_eq!(rig.queue[0].cost, Some(millis(7)));
}
