//! Readers that a snapshot or cursor keeps.

use super::*;

#[test]
fn a_pinned_reader_serves_its_jobs_one_by_one_and_counts_only_while_it_runs() {
    let mut rig = Rig::new(1);
    rig.begin_snapshot(1);
    rig.read(2, MEDIUM);
    let other = on_reader(rig.take("read 2"));
    assert!(other.reader.is_none());
    assert!(rig.read_pinned(3, 1) && rig.read_pinned(4, 1));
    rig.assert_no_task();
    rig.finish(Task::Reader(other));

    rig.scheduler.readers.allow(2);
    let pinned = on_reader(rig.take("read 3"));
    assert!(pinned.reader.is_some() && rig.scheduler.readers.has_idle());
    rig.assert_no_task();
    rig.finish(Task::Reader(pinned));
    assert_eq!(rig.drain(), ["read 4"]);
}

#[test]
fn the_end_of_a_snapshot_gives_back_its_waiting_jobs_and_refuses_later_ones() {
    let mut rig = Rig::new(2);
    rig.begin_snapshot(1);
    assert!(rig.read_pinned(2, 1) && rig.read_pinned(3, 1));
    let _ending = rig.take("read 2");
    assert!(rig.scheduler.readers.held.has_long_reads());
    let pin = rig.scheduler.readers.unpin((rig.client.id(), 1)).unwrap();
    assert_eq!(
        Vec::from_iter(pin.jobs.iter().map(|it| it.responder.id)),
        [3]
    );
    assert!(!rig.scheduler.readers.held.has_long_reads());
    assert!(!rig.read_pinned(4, 1));
    rig.assert_no_task();
}

#[test]
fn a_rekey_waits_for_pins_then_stops_new_reads_and_waits_for_running_ones() {
    let mut rig = Rig::new(2);
    rig.begin_snapshot(1);
    assert!(rig.scheduler.readers.try_drain().is_none());
    rig.read(2, MEDIUM);
    let running = rig.take("read 2");
    rig.scheduler.readers.unpin((rig.client.id(), 1));
    assert!(rig.scheduler.readers.try_drain().is_none());
    rig.read(3, QUICK);
    rig.assert_no_task();
    rig.finish(running);
    assert!(rig.scheduler.readers.try_drain().is_some());
    assert!(!rig.scheduler.readers.has_idle());
    rig.scheduler.readers.is_paused = false;
    assert_eq!(rig.drain(), ["borrowing read 3"]);
}
