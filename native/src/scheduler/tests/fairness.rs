//! Who goes next, and who may borrow the writer.

use super::*;

#[test]
fn writes_go_first_and_reads_run_beside_them_up_to_the_limit() {
    let mut rig = Rig::new(2);
    (1..=3).for_each(|id| rig.read(id, MEDIUM));
    rig.execute([4]);
    let (_write, first, _second) = (rig.take("write 4"), rig.take("read 1"), rig.take("read 2"));
    rig.assert_no_task();
    rig.finish(first);
    assert!(on_reader(rig.take("read 3")).reader.is_some());
}

#[test]
fn writer_only_reads_and_writes_take_turns() {
    let mut rig = Rig::new(2);
    rig.begin(9);
    for id in 1..=3 {
        rig.read(id, MEDIUM);
        let read = rig.take(&format!("read {id}"));
        rig.pass_to_writer(read);
    }
    (4..=5).for_each(|id| rig.push_write(id, 0, Write::Checkpoint));
    rig.assert_no_task();
    rig.push_write(10, 9, Write::Control(Control::Rollback));
    rig.perform("write 10");
    let read = |id| format!("writer-only read {id}");
    assert_eq!(
        rig.drain(),
        [&read(1), "write 4", &read(2), "write 5", &read(3)]
    );
}

#[test]
fn on_one_thread_writes_and_reads_take_turns() {
    let order = |takes_turns| {
        let mut rig = Rig::new(2);
        rig.scheduler.takes_turns = takes_turns;
        (1..=2).for_each(|id| rig.read(id, MEDIUM));
        (3..=5).for_each(|id| rig.push_write(id, 0, Write::Checkpoint));
        rig.drain().join(", ")
    };
    assert_eq!(order(false), "write 3, write 4, write 5, read 1, read 2");
    assert_eq!(order(true), "write 3, read 1, write 4, read 2, write 5");
}

#[test]
fn reads_go_before_reruns_but_every_fourth_turn_is_a_reruns() {
    let mut rig = Rig::new(2);
    (1..=3).for_each(|id| rig.rerun(id, MEDIUM));
    (1..=6).for_each(|id| rig.read(id, MEDIUM));
    assert_eq!(
        rig.drain().join(", "),
        "read 1, read 2, read 3, rerun 1, read 4, read 5, read 6, rerun 2, rerun 3"
    );
}

#[test]
fn slow_reruns_go_shortest_first_and_alternate_with_quick_ones() {
    let mut rig = Rig::new(2);
    rig.rerun(300, Some(millis(300)));
    rig.rerun(20, Some(millis(20)));
    (1..=3).for_each(|id| rig.rerun(id, MEDIUM));
    assert_eq!(
        rig.drain(),
        ["rerun 1", "rerun 20", "rerun 2", "rerun 300", "rerun 3"]
    );
}

#[test]
fn the_slowest_rerun_is_not_starved_by_one_that_keeps_coming() {
    let mut rig = Rig::new(2);
    rig.rerun(2, SLOW);
    // Each turn of 20 ms counts as 10 for both, until the slower would end as soon.
    for _ in 0..8 {
        rig.rerun(1, Some(millis(20)));
        let task = rig.take("rerun 1");
        rig.finish(task);
    }
    rig.rerun(1, Some(millis(20)));
    assert_eq!(rig.drain(), ["rerun 2", "rerun 1"]);
}

#[test]
fn slow_reruns_leave_one_reader_which_other_reruns_get_only_briefly() {
    let mut rig = Rig::new(2);
    (1..=2).for_each(|id| rig.rerun(id, SLOW));
    let first = on_reader(rig.take("rerun 1"));
    assert_eq!(first.lease.time_limit, None);
    rig.assert_no_task();
    rig.read(3, SLOW);
    assert_eq!(rig.drain(), ["read 3"]);
    rig.rerun(4, None);
    let brief = on_reader(rig.take("rerun 4"));
    assert_eq!(brief.lease.time_limit, Some(SLOW_READ));
    rig.finish(Task::Reader(brief));
    rig.finish(Task::Reader(first));
    assert_eq!(rig.drain(), ["rerun 2"]);
}

#[test]
fn a_lone_reader_serves_slow_reruns_too() {
    let mut rig = Rig::new(1);
    rig.rerun(1, SLOW);
    assert_eq!(on_reader(rig.take("rerun 1")).lease.time_limit, None);
}

#[test]
fn only_a_read_that_was_quick_borrows_the_writer_and_only_an_idle_one() {
    let mut rig = Rig::new(2);
    rig.read(1, None);
    rig.read(2, Some(QUICK_READ));
    rig.read(3, QUICK);
    rig.rerun(4, QUICK);
    assert_eq!(
        rig.drain(),
        ["read 1", "read 2", "borrowing read 3", "borrowing rerun 4"]
    );
    rig.read(5, QUICK);
    rig.execute([6]);
    let _write = rig.take("write 6");
    assert_eq!(rig.drain(), ["read 5"]);
}

#[test]
fn with_all_readers_busy_a_rerun_may_borrow_but_a_read_waits() {
    let mut rig = Rig::new(1);
    rig.read(1, SLOW);
    let _slow = rig.take("read 1");
    rig.read(2, QUICK);
    rig.rerun(3, QUICK);
    assert_eq!(rig.drain(), ["borrowing rerun 3"]);
}

#[test]
fn a_borrower_that_takes_too_long_goes_on_on_a_reader() {
    let mut rig = Rig::new(2);
    rig.rerun(1, QUICK);
    let Task::Writer(slot, WriterTask::Borrow(LoneRead::Rerun(mut rerun))) =
        rig.take("borrowing rerun 1")
    else {
        unreachable!()
    };
    rerun.cost = Some(BORROW_LIMIT);
    let rest = Unfinished::NeedsReader(LoneRead::Rerun(rerun));
    rig.scheduler.finish(Finished::Writer(slot, Some(rest)));
    assert_eq!(rig.drain(), ["rerun 1"]);
}
