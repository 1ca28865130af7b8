use super::*;

#[test]
fn any_commit_repeats_a_failed_run_and_the_same_error_is_sent_once() {
    let mut rig = Rig::with_listener(A);
    rig.write(ADD_TO_A);
    rig.fail(error());
    rig.expect(["1: error"]);
    rig.acknowledge(1);
    assert_eq!(rig.reminder, None);
    rig.write(ADD_TO_B);
    rig.fail(error());
    rig.expect_quiet();

    rig.write(ADD_TO_B);
    rig.run();
    rig.expect(["1: 1"]);
    rig.write(ADD_TO_B);
    rig.expect_quiet();
}

#[test]
fn any_commit_during_a_run_that_fails_may_have_mended_it() {
    let mut rig = Rig::new();
    rig.listen(1, A);
    let mut run = rig.start();
    rig.write(ADD_TO_B);
    run.outcome = Err(error());
    rig.finish(run);
    let run = rig.start();
    rig.write(ADD_TO_B);
    rig.finish(run);
    rig.acknowledge(1);
    rig.expect(["1: error", "1: 0"]);
    rig.expect_quiet();
}

#[test]
fn any_commit_repeats_a_watcher_that_failed() {
    let mut rig = Rig::with_watcher(&[A]);
    rig.write(ADD_TO_A);
    rig.start_watcher(1);
    rig.finish_watcher(1, Health::Failed, None);
    rig.acknowledge(1);
    rig.expect(["1: run"]);
    rig.write(ADD_TO_B);
    rig.expect(["1: run"]);
    rig.run_watcher(1, &[A]);
    rig.write(ADD_TO_B);
    rig.expect_quiet();
}

#[test]
fn a_passing_fault_is_retried_ever_more_seldom_until_it_ends() {
    let mut rig = Rig::new();
    rig.listen(1, A);
    for retries in 0..MAX_RETRY_DOUBLINGS + 2 {
        rig.fail(busy());
        assert_eq!(
            rig.wait(),
            FIRST_RETRY * (1 << retries.min(MAX_RETRY_DOUBLINGS))
        );
    }
    rig.run();
    assert_eq!(rig.reminder, None);
    // Runs that commits cause do not lengthen the wait.
    for _ in 0..3 {
        rig.write(ADD_TO_A);
        rig.fail(busy());
    }
    assert_eq!(rig.wait(), FIRST_RETRY);
}

#[test]
fn a_watcher_whose_snapshot_failed_is_retried_after_a_wait() {
    let mut rig = Rig::new();
    rig.watch(1);
    for (has_begun, wait) in [(false, FIRST_RETRY), (true, 2 * FIRST_RETRY)] {
        rig.expect(["1: run"]);
        if has_begun {
            rig.start_watcher(1);
        }
        rig.acknowledge(1);
        rig.expect_quiet();
        assert_eq!(rig.wait(), wait);
    }
    rig.expect(["1: run"]);
}

#[test]
fn a_tick_is_at_the_first_second_that_keeps_a_query_within_its_share() {
    for (cost, time, wait) in [
        (0, 7_000, 1000),
        (0, 7_300, 700),
        (9, 7_009, 991),
        (10, 7_010, 1990),
        (250, 7_250, 25_750),
    ] {
        let mut rig = Rig::new();
        set_time_of_day(time);
        rig.listen(1, A);
        rig.run_on_clock(millis(cost));
        rig.wait();
        rig.run_on_clock(millis(cost));
        assert_eq!(rig.wait(), millis(wait));
    }
}

#[test]
fn one_run_that_was_held_up_does_not_put_off_the_tick() {
    let (mut rig, hour) = (Rig::new(), Duration::from_secs(3600));
    rig.listen(1, A);
    for cost in [hour, Duration::ZERO, hour] {
        rig.run_on_clock(cost);
        assert!(rig.wait() <= millis(1000));
    }
    rig.run_on_clock(hour);
    assert!(rig.wait() >= TICK_SHARE * hour);
    rig.run();
    assert_eq!(rig.reminder, None);
}

#[test]
fn a_tick_is_ignored_during_a_run_and_once_the_query_no_longer_reads_the_clock() {
    let mut rig = Rig::new();
    rig.listen(1, A);
    rig.run_on_clock(Duration::ZERO);
    let tick = rig.reminder;
    rig.write(ADD_TO_A);
    let run = rig.start();
    rig.wait();
    rig.finish(run);
    rig.reminder = tick;
    rig.wait();
    assert_eq!(rig.queue.len(), 0);
}

#[test]
fn a_watcher_ticks_as_a_stream_does() {
    let mut rig = Rig::new();
    set_time_of_day(7_300);
    rig.watch(1);
    rig.start_watcher(1);
    rig.finish_watcher(1, Health::Sound, Some(Duration::ZERO));
    rig.acknowledge(1);
    rig.expect(["1: run"]);
    assert_eq!(rig.wait(), millis(700));
    rig.expect(["1: run"]);
}

#[test]
fn a_refresh_brings_retries_and_ticks_forward_and_runs_nothing_else() {
    let mut rig = Rig::with_listener(A);
    rig.listen(2, B);
    rig.fail(busy());
    rig.listen(3, "SELECT 3");
    rig.run_on_clock(Duration::ZERO);
    rig.listen(4, "SELECT 4");
    rig.fail(error());
    rig.refresh();
    let mut due: Vec<_> = rig
        .queue
        .iter()
        .map(|it| it.definition.sql.text())
        .collect();
    due.sort_unstable();
    assert_eq!(due, ["SELECT 3", B]);

    (1..=4).for_each(|id| rig.unlisten(id));
    let reminders = &rig.subscriptions.lock().reminders;
    assert!(reminders.failed.is_empty() && reminders.timers.is_empty());
}
