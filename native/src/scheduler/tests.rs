//! The scheduler's policies, step by step. A task is named by its kind and its requests' ids.

mod lanes;
pub mod rig;

use std::collections::VecDeque;
use std::time::Duration;

use self::rig::{Rig, advance, call, execute, new_client, now, on_reader, payload};
use super::{Chore, Finished, Task};
use crate::exec::{Work, Write};
use crate::reader::{LoneRead, Unfinished};
use crate::subscriptions::StreamRequest;
use crate::tuning::*;
use crate::wire::request::Control;
use crate::writer::WriterTask;

const TICK: Duration = Duration::from_micros(1);
const QUICK: Option<Duration> = Some(Duration::from_micros(10));
/// Too slow to borrow the writer, and too quick to be held back.
const MEDIUM: Option<Duration> = Some(Duration::from_millis(2));
const SLOW: Option<Duration> = Some(millis(100));

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

// Writes

#[test]
fn writes_keep_their_order_and_only_single_statements_are_grouped() {
    let mut rig = Rig::new(2);
    rig.execute([1, 2]);
    rig.push_write(3, 0, Write::Script(payload(b"")));
    rig.push_write(4, 0, Write::Checkpoint);
    rig.execute([5, 6]);
    let first = rig.take("write 1 2");
    rig.assert_no_task();
    rig.finish(first);
    assert_eq!(rig.drain(), ["write 3", "write 4", "write 5 6"]);
}

#[test]
fn a_group_has_a_limit_also_as_it_takes_in_later_writes() {
    let mut rig = Rig::new(2);
    rig.execute(1..=MAX_GROUP as u32 + 2);
    let Some(Task::Writer(mut slot, _)) = rig.scheduler.take_task() else {
        panic!("not the writer's");
    };
    assert_eq!(slot.jobs.len(), MAX_GROUP);
    assert_eq!(rig.scheduler.take_more_writes(&mut slot.jobs), 0);
    slot.jobs.pop_front();
    assert_eq!(rig.scheduler.take_more_writes(&mut slot.jobs), 1);
    assert_eq!(slot.jobs.back().unwrap().responder.id, MAX_GROUP as u32 + 1);
}

#[test]
fn a_group_takes_no_more_writes_while_something_else_waits_for_the_writer() {
    let waiters: [fn(&mut Rig); 2] = [
        |rig| rig.push_write(9, 0, Write::Refresh),
        |rig| {
            rig.read(9, MEDIUM);
            let read = rig.take("read 9");
            rig.pass_to_writer(read);
        },
    ];
    for add_waiter in waiters {
        let (mut rig, mut group) = (Rig::new(2), VecDeque::new());
        rig.execute([1]);
        let _running = rig.take("write 1");
        rig.execute([2]);
        assert_eq!(rig.scheduler.take_more_writes(&mut group), 1);
        rig.execute([3]);
        add_waiter(&mut rig);
        assert_eq!(rig.scheduler.take_more_writes(&mut group), 0);
    }
}

#[test]
fn a_transaction_holds_up_other_writes_but_no_urgent_job_and_no_read() {
    let mut rig = Rig::new(2);
    rig.begin(1);
    rig.execute([2]);
    rig.assert_no_task();
    rig.push_write(3, 1, execute());
    rig.push_write(4, 0, Write::Refresh);
    rig.read(5, QUICK);
    assert_eq!(rig.drain(), ["write 3 4", "read 5"]);
    rig.push_write(6, 1, Write::Control(Control::Commit));
    rig.perform("write 6");
    assert_eq!(rig.drain(), ["write 2"]);
}

#[test]
fn a_checkpoint_that_is_due_goes_before_the_next_write() {
    let mut rig = Rig::new(2);
    let setting = payload(b"PRAGMA wal_autocheckpoint = 1");
    rig.push_write(1, 0, Write::Script(setting));
    rig.push_write(2, 0, Write::Execute(call("CREATE TABLE t (a)")));
    rig.push_write(3, 0, Write::Script(payload(b"")));
    rig.perform("write 1");
    rig.perform("write 2");
    rig.perform("checkpoint");
    assert_eq!(rig.drain(), ["write 3"]);
}

// Fairness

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

// Borrowing the writer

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

// Pins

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

// Alarms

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
fn a_retry_comes_once_at_the_earliest_time_asked_for() {
    let mut rig = Rig::new(2);
    for wait in [80, 50, 60] {
        rig.scheduler.retry_streams_in(millis(wait));
    }
    assert_eq!(rig.scheduler.alarm(), Some(now() + millis(50)));
    advance(millis(50) - TICK);
    rig.scheduler.wake();
    rig.assert_no_task();
    advance(TICK);
    rig.scheduler.wake();
    assert_eq!(rig.drain(), ["retry"]);
    assert!(!rig.scheduler.has_work_ahead());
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

// Tasks without a connection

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
    (0..=ITEMS_PER_LOCK).for_each(|_| rig.scheduler.push_stream_request(StreamRequest::Retry));
    let first = rig.take(&format!("{ITEMS_PER_LOCK} stream requests"));
    assert_eq!(rig.drain(), ["write 1"]);
    rig.finish(first);
    assert_eq!(rig.drain(), ["retry"]);
}

// Cancelling, leaving and closing

#[test]
fn a_read_that_is_cancelled_in_the_queue_does_not_start_and_gets_no_second_answer() {
    let mut rig = Rig::new(1);
    let mut job = rig.select(1, MEDIUM);
    let ticket = job.responder.make_cancellable().clone();
    rig.scheduler.readers.push(LoneRead::Job(job));
    rig.read(2, MEDIUM);
    assert!(ticket.cancel(), "the canceller answers");
    let mut task = on_reader(rig.take("read 1"));
    let LoneRead::Job(job) = &mut task.read else {
        unreachable!()
    };
    assert!(!job.responder.start());
    rig.finish(Task::Reader(task));
    assert_eq!(rig.drain(), ["read 2"]);
    assert_eq!(rig.answered(), [2]);
}

#[test]
fn a_cancelled_begin_does_not_take_the_writer() {
    let mut rig = Rig::new(1);
    let mut begin = rig.job(1, 0, Work::Write(Write::Control(Control::Begin)));
    let ticket = begin.responder.make_cancellable().clone();
    rig.scheduler.push_write(begin);
    rig.execute([2]);
    assert!(ticket.cancel());
    rig.perform("write 1");
    assert_eq!(rig.drain(), ["write 2"]);
}

#[test]
fn the_transaction_of_a_client_that_is_gone_ends_before_any_other_write() {
    let mut rig = Rig::new(2);
    rig.begin(1);
    rig.push_write(2, 1, execute());
    rig.leave();
    rig.client = new_client();
    rig.execute([3]);
    let forget = rig.take("forget");
    rig.finish(forget);
    rig.perform("abandon");
    assert_eq!(rig.drain(), ["write 2", "write 3"]);
}

#[test]
fn a_client_that_is_gone_loses_its_pinned_readers_idle_or_running() {
    let mut rig = Rig::new(2);
    rig.begin_snapshot(1);
    let other = std::mem::replace(&mut rig.client, new_client());
    rig.begin_snapshot(1);
    rig.begin_snapshot(2);
    assert!(rig.read_pinned(3, 1) && rig.read_pinned(4, 2));
    let running = rig.take("read 3");
    rig.leave();
    assert_eq!(rig.drain(), ["forget", "discard"]);
    rig.finish(running);
    assert_eq!(rig.drain(), ["discard"]);
    assert!(!rig.scheduler.readers.has_idle());

    rig.client = other;
    assert!(rig.read_pinned(5, 1));
    assert_eq!(rig.drain(), ["read 5"]);
}

#[test]
fn closing_waits_for_running_tasks_and_starts_only_stream_requests() {
    let mut rig = Rig::new(2);
    rig.read(1, SLOW);
    let running = rig.take("read 1");
    rig.execute([2]);
    rig.read(3, QUICK);
    rig.back_up(4);
    rig.leave();
    let closer = rig.job(5, 0, ()).responder;
    rig.scheduler.close(Some(closer));
    assert_eq!(rig.drain(), ["forget"]);
    assert!(!rig.scheduler.has_ended());

    rig.finish(running);
    let Task::Chore(Chore::ShutDown(closer, left)) = rig.take("shut down") else {
        unreachable!()
    };
    assert!(rig.scheduler.has_ended());
    assert!(left.writer.is_some() && left.readers.has_idle());
    left.close_connections();
    let mut answered = rig.answered();
    answered.sort();
    assert_eq!(answered, [1, 2, 3, 4]);
    assert_eq!(closer.map(|it| it.id), Some(5));
    rig.scheduler.finish(Finished::Chore);
    assert!(!rig.scheduler.has_work_ahead());
}

// Bulk writes

#[test]
fn costly_reruns_wait_for_a_bulk_write_to_pause() {
    let mut rig = Rig::new(2);
    rig.push_rerun(1, SLOW, true);
    rig.push_rerun(2, QUICK, true);
    rig.perform("borrowing rerun 2");
    rig.execute([3]);
    let write = rig.take("write 3");
    let look = |rig: &mut Rig| {
        rig.assert_no_task();
        assert_eq!(rig.scheduler.alarm(), Some(now() + BULK_PAUSE));
        advance(BULK_PAUSE);
        rig.scheduler.wake();
    };
    (0..3).for_each(|_| look(&mut rig));
    rig.finish(write);
    (0..2).for_each(|_| look(&mut rig));
    assert_eq!(rig.drain(), ["rerun 1"]);
    assert_eq!(rig.scheduler.alarm(), None);
}

#[test]
fn a_bulk_write_that_never_pauses_starves_no_rerun() {
    for (cost, wait) in [(millis(2), millis(20)), (millis(500), LONGEST_BULK_WAIT)] {
        let mut rig = Rig::new(2);
        rig.push_rerun(1, Some(cost), true);
        rig.execute([2]);
        let _write = rig.take("write 2");
        for time in [wait - BULK_PAUSE, BULK_PAUSE] {
            rig.assert_no_task();
            advance(time);
            rig.scheduler.wake();
        }
        rig.take("rerun 1");
    }
}
