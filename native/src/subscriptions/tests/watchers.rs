use super::*;

#[test]
fn a_watcher_is_asked_once_and_the_engine_runs_nothing_for_it() {
    let mut rig = Rig::with_watcher(&[A]);
    rig.write(ADD_TO_B);
    rig.expect_quiet();
    rig.write_with(ADD_TO_A, |news| news.cause = 7);
    rig.write_with(ADD_TO_A, |news| news.cause = 8);
    rig.expect(["1: run"]);
    rig.expect_quiet();
    assert_eq!(rig.start_watcher(1), 7);
}

#[test]
fn it_follows_the_queries_of_its_last_run_only() {
    let mut rig = Rig::with_watcher(&[A]);
    rig.write(ADD_TO_A);
    rig.expect(["1: run"]);
    rig.run_watcher(1, &[B]);
    assert_eq!(rig.query_count(), 1);
    rig.write(ADD_TO_A);
    rig.expect_quiet();
    rig.write(ADD_TO_B);
    rig.expect(["1: run"]);
    rig.unlisten(1);
    assert_eq!(rig.query_count(), 0);
}

/// Whether a watcher of `A` and `B` is asked again, if `write` lands just after the
/// snapshot of a run that reads only `query`.
fn is_dirtied(write: &str, query: &str) -> bool {
    let mut rig = Rig::with_watcher(&[A, B]);
    rig.write(ADD_TO_A);
    rig.start_watcher(1);
    rig.write(write);
    rig.read(1, query);
    rig.finish_watcher(1, Health::Sound, None);
    // The next request waits for the acknowledgement.
    rig.expect(["1: run"]);
    rig.acknowledge(1);
    !rig.events().is_empty()
}

#[test]
fn a_write_during_a_run_counts_if_it_touches_a_query_of_that_run() {
    assert!(is_dirtied(ADD_TO_A, A));
    assert!(!is_dirtied(ADD_TO_B, A));
}

#[test]
fn any_write_between_the_snapshot_and_a_new_query_counts() {
    assert!(is_dirtied(ADD_TO_B, "SELECT v FROM t WHERE id = 3"));
}

#[test]
fn listeners_and_watchers_share_a_query_and_its_region() {
    let mut rig = Rig::with_listener(A);
    rig.watch(2);
    rig.start_watcher(2);
    rig.write(ADD_TO_B);
    rig.read(2, A);
    rig.finish_watcher(2, Health::Sound, None);
    rig.acknowledge(2);
    rig.expect(["2: run"]);
    assert_eq!((rig.query_count(), rig.plans), (1, 1));

    rig.write(ADD_TO_A);
    rig.run();
    rig.expect(["2: run", "1: 1"]);
}

#[test]
fn a_watcher_that_joins_a_query_counts_its_changes_since_the_snapshot() {
    let mut rig = Rig::with_listener(A);
    rig.watch(2);
    rig.start_watcher(2);
    rig.write(ADD_TO_A);
    rig.read(2, A);
    rig.finish_watcher(2, Health::Sound, None);
    rig.acknowledge(2);
    rig.expect(["2: run", "2: run"]);
}

#[test]
fn a_query_outlives_its_listeners_for_a_watcher_but_keeps_no_cheap_result() {
    for leaves_during_run in [false, true] {
        let mut rig = Rig::with_watcher(&[A]);
        rig.listen(2, A);
        let run = rig.start();
        if leaves_during_run {
            rig.unlisten(2);
        }
        rig.finish(run);
        rig.unlisten(2);
        assert_eq!(rig.events().is_empty(), leaves_during_run);
        assert!((rig.subscriptions.lock().queries.values()).all(|it| it.result_bytes() == 0));
        rig.write(ADD_TO_A);
        rig.expect(["1: run"]);
        rig.expect_quiet();

        rig.listen(3, A);
        let run = rig.start();
        assert!(!run.start.stop.is_raised());
        rig.finish(run);
        rig.expect(["3: 1"]);
    }
}

#[test]
fn a_queued_run_whose_listeners_have_left_is_skipped() {
    let mut rig = Rig::with_watcher(&[A]);
    rig.listen(2, A);
    rig.unlisten(2);
    let rerun = rig.queue.pop_front().unwrap();
    assert!(rig.subscriptions.lock().start(&rerun).is_none());
    rig.listen(3, A);
    rig.run();
    rig.expect(["3: 0"]);
}

#[test]
fn a_region_from_an_older_schema_serves_nobody() {
    let mut rig = Rig::new();
    rig.watch(1);
    rig.start_watcher(1);
    rig.change_schema();
    rig.read(1, A);
    rig.finish_watcher(1, Health::Sound, None);
    rig.acknowledge(1);
    rig.expect(["1: run", "1: run"]);
    rig.run_watcher(1, &[A]);
    assert_eq!(rig.plans, 2);

    // Nor does one that comes late displace the current one.
    let (id, stale) = (1, rig.region(B));
    rig.subscriptions.lock().file_region(id, stale, 0);
    rig.write(ADD_TO_A);
    rig.expect(["1: run"]);
}

#[test]
fn a_watcher_does_not_displace_the_region_that_a_stream_has_filed() {
    let mut rig = Rig::with_listener(A);
    let (id, other) = (1, rig.region(B));
    rig.subscriptions.lock().offer_region(id, other, 0);
    rig.write(ADD_TO_A);
    rig.run();
    rig.expect(["1: 1"]);
}

#[test]
fn a_watcher_that_was_paused_is_asked_again() {
    for has_run in [false, true] {
        let mut rig = Rig::with_watcher(&[A]);
        rig.write(ADD_TO_A);
        if has_run {
            rig.start_watcher(1);
            rig.finish_watcher(1, Health::Sound, None);
        }
        rig.expect(["1: run"]);
        rig.decline(1);
        rig.expect(["1: run"]);
        assert_eq!(rig.reminder, None);
    }
}

#[test]
fn a_run_that_outlives_its_watcher_leaves_nothing() {
    let mut rig = Rig::with_watcher(&[A]);
    rig.unlisten(1);
    rig.run_watcher(1, &[A]);
    assert_eq!(rig.query_count(), 0);
    assert!(!rig.subscriptions.has_listeners());
}
