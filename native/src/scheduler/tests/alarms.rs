//! What waits for a time.

use super::*;

#[test]
fn a_held_read_waits_until_the_oldest_long_read_has_run_twice_its_own_time() {
    let (mut rig, start) = (Rig::new(4), now());
    rig.read(1, SLOW);
    let _obstacle = rig.take("read 1");
    advance(millis(50));
    rig.read(2, SLOW);
    rig.scheduler.readers.hold_long_reads(true);
    rig.read(3, MEDIUM);
    rig.read(4, Some(millis(20)));
    rig.execute([5]);
    assert_eq!(rig.drain(), ["write 5", "read 3", "read 4"]);
    assert_eq!(rig.scheduler.alarm(), Some(start + millis(200)));

    advance(millis(150) - TICK);
    rig.scheduler.wake();
    rig.assert_no_task();
    advance(TICK);
    rig.scheduler.wake();
    assert_eq!(rig.drain(), ["read 2"]);
    assert_eq!(rig.scheduler.alarm(), None);
}

#[test]
fn held_reads_all_go_once_the_wal_is_emptied() {
    let mut rig = Rig::new(4);
    rig.rerun(1, Some(10 * MAX_READ_GUESS));
    rig.scheduler.readers.hold_long_reads(true);
    assert_eq!(rig.scheduler.alarm(), Some(now() + 2 * MAX_READ_GUESS));
    rig.read(2, None);
    assert_eq!(rig.scheduler.alarm(), Some(now() + 2 * MIN_READ_GUESS));
    rig.assert_no_task();
    assert!(rig.scheduler.has_work_ahead());
    rig.scheduler.readers.hold_long_reads(false);
    assert_eq!(rig.drain(), ["read 2", "rerun 1"]);
    assert_eq!(rig.scheduler.alarm(), None);
}

#[test]
fn a_sweep_closes_the_readers_that_went_unused_for_a_whole_period() {
    let mut rig = Rig::new(3);
    assert_eq!(rig.scheduler.readers.next_sweep(), None);
    (1..=3).for_each(|id| rig.read(id, MEDIUM));
    for task in ["read 1", "read 2", "read 3"].map(|name| rig.take(name)) {
        rig.finish(task);
    }
    assert_eq!(
        rig.scheduler.readers.next_sweep(),
        Some(now() + IDLE_PERIOD)
    );
    advance(IDLE_PERIOD - TICK);
    rig.read(4, MEDIUM);
    rig.scheduler.sweep();
    assert_eq!(rig.drain(), ["read 4"]);
    advance(TICK);
    rig.scheduler.sweep();
    assert_eq!(rig.drain(), ["retire 2"]);

    assert_eq!(
        rig.scheduler.readers.next_sweep(),
        Some(now() + IDLE_PERIOD)
    );
    advance(IDLE_PERIOD);
    rig.scheduler.sweep();
    assert_eq!(rig.drain(), ["retire 1"]);
    assert!(!rig.scheduler.has_work_ahead());
}

#[test]
fn a_look_comes_once_at_the_earliest_time_asked_for_and_before_writes() {
    let mut rig = Rig::new(2);
    for wait in [80, 50, 60] {
        rig.scheduler.look_in(millis(wait));
    }
    assert_eq!(rig.scheduler.alarm(), Some(now() + millis(50)));
    rig.execute([1]);
    let write = rig.take("write 1");
    advance(millis(50));
    rig.scheduler.wake();
    assert_eq!(rig.scheduler.alarm(), None);
    rig.execute([2]);
    rig.finish(write);
    assert_eq!(rig.drain(), ["look", "write 2"]);
}

#[test]
fn a_query_has_one_reminder_at_the_time_that_its_latest_run_asked_for() {
    let mut rig = Rig::new(2);
    for (id, wait) in [(1, 10), (2, 50), (3, 70), (1, 50)] {
        rig.scheduler
            .set_reminder((CycleId::Query(id), millis(wait)));
    }
    assert_eq!(rig.scheduler.alarm(), Some(now() + millis(50)));
    advance(millis(50) - TICK);
    rig.scheduler.wake();
    rig.assert_no_task();
    advance(TICK);
    rig.scheduler.wake();
    assert_eq!(rig.drain(), ["remind [Query(1), Query(2)]"]);
    assert_eq!(rig.scheduler.alarm(), Some(now() + millis(20)));
}
