//! Tasks without a connection.

use super::*;

#[test]
fn backups_take_turns_and_hold_up_no_read() {
    let mut rig = Rig::new(1);
    (1..=3).for_each(|id| rig.back_up(id));
    rig.read(4, MEDIUM);
    let (first, _second) = (rig.take("backup 1"), rig.take("backup 2"));
    assert_eq!(rig.drain(), ["read 4"]);
    assert!(rig.scheduler.readers.held.has_long_reads());
    rig.finish(first);
    assert_eq!(rig.drain(), ["backup 3"]);
}

#[test]
fn backups_that_wait_for_a_rekey_hold_up_no_chore() {
    let mut rig = Rig::new(1);
    rig.scheduler.readers.is_paused = true;
    (1..=MAX_CHORES as u32).for_each(|id| rig.back_up(id));
    rig.assert_no_task();
    rig.scheduler.push_chore(Chore::Retire(Vec::new()));
    let _chore = rig.take("retire 0");
    rig.scheduler.readers.is_paused = false;
    let _backup = rig.take("backup 1");
    assert!(rig.scheduler.readers.try_drain().is_none());
}

#[test]
fn stream_requests_go_first_and_to_one_worker_at_a_time() {
    let mut rig = Rig::new(2);
    rig.execute([1]);
    (0..=ITEMS_PER_LOCK).for_each(|_| rig.scheduler.push_stream_request(StreamRequest::Look));
    let first = rig.take(&format!("{ITEMS_PER_LOCK} stream requests"));
    assert_eq!(rig.drain(), ["write 1"]);
    rig.finish(first);
    assert_eq!(rig.drain(), ["start looking"]);
}
