use super::journals::{backlog, patched};
use super::*;
use crate::patch::CommitRange;
use crate::subscriptions::Start;
use crate::subscriptions::loans::Loan;

/// Starts a run of watcher 2 that reads the list, and forgets the events so far.
fn start_watching(rig: &mut Rig) {
    rig.watch(2);
    rig.start_watcher(2);
    rig.read(2, LIST);
    rig.events();
}

#[track_caller]
fn granted(loan: Loan) -> Start {
    let Loan::Granted(start) = loan else {
        panic!("no loan")
    };
    start
}

/// Has the listeners' run patch the parts up to the latest commit.
fn patch(rig: &mut Rig) {
    let mut run = rig.start();
    run.start.upkeep.kept.as_mut().unwrap().commits = CommitRange::only(rig.commit_number());
    rig.finish(run);
}

#[test]
fn a_watcher_borrows_the_parts_of_a_stream_whose_run_waits_meanwhile() {
    let (mut rig, _) = patched();
    start_watching(&mut rig);
    let start = granted(rig.borrow(2, Purpose::AllRows));
    assert!(start.upkeep.kept.is_some());
    rig.write(ADD_TO_A);
    assert!(rig.try_start().is_none());
    rig.write(ADD_TO_A);
    rig.expect_quiet();
    rig.give_back(start);
    assert!(rig.start().start.upkeep.kept.is_some());
    assert!(matches!(rig.borrow(2, Purpose::AllRows), Loan::Taken));
    assert!(matches!(rig.borrow(2, Purpose::FirstRow), Loan::Taken));
}

#[test]
fn a_waiting_watcher_goes_before_the_next_run_of_the_stream() {
    let (mut rig, _) = patched();
    start_watching(&mut rig);
    rig.subscriptions.lock().note_borrower(1, true);
    rig.write(ADD_TO_A);
    assert!(rig.try_start().is_none());
    rig.subscriptions.lock().note_borrower(1, false);
    let start = granted(rig.borrow(2, Purpose::AllRows));
    rig.give_back(start);
    rig.run();
}

#[test]
fn a_first_row_does_not_wait_for_a_plain_run_of_the_whole() {
    let mut rig = Rig::new();
    rig.listen(1, LIST);
    let _run = rig.start();
    start_watching(&mut rig);
    assert!(matches!(rig.borrow(2, Purpose::FirstRow), Loan::Refused));
}

#[test]
fn a_journal_leads_back_to_the_snapshot_of_a_watcher_until_that_ends() {
    let (mut rig, snapshot) = patched();
    start_watching(&mut rig);
    for _ in 0..3 {
        rig.write(ADD_TO_A);
        patch(&mut rig);
    }
    assert_eq!(backlog(&rig, snapshot), "3 logs, 3 rows");
    rig.finish_watcher(2, Health::Sound, None);
    rig.write(ADD_TO_A);
    patch(&mut rig);
    assert_eq!(backlog(&rig, snapshot), "lost");
}

#[test]
fn a_watcher_that_never_ends_costs_the_stream_no_full_run() {
    let (mut rig, snapshot) = patched();
    start_watching(&mut rig);
    for _ in 0..MAX_JOURNAL_LOGS + 1 {
        let shown = rig.commit_number();
        rig.write(ADD_TO_A);
        assert_eq!(backlog(&rig, shown), "1 logs, 1 rows");
        patch(&mut rig);
    }
    assert_eq!(backlog(&rig, snapshot), "lost");
}

#[test]
fn a_journal_that_opens_after_a_snapshot_knows_what_it_has_missed() {
    for (write, expected) in [("UPDATE t SET v = v", "1 logs, 1 rows"), (ADD_TO_A, "lost")] {
        let mut rig = Rig::new();
        start_watching(&mut rig);
        let (snapshot, proof) = (rig.commit_number(), rig.database.proof(LIST).unwrap());
        rig.write(write);
        let start = granted(rig.borrow(2, Purpose::AllRows));
        (rig.subscriptions.lock()).open_journal(1, &proof.needs, start.news);
        rig.write(ADD_TO_B);
        assert_eq!(backlog(&rig, snapshot), expected);
    }
}

#[test]
fn a_snapshot_from_before_a_new_schema_borrows_nothing() {
    let (mut rig, _) = patched();
    start_watching(&mut rig);
    rig.change_schema();
    assert!(matches!(rig.borrow(2, Purpose::AllRows), Loan::Refused));
}

#[test]
fn the_parts_outlast_the_listeners_for_a_watcher() {
    let (mut rig, first) = patched();
    start_watching(&mut rig);
    rig.unlisten(1);
    rig.write(ADD_TO_A);
    assert_eq!(backlog(&rig, first), "1 logs, 1 rows");
    assert!(
        granted(rig.borrow(2, Purpose::AllRows))
            .upkeep
            .kept
            .is_some()
    );
}

#[test]
fn parts_are_read_after_a_first_result_and_settling_waits_for_that() {
    let mut rig = Rig::new();
    rig.listen(1, A);
    let mut run = rig.start();
    (run.start.upkeep.has_run, run.start.upkeep.is_costly) = (true, true);
    rig.finish(run);
    rig.acknowledge(1);
    rig.settle(9);
    rig.expect(["1: 0", "9: [1]"]);
    assert!(rig.queue.pop_front().unwrap().is_preparing);
    let mut start = rig.subscriptions.lock().start_preparing(1).unwrap();
    (rig.subscriptions.lock()).finish_preparing(1, &mut start, false);
    rig.expect(["9: [1]"]);
    rig.expect_quiet();
}
